// --npu-tile: each operator becomes a launch, with its plan if the shapes allow
// one now.

#include "opforge/infershape/Infer.h"
#include "opforge/ops/ir/Fused.h"
#include "opforge/ops/transforms/Conversions.h"
#include "opforge/ops/transforms/PaddingLanes.h"
#include "opforge/ops/transforms/TargetPass.h"
#include "opforge/registry/support/Guarded.h"
#include "opforge/tiling/Tiling.h"

#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace opforge::npu {

#define GEN_PASS_DEF_TILEPASS
#include "opforge/ops/Passes.h.inc"

namespace {

PlanAttr toPlanAttr(const Plan &plan, Builder builder) {
  MLIRContext *context = builder.getContext();
  SmallVector<Attribute> grids;
  for (auto [index, grid] : llvm::enumerate(plan.grids)) {
    std::vector<std::string> axes = plan.describeAxes(index);
    grids.push_back(
        GridAttr::get(context, builder.getDenseI64ArrayAttr(grid.extents),
                      builder.getDenseI64ArrayAttr(grid.tile),
                      builder.getStrArrayAttr(
                          SmallVector<StringRef>(axes.begin(), axes.end()))));
  }
  return PlanAttr::get(context, plan.engine(), plan.blockDim(), plan.numTiles(),
                       plan.bufferBytes(), plan.bytesMoved(),
                       plan.workspaceBytes, builder.getArrayAttr(grids),
                       plan.notes.entries().empty()
                           ? nullptr
                           : toDictionary(plan.notes, context));
}

/// Null if the op is to be planned at run time.
Result<PlanAttr> planNow(OperatorInterface op, const Target &target) {
  OPFORGE_ASSIGN(OperatorUse use, OperatorUse::fromOperands(op));
  OPFORGE_ASSIGN(std::vector<TensorDesc> results, use.inferResults());
  if (!canPlan(use.getContext()))
    return PlanAttr();
  OPFORGE_ASSIGN(Plan plan, planOp(use.getContext(), results, target));
  return guarded("description of axes", [&] {
    return Result<PlanAttr>(toPlanAttr(plan, Builder(op)));
  });
}

/// Finds what is wrong whatever the operands' values. No verifier has, if the
/// interface was attached from outside or the plugin was loaded after parsing.
Status checkCanLaunch(OperatorInterface op) {
  OPFORGE_ASSIGN(OperatorUse use, OperatorUse::fromTypes(op));
  OPFORGE_TRY(use.inferResults(LogLevel::Trace));
  if (op->getNumRegions() > 0 || op->getNumSuccessors() > 0)
    return makeError("has regions or successors, expected only operands, "
                     "attributes and results");
  const OpDef &def = use.getContext().getDef();
  if (!def.getTilingRule())
    return makeError("is the operator '{}', which has no tiling rule, expected "
                     "one to launch it",
                     def.getName());
  return {};
}

/// Whether its ops are steps that one launch can hold. Other passes may have
/// changed them since they were grouped.
bool canLaunchWhole(FusedOp fused) {
  auto ops = fused.getBody()->without_terminator();
  // Their shape rules run below, as those of the launch's steps.
  auto isStep = [](Operation &op) {
    const OpDef *def = isa<LaunchOp>(op) ? nullptr : findDef(&op);
    return def && def->getTilingRule() && op.getNumRegions() == 0 &&
           op.getNumSuccessors() == 0;
  };
  ValueRange outputs = fused.getBody()->getTerminator()->getOperands();
  if (ops.empty() || !llvm::all_of(ops, isStep))
    return false;
  FusedLaunch launch =
      FusedLaunch::of(llvm::to_vector(llvm::make_pointer_range(ops)), outputs);
  Result<OperatorUse> use = OperatorUse::fromSteps(
      launch.steps, launch.inputs.size(),
      [&](size_t index) { return describeValue(launch.inputs[index]); });
  return use.ok() &&
         use->getContext().getDef().getOutputs().size() == outputs.size() &&
         inferShapes(use->getContext(), LogLevel::Trace).ok();
}

class Tiler {
public:
  explicit Tiler(const Target &chip) : chip(chip), accepted(chip.dtypes) {}

  LogicalResult tile(OperatorInterface op) {
    if (Status status = checkCanLaunch(op); !status.ok())
      return report(op, status.error());
    warnOfMissingTypes(op);
    Result<PlanAttr> plan = planNow(op, chip);
    if (!plan.ok() && alwaysRuns(op))
      return report(op, plan.error());
    NamedAttrList attributes(op.getOperatorAttrs());
    Attribute cause = attributes.erase(kForcedByAttr);
    IRRewriter rewriter(op);
    auto launch = rewriter.replaceOpWithNewOp<LaunchOp>(
        op, op->getResultTypes(), op.getOperatorName(), op->getOperands(),
        attributes.getDictionary(op.getContext()), plan.ok() ? *plan : nullptr,
        isa<LaunchOp>(op) ? cast<LaunchOp>(op).getStepsAttr() : nullptr);
    if (cause)
      launch->setDiscardableAttr(kForcedByAttr, cause);
    return success();
  }

  /// Requires `canLaunchWhole`. A step that fails does so when it runs.
  void tile(FusedOp fused) {
    auto ops = llvm::to_vector(
        llvm::make_pointer_range(fused.getBody()->without_terminator()));
    SmallVector<StringRef> causes;
    for (Operation *op : ops) {
      warnOfMissingTypes(op);
      if (auto cause = op->getDiscardableAttr(kForcedByAttr))
        causes.push_back(cast<StringAttr>(cause));
    }
    auto [inputs, steps] =
        FusedLaunch::of(ops, fused.getBody()->getTerminator()->getOperands());
    IRRewriter rewriter(fused);
    auto launch = rewriter.replaceOpWithNewOp<LaunchOp>(
        fused, fused->getResultTypes(), joinNames(*readSteps(steps)), inputs,
        rewriter.getDictionaryAttr({}), nullptr, steps);
    if (Result<PlanAttr> plan = planNow(launch, chip); plan.ok())
      launch.setPlanAttr(*plan);
    if (!causes.empty())
      launch->setDiscardableAttr(
          kForcedByAttr, rewriter.getStringAttr(llvm::join(causes, "; ")));
  }

private:
  /// Warns once for each type.
  void warnOfMissingTypes(Operation *op) {
    for (Value value :
         llvm::concat<Value>(op->getOperands(), op->getResults())) {
      DType dtype = *toDType(getElementTypeOrSelf(value));
      if (!accepted.contains(dtype))
        op->emitWarning() << "'" << op->getName() << "' op uses "
                          << toString(dtype) << ", which " << chip.name
                          << " lacks; it is planned all the same";
      accepted.insert(dtype);
    }
  }

  const Target &chip;
  DTypeSet accepted;
};

struct TilePass : TargetPass<impl::TilePassBase<TilePass>> {
  using TargetPass::TargetPass;

  LogicalResult runFor(const Target &chip) override {
    cleanLanes(getOperation());
    getOperation().walk([](FusedOp fused) {
      if (!canLaunchWhole(fused))
        dissolveFusions(fused);
    });
    Tiler tiler(chip);
    bool allTiled = true;
    getOperation().walk([&](Operation *op) {
      if (auto fused = dyn_cast<FusedOp>(op))
        tiler.tile(fused);
      else if (isa<OperatorInterface>(op) && !isa<FusedOp>(op->getParentOp()))
        allTiled &= succeeded(tiler.tile(cast<OperatorInterface>(op)));
    });
    return success(allTiled);
  }
};

} // namespace

std::unique_ptr<Pass> createTilePass(Target target) {
  return std::make_unique<TilePass>(std::move(target));
}

} // namespace opforge::npu
