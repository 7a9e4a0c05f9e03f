// Operators that report on a tensor's shape: by the time they are planned,
// their result is a constant.

#include "opforge/tiling/Families.h"

namespace opforge {

static Result<Plan> tileRank(const TilingContext &ctx) {
  return ctx.move(StridedMap::fill(DType::I32, 1, ctx.shape(0).rank()));
}

void registerShapeOpTiling(Registry &registry) {
  registry.define("Rank").tiling(tileRank);
}

} // namespace opforge
