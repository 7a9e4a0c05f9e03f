#include "opforge/infershape/Rules.h"

#include "opforge/infershape/Families.h"

namespace opforge {

void registerShapeRules(Registry &registry) {
  registerElementwiseShapes(registry);
  registerPadShapes(registry);
  registerReduceShapes(registry);
  registerShapeOpShapes(registry);
  registerTExpandSShapes(registry);
  registerTransDataShapes(registry);
}

} // namespace opforge
