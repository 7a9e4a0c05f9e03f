// Slices as strided maps.

#include "opforge/infershape/ops/move/Slice.h"

#include "opforge/infershape/common/MoveOperands.h"
#include "opforge/tiling/maps/MoveRules.h"
#include "opforge/tiling/ops/Families.h"

namespace opforge {
namespace {

Result<std::vector<MapPiece>> slicePieces(const TilingContext &ctx) {
  Ints sizes = ctx.outputSizes(0);
  std::vector<Dim> offsets = entriesOf(ctx, 1, sizes.size());
  Window window(ctx.inputSizes(0));
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    window.slice(axis, offsets[axis].value(), sizes[axis]);
  return std::vector{window.placeIn(sizes)};
}

Result<std::vector<MapPiece>> stridedSlicePieces(const TilingContext &ctx) {
  OPFORGE_ASSIGN(SliceIndex index,
                 readSliceIndex(ctx, ctx.input(1).numStored()));
  Ints sizes = ctx.inputSizes(0);
  Window window(sizes);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    auto [start, count, step] = index.axes[axis].on(sizes[axis]);
    sizes[axis] = count.value();
    window.slice(axis, start.value(), count.value(), step.value());
  }
  return std::vector{window.placeIn(sizes)};
}

} // namespace

void registerSliceTiling(Registry &registry) {
  registry.define("Slice").tiling(movePieces(slicePieces));
  for (const char *name : {"StridedSlice", "StridedSliceV3"})
    registry.define(name).tiling(movePieces(stridedSlicePieces));
}

} // namespace opforge
