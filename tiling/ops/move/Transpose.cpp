// Transpose and Roll as strided maps.

#include "opforge/infershape/ops/move/Transpose.h"

#include "opforge/tiling/maps/MoveRules.h"
#include "opforge/tiling/ops/Families.h"

namespace opforge {
namespace {

Result<std::vector<MapPiece>> transposePieces(const TilingContext &ctx) {
  return std::vector{transposedPiece(ctx.inputSizes(0),
                                     readPermutation(ctx).value_or(Ints()))};
}

Result<std::vector<MapPiece>> rollPieces(const TilingContext &ctx) {
  Rotation rotation = readRotation(ctx);
  Ints sizes = rotation.shape.toSizes();
  Ints strides = denseStrides(sizes);
  std::vector<std::vector<Segment>> axes;
  axes.reserve(sizes.size());
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    int64_t shift = rotation.shifts[axis].value();
    int64_t rest = sizes[axis] - shift;
    axes.push_back({{shift, rest * strides[axis], strides[axis]},
                    {rest, 0, strides[axis]}});
  }
  return std::vector{MapPiece::dense(std::move(axes))};
}

} // namespace

void registerTransposeTiling(Registry &registry) {
  registry.define("Transpose").tiling(movePieces(transposePieces));
  registry.define("Roll").tiling(movePieces(rollPieces));
}

} // namespace opforge
