#include "opforge/kernels/Builtins.h"

#include "opforge/infershape/Rules.h"
#include "opforge/kernels/Engines.h"
#include "opforge/tiling/Rules.h"

namespace opforge {

void registerBuiltinOps(Registry &registry) {
  registerShapeRules(registry);
  registerTilingRules(registry);
  // The other operators are strided maps, which need no kernel of their own.
  registry.define("Add").kernel(makeAddKernel);
  registry.define("PadV3Grad").kernel(makeGatherSumKernel);
  registry.define("ReduceSum").kernel(makeReduceSumKernel);
}

} // namespace opforge
