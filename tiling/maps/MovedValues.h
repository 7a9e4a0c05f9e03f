// Follows the values of small integer tensors through any op that only moves
// data.

#ifndef OPFORGE_TILING_MAPS_MOVEDVALUES_H
#define OPFORGE_TILING_MAPS_MOVEDVALUES_H

#include "opforge/registry/OpContext.h"

namespace opforge {

/// Sets the `values` or `ratios` of `outputs`, which `inferShapes` gave, by
/// running the op's strided map or view on its inputs' values. So no move needs
/// a rule for them.
void moveValues(const OpContext &op, std::span<TensorDesc> outputs);

} // namespace opforge

#endif // OPFORGE_TILING_MAPS_MOVEDVALUES_H
