#include "opforge/tiling/MovedValues.h"

#include "opforge/infershape/Values.h"
#include "opforge/tiling/Tiling.h"

namespace opforge {
namespace {

Dim valueAt(const TensorDesc &tensor, int64_t index) {
  return tensor.values ? tensor.values->at(index) : Dim::unknown();
}

struct PieceMover {
  const MapPiece &piece;
  const OpContext &op;
  Dim fill;
  std::vector<Dim> &output;

  /// `in` is absent for fill.
  void move(size_t axis, int64_t out, std::optional<int64_t> in) const {
    if (axis == piece.axes.size()) {
      output.at(out) = in ? valueAt(op.input(piece.input), *in) : fill;
      return;
    }
    for (const Segment &segment : piece.axes[axis].segments)
      for (int64_t step = 0; step < segment.length;
           ++step, out += piece.axes[axis].outputStride)
        move(axis + 1, out,
             in && !segment.isFill
                 ? std::optional(*in + segment.offset + step * segment.stride)
                 : std::nullopt);
  }
};

Dim fillOf(const StridedMap &map, const OpContext &op) {
  if (map.fillInput)
    return valueAt(op.input(*map.fillInput), 0);
  Scalar number = decodeScalar(map.fillBits, map.dtype);
  Result<uint64_t> bits = encodeScalar(number, DType::I64);
  return bits.ok() ? static_cast<int64_t>(*bits) : Dim::unknown();
}

} // namespace

void moveValues(const OpContext &op, std::span<TensorDesc> outputs) {
  auto isWaiting = [](const TensorDesc &output) {
    return !output.values && carriesValues(output);
  };
  auto hasDataValues = [&](const TensorDesc &input) {
    return input.values &&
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
      view && op.dtype(view->input) == outputs.front().dtype)
    outputs.front().values = op.input(view->input).values;
  const auto *map = plan->loops.find<StridedMap>();
  // A map may also reinterpret the bits.
  if (!map || std::ranges::any_of(map->pieces, [&](const MapPiece &piece) {
        return outputs[piece.output].dtype != map->dtype ||
               (piece.elementsRead() > 0 &&
                op.dtype(piece.input) != map->dtype);
      }))
    return;
  for (TensorDesc &output : outputs)
    output.values.emplace(output.numStored(), Dim::unknown());
  for (const MapPiece &piece : map->pieces)
    PieceMover{piece, op, fillOf(*map, op), *outputs[piece.output].values}.move(
        0, piece.outputOffset, piece.inputOffset);
}

} // namespace opforge
