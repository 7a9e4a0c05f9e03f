#include "opforge/infershape/Rules.h"

#include "opforge/infershape/Families.h"

namespace opforge {

void registerShapeRules(Registry &registry) {
  registerBroadcastShapes(registry);
  registerConcatShapes(registry);
  registerElementwiseShapes(registry);
  registerPadShapes(registry);
  registerReduceShapes(registry);
  registerShapeOpShapes(registry);
  registerSliceShapes(registry);
  registerSpaceShapes(registry);
  registerTExpandSShapes(registry);
  registerTransDataShapes(registry);
  registerTransposeShapes(registry);
}

} // namespace opforge
