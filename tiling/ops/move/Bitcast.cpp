#include "opforge/tiling/ops/move/Bitcast.h"

#include "opforge/tiling/common/Items.h"
#include "opforge/tiling/ops/Families.h"

namespace opforge {

static Result<Plan> tileBitcast(const TilingContext &ctx) {
  return tileItems(ctx, BitcastLoops(), ctx.input(0).numBytes());
}

void registerBitcastTiling(Registry &registry) {
  registry.define("Bitcast").tiling(tileBitcast);
}

} // namespace opforge
