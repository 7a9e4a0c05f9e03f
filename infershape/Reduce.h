// A reduction's axes, shared by its shape and tiling rules.

#ifndef OPFORGE_INFERSHAPE_REDUCE_H
#define OPFORGE_INFERSHAPE_REDUCE_H

#include "opforge/registry/OpContext.h"

namespace opforge {

/// The reduced axes of `x`, ascending. Requires its rank and the value of
/// `axes`.
Result<std::vector<size_t>> readReduceAxes(const OpContext &op);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_REDUCE_H
