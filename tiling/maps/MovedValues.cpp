#include "opforge/tiling/maps/MovedValues.h"

#include "opforge/infershape/values/Ratios.h"
#include "opforge/infershape/values/Values.h"
#include "opforge/tiling/Tiling.h"

#include <algorithm>

namespace opforge {
namespace {

void setElement(TensorDesc &tensor, int64_t index, const Ratio &element) {
  if (tensor.values)
    tensor.values->at(index) = element.numerator;
  else
    tensor.ratios->at(index) = element;
}

struct PieceMover {
  const MapPiece &piece;
  const OpContext &op;
  Ratio fill;
  TensorDesc &output;

  /// `in` is absent for fill.
  void move(size_t axis, int64_t out, std::optional<int64_t> in) const {
    if (axis == piece.axes.size())
      return setElement(output, out,
                        in ? ratioAt(op.input(piece.input), *in) : fill);
    for (const Segment &segment : piece.axes[axis].segments)
      for (int64_t step = 0; step < segment.length;
           ++step, out += piece.axes[axis].outputStride)
        move(axis + 1, out,
             in && !segment.isFill
                 ? std::optional(*in + segment.offset + step * segment.stride)
                 : std::nullopt);
  }
};

Ratio fillOf(const StridedMap &map, const OpContext &op) {
  if (map.fillInput)
    return ratioAt(op.input(*map.fillInput), 0);
  Scalar number = decodeScalar(map.fillBits, map.dtype);
  const auto *real = std::get_if<double>(&number);
  Result<uint64_t> bits = encodeScalar(number, DType::I64);
  return {bits.ok() && (!real || *real == 0) ? static_cast<int64_t>(*bits)
                                             : Dim::unknown(),
          1};
}

} // namespace

void moveValues(const OpContext &op, std::span<TensorDesc> outputs) {
  auto isWaiting = [](const TensorDesc &output) {
    return !output.values && !output.ratios &&
           (carriesValues(output) || carriesRatios(output));
  };
  auto hasDataValues = [&](const TensorDesc &input) {
    return (input.values || input.ratios) &&
           !op.getDef().inputAt(&input - op.getInputs().data()).needsValue;
  };
  if (!std::ranges::all_of(outputs, isWaiting) ||
      std::ranges::none_of(op.getInputs(), hasDataValues) || !canPlan(op))
    return;
  Result<Plan> plan =
      planOp(op, outputs, Target{.name = "values", .bufferBytes = 1 << 20});
  if (!plan.ok())
    return;
  if (const auto *view = plan->loops.find<View>();
      view && op.dtype(view->input) == outputs.front().dtype) {
    outputs.front().values = op.input(view->input).values;
    outputs.front().ratios = op.input(view->input).ratios;
  }
  const auto *map = plan->loops.find<StridedMap>();
  // A map may also reinterpret the bits.
  if (!map || std::ranges::any_of(map->pieces, [&](const MapPiece &piece) {
        return outputs[piece.output].dtype != map->dtype ||
               (piece.elementsRead() > 0 &&
                op.dtype(piece.input) != map->dtype);
      }))
    return;
  for (TensorDesc &output : outputs)
    if (carriesValues(output))
      output.values.emplace(output.numStored(), Dim::unknown());
    else
      output.ratios.emplace(output.numStored(), Ratio{Dim::unknown(), 1});
  for (const MapPiece &piece : map->pieces)
    PieceMover{piece, op, piece.fillsZero ? Ratio{0, 1} : fillOf(*map, op),
               outputs[piece.output]}
        .move(0, piece.outputOffset, piece.inputOffset);
}

} // namespace opforge
