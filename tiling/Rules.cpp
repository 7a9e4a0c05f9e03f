#include "opforge/tiling/Rules.h"

#include "opforge/tiling/Families.h"

namespace opforge {

void registerTilingRules(Registry &registry) {
  registerBroadcastTiling(registry);
  registerConcatTiling(registry);
  registerElementwiseTiling(registry);
  registerGatherTiling(registry);
  registerPadTiling(registry);
  registerReduceTiling(registry);
  registerReshapeTiling(registry);
  registerShapeOpTiling(registry);
  registerSliceTiling(registry);
  registerSpaceTiling(registry);
  registerTExpandSTiling(registry);
  registerTransDataTiling(registry);
  registerTransposeTiling(registry);
}

} // namespace opforge
