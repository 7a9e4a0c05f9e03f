#include "opforge/tiling/Rules.h"

namespace opforge {

void registerTilingRules(Registry &registry) {
#define OPFORGE_FAMILY(Name)                                                   \
  void register##Name##Tiling(Registry &);                                     \
  register##Name##Tiling(registry);
#include "TilingFamilies.inc"
}

} // namespace opforge
