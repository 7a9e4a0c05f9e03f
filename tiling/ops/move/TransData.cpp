#include "opforge/infershape/ops/move/TransData.h"

#include "opforge/tiling/maps/LayoutMap.h"
#include "opforge/tiling/ops/Families.h"

namespace opforge {

static Result<Plan> tileTransData(const TilingContext &ctx) {
  OPFORGE_ASSIGN(std::optional<Conversion> read, readConversion(ctx));
  const Conversion &conversion = read.value();
  if (!conversion.origin.isStatic())
    return makeError("the origin shape is {}, expected every size that {} does "
                     "not determine",
                     conversion.origin, conversion.from.storage);
  OPFORGE_ASSIGN(StridedMap map, makeLayoutMap(ctx.dtype(0), conversion.origin,
                                               conversion.from, conversion.to));
  return ctx.move(std::move(map));
}

void registerTransDataTiling(Registry &registry) {
  registry.define("TransData").tiling(tileTransData);
}

} // namespace opforge
