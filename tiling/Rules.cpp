#include "opforge/tiling/Rules.h"

#include "opforge/tiling/Families.h"

namespace opforge {

void registerTilingRules(Registry &registry) {
  registerElementwiseTiling(registry);
  registerPadTiling(registry);
  registerReduceTiling(registry);
  registerShapeOpTiling(registry);
  registerTExpandSTiling(registry);
  registerTransDataTiling(registry);
}

} // namespace opforge
