// The built-in operators' tiling rules.

#ifndef OPFORGE_TILING_RULES_H
#define OPFORGE_TILING_RULES_H

#include "opforge/registry/Registry.h"

namespace opforge {

/// Adds a tiling rule to each operator that `registerShapeRules` declares.
void registerTilingRules(Registry &registry);

} // namespace opforge

#endif // OPFORGE_TILING_RULES_H
