// The elements of small tensors, where an op's shape rule does not give them.

#ifndef OPFORGE_KERNELS_LAUNCH_CARRIEDVALUES_H
#define OPFORGE_KERNELS_LAUNCH_CARRIEDVALUES_H

#include "opforge/registry/OpContext.h"

namespace opforge {

/// Fills in what it can of `outputs`, which `inferShapes` gave. A move runs its
/// map on expressions, and any op on small constants runs its kernel.
void carryValues(const OpContext &op, std::span<TensorDesc> outputs);

} // namespace opforge

#endif // OPFORGE_KERNELS_LAUNCH_CARRIEDVALUES_H
