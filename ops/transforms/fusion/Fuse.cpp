// --npu-fuse: folds ops into convolutions, and wraps each group in `npu.fused`.

#include "opforge/ops/ir/Fused.h"
#include "opforge/ops/ir/Names.h"
#include "opforge/ops/transforms/RightOperands.h"
#include "opforge/ops/transforms/TargetPass.h"
#include "opforge/ops/transforms/fusion/FusionGroups.h"
#include "opforge/ops/transforms/fusion/HeavyFolds.h"
#include "opforge/ops/transforms/fusion/Idioms.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

using namespace mlir;

namespace opforge::npu {

#define GEN_PASS_DEF_FUSEPASS
#include "opforge/ops/Passes.h.inc"

namespace {

void wrap(const FusionGroup &group) {
  SmallVector<Value> outputs = group.findOutputs();
  Location loc = group.ops.back()->getLoc();
  if (outputs.size() > 1)
    loc = withResultNames(loc, llvm::map_to_vector(outputs, nameOf));
  OpBuilder builder(group.ops.back());
  auto fused = FusedOp::create(builder, loc, ValueRange(outputs).getTypes());
  Block *body = builder.createBlock(&fused.getSteps());
  for (Operation *op : group.ops)
    op->moveBefore(body, body->end());
  for (auto [inner, outer] : llvm::zip_equal(outputs, fused.getResults()))
    inner.replaceUsesWithIf(outer, [&](OpOperand &use) {
      return use.getOwner()->getBlock() != body;
    });
  YieldOp::create(builder, loc, outputs);
}

struct FusePass : TargetPass<impl::FusePassBase<FusePass>> {
  using TargetPass::TargetPass;

  LogicalResult runFor(const Target &chip) override {
    if (infer && failed(runInference()))
      return failure();
    bool mayHaveChanged = dissolveFusions(getOperation()) || infer || !foldOnly;
    Weights weights(getOperation(), releaseWeights);
    getOperation().walk([&](func::FuncOp function) {
      if (chip.isa != Isa::None) {
        mayHaveChanged = true;
        absorbTransposes(function, weights);
        weights.foldAllOps(function);
      }
      if (chip.isHost())
        mayHaveChanged |= rewriteIdioms(function, weights);
      if (hasHeavyOp(function)) {
        mayHaveChanged = true;
        weights.foldOps(function);
        foldIntoHeavyOps(function, weights);
      }
      if (foldOnly)
        return;
      for (const FusionGroup &group : findFusionGroups(function, chip))
        wrap(group);
    });
    if (!mayHaveChanged)
      markAllAnalysesPreserved();
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createFusePass(Target target,
                                     const FusePassOptions &options) {
  return std::make_unique<FusePass>(std::move(target), options);
}

} // namespace opforge::npu
