#include "opforge/tiling/ops/move/Nibbles.h"

#include "opforge/tiling/ops/Families.h"

namespace opforge {

static Result<Plan> tileNibbles(const TilingContext &ctx) {
  NibbleLoops loops{ctx.input(0).numStored(), ctx.dtype(0) == DType::UI8};
  if (loops.elements == 0)
    return Plan{loops};
  // A pair takes one byte packed, and two apart.
  auto bufferBytes = [&](const Ints &tile) {
    return 3 * kDoubleBuffer *
           alignedTileBytes(tile, DType::UI8, ctx.getTarget());
  };
  return ctx.tile(loops, {{divideCeil(loops.elements, 2)},
                          ctx.input(0).numBytes() + ctx.output(0).numBytes(),
                          DType::UI8,
                          bufferBytes});
}

void registerNibblesTiling(Registry &registry) {
  for (const char *name : {"PackNibbles", "UnpackNibbles"})
    registry.define(name).tiling(tileNibbles);
}

} // namespace opforge
