#include "opforge/tiling/Rules.h"

#include "opforge/tiling/ops/Families.h"

namespace opforge {

void registerTilingRules(Registry &registry) {
  registerBroadcastTiling(registry);
  registerConcatTiling(registry);
  registerConvTiling(registry);
  registerElementwiseTiling(registry);
  registerGatherTiling(registry);
  registerNormTiling(registry);
  registerMatMulTiling(registry);
  registerPadTiling(registry);
  registerPoolTiling(registry);
  registerReduceTiling(registry);
  registerReshapeTiling(registry);
  registerScanTiling(registry);
  registerResizeTiling(registry);
  registerScatterTiling(registry);
  registerSearchTiling(registry);
  registerShapeOpTiling(registry);
  registerSliceTiling(registry);
  registerSoftmaxTiling(registry);
  registerSpaceTiling(registry);
  registerTExpandSTiling(registry);
  registerTransDataTiling(registry);
  registerTransposeTiling(registry);
}

} // namespace opforge
