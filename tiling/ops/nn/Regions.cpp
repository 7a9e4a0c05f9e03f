#include "opforge/tiling/ops/nn/Regions.h"

#include "opforge/tiling/common/Items.h"
#include "opforge/tiling/ops/Families.h"

namespace opforge {

static Result<Plan> tileRegions(const TilingContext &ctx) {
  Ints y = ctx.outputSizes(0);
  RegionLoops loops{ctx.dtype(0), ctx.inputSizes(0), y[2], y[3],
                    toDouble(ctx.getNumber("spatial_scale"))};
  if (ctx.hasAttr("sampling_ratio")) {
    loops.pooling = ctx.getString("mode") == "max"
                        ? RegionLoops::Pooling::SampledMax
                        : RegionLoops::Pooling::SampledMean;
    loops.imageIndexType = ctx.dtype(2);
    loops.samples = ctx.getInt("sampling_ratio");
    loops.isAligned = ctx.getBool("aligned");
  }
  return tileItems(ctx, std::move(loops), y[1] == 0 ? 0 : y[0]);
}

void registerRegionsTiling(Registry &registry) {
  registry.define("ROIAlign").tiling(tileRegions);
  registry.define("ROIPooling").tiling(tileRegions);
}

} // namespace opforge
