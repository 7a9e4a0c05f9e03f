#include "opforge/ops/Init.h"

#include "opforge/ops/Dialect.h"
#include "opforge/ops/Passes.h"
#include "opforge/ops/pto/ir/Dialect.h"
#include "opforge/ops/transforms/Inlining.h"
#include "opforge/ops/transforms/LayoutChoices.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/Extensions/InlinerExtension.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/Pass/PassManager.h>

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
  Option<LayoutChoice> layout{
      *this, "layout", llvm::cl::desc("How the formats are chosen"),
      describeLayoutChoices(), llvm::cl::init(LayoutChoice::Best)};
  Option<bool> fuse{*this, "fuse", llvm::cl::desc("Run --npu-fuse"),
                    llvm::cl::init(true)};
  Option<Precision> precision{
      *this, "precision", llvm::cl::desc("The type to keep f32 tensors in"),
      describePrecisions(), llvm::cl::init(Precision::F32)};
  ListOption<std::string> plugins{
      *this, "plugins", llvm::cl::desc("Libraries of operators to load first")};
};

/// The passes load the target that `name` gives, unless it is `loaded`.
void addOptimizations(OpPassManager &manager, const std::string &name,
                      const Target *loaded, Optimizations chosen) {
  auto addFusion = [&](bool foldOnly) {
    FusePassOptions options{name, foldOnly, /*infer=*/false,
                            chosen.releasesWeights};
    if (chosen.fuses)
      manager.addPass(loaded ? createFusePass(*loaded, options)
                             : createFusePass(options));
  };
  DecomposePassOptions parts{name, /*infer=*/false};
  manager.addPass(loaded ? createDecomposePass(*loaded, parts)
                         : createDecomposePass(parts));
  // What folds into a convolution then needs no format.
  addFusion(/*foldOnly=*/true);
  AdaptToChipPassOptions adapting{name, /*infer=*/false,
                                  chosen.releasesWeights};
  manager.addPass(loaded ? createAdaptToChipPass(*loaded, adapting)
                         : createAdaptToChipPass(adapting));
  // After the folds, so that a weight is rounded once.
  if (chosen.precision != Precision::F32)
    manager.addPass(createLowerPrecisionPass(
        {chosen.precision, /*infer=*/false, chosen.releasesWeights}));
  AssignFormatsPassOptions options{name, chosen.layout, /*infer=*/false,
                                   chosen.releasesWeights};
  manager.addPass(loaded ? createAssignFormatsPass(*loaded, options)
                         : createAssignFormatsPass(options));
  addFusion(/*foldOnly=*/false);
}

} // namespace

llvm::cl::ValuesClass describeLayoutChoices() {
  return llvm::cl::values(
      clEnumValN(
          LayoutChoice::Best, "best",
          "The least time on a chip, or else the fewest bytes (default)"),
      clEnumValN(LayoutChoice::Greedy, "greedy",
                 "Spread from each heavy op in turn, as CANN does"),
      clEnumValN(LayoutChoice::Local, "local", "Convert around every heavy op"),
      clEnumValN(LayoutChoice::None, "none", "Leave the formats as written"));
}

llvm::cl::ValuesClass describePrecisions() {
  return llvm::cl::values(
      clEnumValN(Precision::F32, "f32", "Leave the types as written"),
      clEnumValN(Precision::F16, "f16", "11 significant bits, up to 65,504"),
      clEnumValN(Precision::BF16, "bf16",
                 "8 significant bits, and f32's range"));
}

void buildLaunchPipeline(OpPassManager &manager, const Target &target,
                         Optimizations optimizations) {
  addOptimizations(manager, target.name, &target, optimizations);
  manager.addPass(createTilePass(target));
}

void buildCompilePipeline(OpPassManager &manager,
                          const TilePassOptions &options,
                          Optimizations optimizations) {
  buildGraphPipeline(manager);
  addOptimizations(manager, options.target, nullptr, optimizations);
  // It loads the plugins as it is initialized, which is before any pass runs.
  manager.addPass(createTilePass(options));
  manager.addPass(createLowerToCallsPass());
}

void buildGraphPipeline(OpPassManager &manager) {
  addInliner(manager);
  manager.addPass(createInferShapesPass());
}

} // namespace npu

void registerDialects(DialectRegistry &registry) {
  registry.insert<npu::NpuDialect, pto::PtoDialect, arith::ArithDialect,
                  func::FuncDialect, tensor::TensorDialect>();
  func::registerInlinerExtension(registry);
}

void registerPasses() {
  npu::registerNpuPasses();
  npu::registerInliningPasses();
  PassPipelineRegistration<npu::CompileOptions>(
      "npu-compile",
      "Inline, infer shapes, decompose, adapt, assign formats, fuse, tile and "
      "lower "
      "to calls",
      [](OpPassManager &manager, const npu::CompileOptions &options) {
        npu::buildCompilePipeline(
            manager, {options.target, llvm::to_vector(options.plugins)},
            {.layout = options.layout,
             .fuses = options.fuse,
             .precision = options.precision});
      });
}

} // namespace opforge
