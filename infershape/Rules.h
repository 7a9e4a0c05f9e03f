// The built-in operators' declarations and shape rules.

#ifndef OPFORGE_INFERSHAPE_RULES_H
#define OPFORGE_INFERSHAPE_RULES_H

#include "opforge/registry/Registry.h"

namespace opforge {

/// Declares every built-in operator, with its shape rule.
void registerShapeRules(Registry &registry);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_RULES_H
