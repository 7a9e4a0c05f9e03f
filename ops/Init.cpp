#include "opforge/ops/Init.h"

#include "opforge/ops/Dialect.h"
#include "opforge/ops/Passes.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/Extensions/InlinerExtension.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Transforms/Passes.h>

using namespace mlir;

namespace opforge {
namespace npu {
namespace {

#define GEN_PASS_REGISTRATION
#include "opforge/ops/Passes.h.inc"

struct CompileOptions : PassPipelineOptions<CompileOptions> {
  Option<std::string> target{
      *this, "target",
      llvm::cl::desc("A built-in target's name, or the path of a JSON file"),
      llvm::cl::init("host")};
  ListOption<std::string> plugins{
      *this, "plugins", llvm::cl::desc("Libraries of operators to load first")};
};

} // namespace

void buildCompilePipeline(OpPassManager &manager,
                          const TilePassOptions &options) {
  buildGraphPipeline(manager);
  // It loads the plugins as it is initialized, which is before any pass runs.
  manager.addPass(createTilePass(options));
  manager.addPass(createLowerToCallsPass());
}

void buildGraphPipeline(OpPassManager &manager) {
  // The inliner would canonicalize by default, and erase an unused op before
  // its errors were reported.
  manager.addPass(createInlinerPass({}, nullptr));
  manager.addPass(createInferShapesPass());
}

} // namespace npu

void registerDialects(DialectRegistry &registry) {
  registry.insert<npu::NpuDialect, arith::ArithDialect, func::FuncDialect,
                  tensor::TensorDialect>();
  func::registerInlinerExtension(registry);
}

void registerPasses() {
  npu::registerNpuPasses();
  PassPipelineRegistration<npu::CompileOptions>(
      "npu-compile", "Inline, infer shapes, tile and lower to kernel calls",
      [](OpPassManager &manager, const npu::CompileOptions &options) {
        npu::buildCompilePipeline(
            manager, {options.target, llvm::to_vector(options.plugins)});
      });
}

} // namespace opforge
