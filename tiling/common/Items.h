// Tiling for operators whose work is a list of items, each done as a whole.

#ifndef OPFORGE_TILING_COMMON_ITEMS_H
#define OPFORGE_TILING_COMMON_ITEMS_H

#include "opforge/tiling/Tiling.h"

namespace opforge {

/// The grid has one axis, of `count` items, whose data streams through the
/// buffer. Work that cannot be shared out is one item.
inline Result<Plan> tileItems(const TilingContext &ctx, Loops loops,
                              int64_t count) {
  int64_t bytesMoved = 0;
  for (std::span<const TensorDesc> side : {ctx.getInputs(), ctx.getOutputs()})
    for (const TensorDesc &tensor : side)
      bytesMoved += tensor.numBytes();
  auto bufferBytes = [&](const Ints &tile) {
    return kDoubleBuffer *
           alignedTileBytes(tile, ctx.dtype(0), ctx.getTarget());
  };
  return ctx.tile(std::move(loops),
                  {{count}, bytesMoved, ctx.dtype(0), bufferBytes});
}

} // namespace opforge

#endif // OPFORGE_TILING_COMMON_ITEMS_H
