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
};

void buildCompilePipeline(OpPassManager &manager,
                          const CompileOptions &options) {
  buildGraphPipeline(manager);
  manager.addPass(createTilePass(TilePassOptions{options.target}));
  manager.addPass(createLowerToCallsPass());
}

} // namespace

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
      npu::buildCompilePipeline);
}

} // namespace opforge
