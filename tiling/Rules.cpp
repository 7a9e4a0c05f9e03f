#include "opforge/tiling/Rules.h"

#include "opforge/tiling/Families.h"

namespace opforge {

void registerTilingRules(Registry &registry) {
  registerBroadcastTiling(registry);
  registerConcatTiling(registry);
  registerElementwiseTiling(registry);
  registerGatherTiling(registry);
  registerNormTiling(registry);
  registerPadTiling(registry);
  registerReduceTiling(registry);
  registerReshapeTiling(registry);
  registerScanTiling(registry);
  registerShapeOpTiling(registry);
  registerSliceTiling(registry);
  registerSoftmaxTiling(registry);
  registerSpaceTiling(registry);
  registerTExpandSTiling(registry);
  registerTransDataTiling(registry);
  registerTransposeTiling(registry);
}

} // namespace opforge
