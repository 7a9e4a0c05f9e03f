// A new shape moves nothing.

#include "opforge/tiling/ops/Families.h"

namespace opforge {

void registerReshapeTiling(Registry &registry) {
  for (const char *name : {"Reshape", "Squeeze", "SqueezeV3", "Unsqueeze",
                           "UnsqueezeV3", "Flatten"})
    registry.define(name).tiling([](const TilingContext &) -> Result<Plan> {
      return TilingContext::view(0);
    });
}

} // namespace opforge
