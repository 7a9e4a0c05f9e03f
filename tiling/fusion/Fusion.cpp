#include "opforge/tiling/fusion/Fusion.h"

#include "opforge/infershape/FormatRule.h"
#include "opforge/infershape/Infer.h"
#include "opforge/infershape/ops/math/Elementwise.h"
#include "opforge/tiling/maps/Compose.h"

#include <algorithm>
#include <set>

namespace opforge {
namespace {

class FusionPlanner {
public:
  FusionPlanner(const Fusion &fusion, const TilingContext &ctx)
      : fusion(fusion), ctx(ctx) {}

  Result<Plan> plan() {
    OPFORGE_ASSIGN(values, fusion.inferValues(ctx.getInputs()));
    for (size_t index = 0; index < fusion.getSteps().size(); ++index) {
      const FusedStep &step = fusion.getSteps()[index];
      const TensorDesc &output = values[fusion.numInputs() + index];
      Result<Plan> plan =
          planOp({fusion.defOf(index), fusion.inputsOf(index, values),
                  step.attributes},
                 {&output, 1}, ctx.getTarget(), LogLevel::Trace);
      if (!plan.ok())
        return step.explain(plan.error());
      steps.push_back({&fusion.defOf(index), &step, output, *std::move(plan)});
    }
    if (std::optional<StridedMap> map = composeMoves())
      return ctx.move(*std::move(map));
    // Where all steps together outgrow a small buffer, each alone has fitted.
    if (Result<Plan> chain = planChain(0); chain.ok())
      return chain;
    if (Result<Plan> chain = planChain(1); chain.ok())
      return withEpilogue(*std::move(chain));
    return inSequence();
  }

private:
  /// With the fusion's numbers for its inputs.
  std::optional<StridedMap> mapOf(const PlannedStep &step) const {
    const std::vector<size_t> &inputs = step.step->inputs;
    DType dtype = step.output.dtype;
    StridedMap map = StridedMap::copy(dtype, step.output.numStored());
    if (const auto *view = step.plan.loops.find<View>())
      map.pieces.front().input = view->input;
    else if (const auto *own = step.plan.loops.find<StridedMap>())
      map = *own;
    else
      return std::nullopt;
    int bits = storageBits(ctx.output(0).dtype);
    if (bits < 8 || storageBits(map.dtype) != bits ||
        storageBits(dtype) != bits)
      return std::nullopt;
    for (MapPiece &piece : map.pieces) {
      piece.input = piece.elementsRead() > 0 ? inputs[piece.input] : 0;
      if (piece.elementsRead() > 0 &&
          storageBits(values[piece.input].dtype) != bits)
        return std::nullopt;
    }
    if (map.fillInput)
      map.fillInput = inputs[*map.fillInput];
    return map;
  }

  std::optional<StridedMap> composeMoves() const {
    std::optional<StridedMap> whole;
    double costApart = 0;
    for (size_t index = steps.size(); index-- > 0;) {
      std::optional<StridedMap> map = mapOf(steps[index]);
      if (map && !steps[index].plan.loops.find<View>())
        costApart += estimateCost(*map);
      whole = map && whole
                  ? composeMaps(*whole, fusion.numInputs() + index, *map)
                  : map;
      if (!whole)
        return std::nullopt;
    }
    return estimateCost(*whole) <= costApart ? whole : std::nullopt;
  }

  /// The sizes of a step's inputs and then its output, as they are stored.
  Result<std::vector<Ints>> storedSizes(size_t index) const {
    StorageView view{fusion.inputsOf(index, values),
                     steps[index].step->attributes};
    const OpDef &def = *steps[index].def;
    if (OpContext op(def, view.inputs, view.attributes); mayDivideByZero(op))
      return makeError("may fail");
    if (OpContext op(def, view.inputs, view.attributes); hasBlockedInput(op)) {
      OPFORGE_ASSIGN(BlockedUse use, inferBlocked(op));
      view = use.view.value();
    }
    OPFORGE_ASSIGN(
        std::vector<TensorDesc> outputs,
        inferShapes({def, view.inputs, view.attributes}, LogLevel::Trace));
    view.inputs.push_back(outputs.front());
    std::vector<Ints> sizes;
    sizes.reserve(view.inputs.size());
    for (const TensorDesc &tensor : view.inputs)
      sizes.push_back(tensor.shape.toSizes());
    return sizes;
  }

  /// The steps from `first` on. One before them leaves its result in the
  /// output.
  Result<Plan> planChain(size_t first) const {
    const TensorDesc &output = ctx.output(0);
    if (first == steps.size() ||
        (first > 0 && (steps.front().output.dtype != output.dtype ||
                       steps.front().output.numStored() != output.numStored())))
      return makeError("cannot work in place");
    ChainLoops chain{fusion.numInputs() + first, first > 0};
    std::vector<Ints> inputSizes;
    Ints sizes;
    for (size_t index = first; index < steps.size(); ++index) {
      const auto *loops = steps[index].plan.loops.find<ElementwiseLoops>();
      if (!loops)
        return makeError("is not elementwise");
      OPFORGE_ASSIGN(std::vector<Ints> stored, storedSizes(index));
      if (std::exchange(sizes, stored.back()) != stored.back() && index > first)
        return makeError("broadcasts an intermediate");
      inputSizes.insert(inputSizes.end(), stored.begin(), stored.end() - 1);
      chain.steps.push_back({*loops, steps[index].step->inputs});
    }

    std::vector<ElementwiseLoops::Axis> axes =
        broadcastLoops(sizes, inputSizes, {0, std::ssize(sizes)});
    int64_t column = 0;
    std::set<size_t> read;
    for (ChainLoops::Step &step : chain.steps) {
      step.loops.axes.clear();
      for (const auto &[size, strides] : axes)
        step.loops.axes.push_back(
            {size, Ints(strides.begin() + column,
                        strides.begin() + column + std::ssize(step.inputs))});
      column += std::ssize(step.inputs);
      read.insert(step.inputs.begin(), step.inputs.end());
    }

    GridRequest request{.bytesMoved = output.numBytes(), .dtype = output.dtype};
    for (const ElementwiseLoops::Axis &axis : axes)
      request.extents.push_back(axis.size);
    for (size_t value : read)
      request.bytesMoved +=
          value < chain.numInputs ? values[value].numBytes() : 0;
    request.bufferBytes = [&](const Ints &tile) {
      const Target &target = ctx.getTarget();
      int64_t bytes =
          kDoubleBuffer * alignedTileBytes(tile, output.dtype, target);
      for (size_t value : read)
        bytes += (value < fusion.numInputs() ? kDoubleBuffer : 1) *
                 alignedTileBytes(tile, values[value].dtype, target);
      return bytes;
    };
    return ctx.tile(std::move(chain), request);
  }

  Plan withEpilogue(Plan chain) const {
    Plan plan = steps.front().plan;
    if (plan.grids.empty())
      return inSequence();
    plan.grids.front().bytesMoved +=
        chain.bytesMoved() - 2 * ctx.output(0).numBytes();
    plan.loops = EpilogueLoops{steps.front(), std::move(chain)};
    return plan;
  }

  Plan inSequence() const {
    Plan plan{SequenceLoops{steps}};
    int64_t most = 0;
    for (const PlannedStep &step : steps) {
      std::ranges::copy(step.plan.grids, std::back_inserter(plan.grids));
      most = std::max(most, step.plan.workspaceBytes);
      plan.workspaceBytes +=
          &step == &steps.back() ? 0 : step.output.numBytes();
    }
    plan.workspaceBytes += most;
    plan.shareAmong(ctx.getTarget().coresFor(plan.bytesMoved()));
    return plan;
  }

  const Fusion &fusion;
  const TilingContext &ctx;
  std::vector<TensorDesc> values;
  std::vector<PlannedStep> steps;
};

} // namespace

std::vector<std::string> ChainLoops::describeAxes(size_t /*grid*/) const {
  std::vector<std::string> lines;
  for (const ElementwiseLoops::Axis &axis : steps.front().loops.axes)
    lines.push_back(std::to_string(axis.size));
  return lines;
}

Result<Plan> planFusion(const Fusion &fusion, const TilingContext &ctx) {
  return FusionPlanner(fusion, ctx).plan();
}

} // namespace opforge
