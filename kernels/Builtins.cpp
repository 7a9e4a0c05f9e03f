#include "opforge/kernels/Builtins.h"

#include "opforge/infershape/Rules.h"
#include "opforge/tiling/Rules.h"

namespace opforge {

// No operator names a kernel: that follows from the type of its plan.
void registerBuiltinOps(Registry &registry) {
  registerShapeRules(registry);
  registerTilingRules(registry);
}

} // namespace opforge
