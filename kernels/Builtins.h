// The built-in operators, complete.

#ifndef OPFORGE_KERNELS_BUILTINS_H
#define OPFORGE_KERNELS_BUILTINS_H

#include "opforge/registry/Registry.h"

namespace opforge {

/// Adds every built-in operator with its shape rule, tiling rule and kernel.
void registerBuiltinOps(Registry &registry);

} // namespace opforge

#endif // OPFORGE_KERNELS_BUILTINS_H
