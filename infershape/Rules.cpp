#include "opforge/infershape/Rules.h"

namespace opforge {

// Explicit calls, because a linker may drop objects that register themselves.
void registerShapeRules(Registry &registry) {
#define OPFORGE_FAMILY(Name)                                                   \
  void register##Name##Shapes(Registry &);                                     \
  register##Name##Shapes(registry);
#include "ShapeFamilies.inc"
}

} // namespace opforge
