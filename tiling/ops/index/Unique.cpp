#include "opforge/tiling/ops/index/Unique.h"

#include "opforge/tiling/common/Items.h"
#include "opforge/tiling/ops/Families.h"

namespace opforge {

static Result<Plan> tileUnique(const TilingContext &ctx) {
  OPFORGE_ASSIGN(Lines lines, linesAlong(ctx, ctx.getInt("axis")));
  return tileItems(ctx, UniqueLoops{ctx.dtype(0), lines, ctx.getBool("sorted")},
                   std::min<int64_t>(lines.size, 1));
}

void registerUniqueTiling(Registry &registry) {
  registry.define("UniqueIndices").tiling(tileUnique);
}

} // namespace opforge
