#include "opforge/infershape/Rules.h"

#include "opforge/infershape/ops/Families.h"

namespace opforge {

void registerShapeRules(Registry &registry) {
  registerBroadcastShapes(registry);
  registerConcatShapes(registry);
  registerConvShapes(registry);
  registerElementwiseShapes(registry);
  registerGatherShapes(registry);
  registerNormShapes(registry);
  registerMatMulShapes(registry);
  registerPadShapes(registry);
  registerPoolShapes(registry);
  registerReduceShapes(registry);
  registerReshapeShapes(registry);
  registerScanShapes(registry);
  registerResizeShapes(registry);
  registerScatterShapes(registry);
  registerSearchShapes(registry);
  registerSequenceShapes(registry);
  registerShapeOpShapes(registry);
  registerSliceShapes(registry);
  registerSoftmaxShapes(registry);
  registerSpaceShapes(registry);
  registerTExpandSShapes(registry);
  registerTransDataShapes(registry);
  registerTransposeShapes(registry);
}

} // namespace opforge
