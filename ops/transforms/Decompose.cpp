// --npu-decompose. Any composite can be launched whole. Where that would run
// its parts one after another, they are better off in the graph: there they get
// formats, fuse with their neighbours, and each become a kernel for a chip.

#include "opforge/infershape/FormatRule.h"
#include "opforge/ops/ir/Constants.h"
#include "opforge/ops/ir/CreateOperator.h"
#include "opforge/ops/ir/Fused.h"
#include "opforge/ops/ir/Locations.h"
#include "opforge/ops/ir/Names.h"
#include "opforge/ops/transforms/TargetPass.h"
#include "opforge/tiling/fusion/Fusion.h"

#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::npu {

#define GEN_PASS_DEF_DECOMPOSEPASS
#include "opforge/ops/Passes.h.inc"

namespace {

/// Null if the op is to stay whole. At static shapes its own shape rule has
/// checked all that it can, so the parts lose no check. An error is left for
/// `--npu-tile` to report.
std::shared_ptr<const Fusion> findSeparateParts(OperatorInterface op,
                                                const Target &target) {
  Result<OperatorUse> use = OperatorUse::fromOperands(op);
  Result<std::vector<TensorDesc>> results =
      use.ok() ? use->inferResults(LogLevel::Trace) : use.error();
  if (!results.ok() || !canPlan(use->getContext()) ||
      hasBlockedInput(use->getContext()))
    return nullptr;
  Result<Plan> plan =
      planOp(use->getContext(), *results, target, LogLevel::Trace);
  if (const auto *sequence =
          plan.ok() ? plan->loops.find<SequenceLoops>() : nullptr)
    return sequence->steps.fusion;
  const auto *epilogue =
      plan.ok() ? plan->loops.find<EpilogueLoops>() : nullptr;
  return epilogue ? epilogue->steps.fusion : nullptr;
}

/// A result that is an output keeps its name, and any other is
/// "y:Composite.Part".
Location locatePart(OperatorInterface op, const FusedStep &step) {
  std::vector<std::string> names;
  names.reserve(step.results.size());
  for (const FusedStep::Value &result : step.results)
    names.push_back(
        result.output ? nameOf(op->getResult(*result.output))
                      : fmt::format("{}:{}.{}", nameOf(op->getResult(0)),
                                    op.getOperatorName().str(),
                                    step.isConstant() ? "constant" : step.op));
  return withResultNames(asPartOf(op.getLoc(), op.getOperatorName()), names);
}

void replaceByParts(OperatorInterface op, const Fusion &parts) {
  IRRewriter rewriter(op);
  SmallVector<Value> values(op->getOperands());
  SmallVector<Operation *> created;
  for (const FusedStep &step : parts.getSteps()) {
    auto types = llvm::map_to_vector<1>(step.results,
                                        std::mem_fn(&FusedStep::Value::type));
    Location loc = locatePart(op, step);
    if (step.isConstant()) {
      auto type =
          cast<RankedTensorType>(toTensorType(types.front(), op.getContext()));
      ElementsAttr elements = toElementsAttr(
          type, types.front().dtype, bytesOfConstant(types.front()).data());
      created.push_back(
          createConstant(rewriter, loc, elements).getDefiningOp());
    } else {
      auto inputs = llvm::map_to_vector(
          step.inputs, [&](size_t value) { return values[value]; });
      created.push_back(createOperator(rewriter, loc, step.op, inputs,
                                       step.attributes, types));
    }
    llvm::append_range(values, created.back()->getResults());
  }
  for (auto [result, value] :
       llvm::zip_equal(op->getResults(), parts.getOutputs()))
    result.replaceAllUsesWith(rewriter.createOrFold<tensor::CastOp>(
        op.getLoc(), result.getType(), values[value]));
  op.erase();
  for (Operation *part : llvm::reverse(created))
    if (part->use_empty())
      part->erase();
}

struct DecomposePass : TargetPass<impl::DecomposePassBase<DecomposePass>> {
  using TargetPass::TargetPass;

  LogicalResult runFor(const Target &chip) override {
    if (infer && failed(runInference()))
      return failure();
    bool mayHaveChanged = infer;
    getOperation().walk([&](OperatorInterface op) {
      const OpDef *def = isa<LaunchOp>(op) ? nullptr : findDef(op);
      if (!def || !def->getDecomposition())
        return;
      if (std::shared_ptr<const Fusion> parts = findSeparateParts(op, chip)) {
        replaceByParts(op, *parts);
        mayHaveChanged = true;
      }
    });
    // The module is then not verified again.
    if (!mayHaveChanged)
      markAllAnalysesPreserved();
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createDecomposePass(Target target,
                                          const DecomposePassOptions &options) {
  return std::make_unique<DecomposePass>(std::move(target), options);
}

} // namespace opforge::npu
