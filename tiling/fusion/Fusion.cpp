#include "opforge/tiling/fusion/Fusion.h"

#include "opforge/tiling/common/Host.h"
#include "opforge/tiling/fusion/MapReduceFusion.h"
#include "opforge/tiling/maps/Compose.h"

namespace opforge {
namespace {

class FusionPlanner {
public:
  FusionPlanner(std::shared_ptr<const Fusion> given, const TilingContext &ctx)
      : shared(std::make_shared<PlannedSteps>(std::move(given))),
        planned(*shared), fusion(*planned.fusion), steps(fusion.getSteps()),
        ctx(ctx) {}

  Result<Plan> plan() {
    OPFORGE_ASSIGN(planned.values, fusion.inferValues(ctx.getInputs()));
    for (size_t index = 0; index < steps.size(); ++index) {
      Result<Plan> plan = planStep(index);
      if (!plan.ok())
        return steps[index].explain(plan.error());
      planned.plans.push_back(*std::move(plan));
    }
    if (std::optional<StridedMap> map = composeMoves())
      return ctx.move(*std::move(map));
    if (std::optional<Plan> whole = planProgram(/*hasHead=*/false))
      return *std::move(whole);
    if (std::optional<Plan> rest = planProgram(/*hasHead=*/true))
      return withEpilogue(*std::move(rest));
    if (std::optional<Plan> attention = planAttention())
      return *std::move(attention);
    return inSequence();
  }

private:
  Result<Plan> planStep(size_t index) const {
    if (steps[index].isConstant())
      return Plan();
    std::vector<TensorDesc> inputs = fusion.inputsOf(index, planned.values);
    OpContext op(fusion.defOf(index), inputs, steps[index].attributes);
    if (!canPlan(op))
      return makeError(
          "cannot run as {}, expected each value that it needs to "
          "be a constant, or to follow from shapes and value inputs",
          toString(op));
    return planOp(op, planned.resultsOf(index), ctx.getTarget(),
                  LogLevel::Trace);
  }

  /// With the fusion's numbers for its inputs.
  std::optional<StridedMap> mapOf(size_t step) const {
    const std::vector<size_t> &inputs = steps[step].inputs;
    const Loops &loops = planned.plans[step].loops;
    const TensorDesc &result = planned.resultsOf(step).front();
    StridedMap map = StridedMap::copy(result.dtype, result.numStored());
    if (const auto *view = loops.find<View>())
      map.pieces.front().input = view->input;
    else if (const auto *own = loops.find<StridedMap>())
      map = *own;
    else
      return std::nullopt;
    int bits = storageBits(ctx.output(0).dtype);
    if (bits < 8 || storageBits(map.dtype) != bits ||
        storageBits(result.dtype) != bits || steps[step].results.size() > 1)
      return std::nullopt;
    for (MapPiece &piece : map.pieces) {
      piece.input = piece.elementsRead() > 0 ? inputs[piece.input] : 0;
      if (piece.elementsRead() > 0 &&
          storageBits(planned.values[piece.input].dtype) != bits)
        return std::nullopt;
    }
    if (map.fillInput)
      map.fillInput = inputs[*map.fillInput];
    return map;
  }

  std::optional<StridedMap> composeMoves() const {
    if (fusion.getOutputs() != std::vector{planned.values.size() - 1})
      return std::nullopt;
    std::optional<StridedMap> whole;
    double costApart = 0;
    for (size_t index = steps.size(); index-- > 0;) {
      if (steps[index].isConstant())
        continue;
      std::optional<StridedMap> map = mapOf(index);
      if (map && !planned.plans[index].loops.find<View>())
        costApart += estimateCost(*map, ctx.getTarget());
      whole = map && whole
                  ? composeMaps(*whole, fusion.firstValueOf(index), *map)
                  : map;
      if (!whole)
        return std::nullopt;
    }
    auto readsInput = [&](const MapPiece &piece) {
      return piece.input < fusion.numInputs();
    };
    bool readsOnlyInputs = std::ranges::all_of(whole->pieces, readsInput) &&
                           whole->fillInput.value_or(0) < fusion.numInputs();
    return readsOnlyInputs && estimateCost(*whole, ctx.getTarget()) <= costApart
               ? whole
               : std::nullopt;
  }

  /// Whether the first step can leave its result in the one output.
  bool canWorkInPlace() const {
    std::span<const TensorDesc> head = planned.resultsOf(0);
    const TensorDesc &output = ctx.output(0);
    return ctx.numOutputs() == 1 && head.size() == 1 &&
           !steps.front().results.front().output &&
           !planned.plans.front().grids.empty() &&
           head.front().dtype == output.dtype &&
           head.front().numStored() == output.numStored();
  }

  std::optional<Plan> planProgram(bool hasHead) const {
    std::optional<MapReduceLoops> loops =
        !hasHead || canWorkInPlace()
            ? fuseMapReduce(planned, fusion.getOutputs(), hasHead,
                            ctx.getTarget())
            : std::nullopt;
    if (!loops)
      return std::nullopt;
    loops->steps = shared;
    // Where all steps together outgrow a small buffer, each alone has fitted.
    Result<Plan> plan = planMapReduce(ctx, *std::move(loops));
    return plan.ok() ? std::optional(*std::move(plan)) : std::nullopt;
  }

  Plan withEpilogue(Plan epilogue) {
    Plan plan = planned.plans.front();
    plan.grids.front().bytesMoved +=
        epilogue.bytesMoved() - 2 * ctx.output(0).numBytes();
    PlannedSteps head{planned.fusion,
                      {planned.values.begin(),
                       planned.values.begin() + fusion.numInputs() + 1},
                      {planned.plans.front()}};
    plan.loops = EpilogueLoops{std::move(head), std::move(epilogue)};
    return plan;
  }

  /// Null unless the step is a product of plain f32 matrices, and nothing more.
  const MatMulLoops *findBareProduct(size_t step) const {
    const auto *loops = planned.plans[step].loops.find<MatMulLoops>();
    bool isBare =
        loops && loops->dtype == DType::F32 && !loops->hasBias &&
        !loops->operands.left.blocking && !loops->operands.right.blocking &&
        !planned.plans[step].grids.empty() && loops->rows >= kLeastPackedSide &&
        loops->depth > 0 && loops->depth <= kMostTerms &&
        steps[step].inputs[1] < fusion.numInputs();
    return isBare ? loops : nullptr;
  }

  std::optional<Plan> planAttention() const {
    const MatMulLoops *scoring = findBareProduct(0);
    const MatMulLoops *mixing = findBareProduct(steps.size() - 1);
    if (!ctx.getTarget().isHost() || !scoring || !mixing ||
        fusion.getOutputs() != std::vector{planned.values.size() - 1})
      return std::nullopt;
    bool mixesTheScores =
        product(mixing->batch) == product(scoring->batch) &&
        mixing->left.batch == mixing->batch && !mixing->left.isTransposed &&
        mixing->rows == scoring->rows && mixing->depth == scoring->columns;
    std::optional<MapReduceLoops> weighing =
        mixesTheScores ? fuseMapReduce(planned, {steps.back().inputs[0]},
                                       /*hasHead=*/true, ctx.getTarget())
                       : std::nullopt;
    if (!weighing || !weighing->hasRows() ||
        weighing->writes.front().isPerRow ||
        weighing->rowLength() != scoring->columns)
      return std::nullopt;
    Result<Plan> merged = planMapReduce(ctx, *std::move(weighing));
    if (!merged.ok())
      return std::nullopt;

    Plan plan = planned.plans.back();
    plan.grids.front().bytesMoved = ctx.output(0).numBytes();
    for (const TensorDesc &input : ctx.getInputs())
      plan.grids.front().bytesMoved += input.numBytes();
    plan.loops = AttentionLoops{*scoring,
                                merged->loops.get<MapReduceLoops>(),
                                *mixing,
                                steps.front().inputs[0],
                                steps.front().inputs[1],
                                steps.back().inputs[1]};
    return plan;
  }

  Plan inSequence() {
    Plan plan;
    int64_t mostOfOneStep = 0;
    for (size_t index = 0; index < steps.size(); ++index) {
      std::ranges::copy(planned.plans[index].grids,
                        std::back_inserter(plan.grids));
      mostOfOneStep =
          std::max(mostOfOneStep, planned.plans[index].workspaceBytes);
      for (size_t result = 0; result < steps[index].results.size(); ++result)
        if (!steps[index].results[result].output)
          plan.workspaceBytes += planned.resultsOf(index)[result].numBytes();
    }
    plan.workspaceBytes += mostOfOneStep;
    plan.shareAmong(ctx.getTarget().coresFor(plan.bytesMoved()));
    plan.loops = SequenceLoops{std::move(planned)};
    return plan;
  }

  std::shared_ptr<PlannedSteps> shared;
  PlannedSteps &planned;
  const Fusion &fusion;
  const std::vector<FusedStep> &steps;
  const TilingContext &ctx;
};

} // namespace

Result<Plan> planFusion(std::shared_ptr<const Fusion> fusion,
                        const TilingContext &ctx) {
  return FusionPlanner(std::move(fusion), ctx).plan();
}

} // namespace opforge
