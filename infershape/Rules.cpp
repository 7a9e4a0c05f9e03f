#include "opforge/infershape/Rules.h"

#include "opforge/infershape/Families.h"

namespace opforge {

void registerShapeRules(Registry &registry) {
  registerBroadcastShapes(registry);
  registerConcatShapes(registry);
  registerElementwiseShapes(registry);
  registerGatherShapes(registry);
  registerPadShapes(registry);
  registerReduceShapes(registry);
  registerReshapeShapes(registry);
  registerShapeOpShapes(registry);
  registerSliceShapes(registry);
  registerSpaceShapes(registry);
  registerTExpandSShapes(registry);
  registerTransDataShapes(registry);
  registerTransposeShapes(registry);
}

} // namespace opforge
