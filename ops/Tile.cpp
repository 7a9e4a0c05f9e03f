// --npu-tile: each operator becomes a launch, with its plan if the shapes allow
// one now.

#include "opforge/ops/Adapter.h"
#include "opforge/ops/LaunchOps.h"
#include "opforge/ops/Passes.h"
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

class TilePass : public impl::TilePassBase<TilePass> {
public:
  using Base::Base;
  explicit TilePass(Target target) : loaded(std::move(target)) {}

  LogicalResult initialize(MLIRContext *context) override {
    return loadPlugins(context, plugins);
  }

  void runOnOperation() override {
    Result<Target> chip = loaded ? *loaded : Target::load(target);
    if (!chip.ok()) {
      emitError(UnknownLoc::get(&getContext()), chip.error().message);
      return signalPassFailure();
    }
    DTypeSet accepted = chip->dtypes;
    getOperation().walk([&](OperatorInterface op) {
      if (failed(replaceWithLaunch(op, *chip, accepted)))
        signalPassFailure();
    });
  }

private:
  /// Warns once for each type, by adding it to `accepted`.
  static void warnOfMissingTypes(Operation *op, StringRef targetName,
                                 DTypeSet &accepted) {
    for (Value value :
         llvm::concat<Value>(op->getOperands(), op->getResults())) {
      DType dtype = *toDType(getElementTypeOrSelf(value));
      if (!accepted.contains(dtype))
        op->emitWarning() << "'" << op->getName() << "' op uses "
                          << toString(dtype) << ", which " << targetName
                          << " lacks; it is planned all the same";
      accepted.insert(dtype);
    }
  }

  static LogicalResult replaceWithLaunch(OperatorInterface op,
                                         const Target &chip,
                                         DTypeSet &accepted) {
    if (Status status = checkCanLaunch(op); !status.ok())
      return report(op, status.error());
    warnOfMissingTypes(op, chip.name, accepted);
    Result<PlanAttr> plan = planNow(op, chip);
    if (!plan.ok() && alwaysRuns(op))
      return report(op, plan.error());
    IRRewriter rewriter(op);
    rewriter.replaceOpWithNewOp<LaunchOp>(
        op, op->getResultTypes(), op.getOperatorName(), op->getOperands(),
        op.getOperatorAttrs(), plan.ok() ? *plan : nullptr);
    return success();
  }

  std::optional<Target> loaded;
};

} // namespace

std::unique_ptr<Pass> createTilePass(Target target) {
  return std::make_unique<TilePass>(std::move(target));
}

} // namespace opforge::npu
