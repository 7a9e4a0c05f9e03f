// What a reduction's rules and its lowering share.

#ifndef OPFORGE_INFERSHAPE_OPS_MATH_REDUCE_H
#define OPFORGE_INFERSHAPE_OPS_MATH_REDUCE_H

#include "opforge/registry/Axes.h"
#include "opforge/registry/OpContext.h"

namespace opforge {

/// The reduced axes of `x`, ascending. Requires its rank and the value of
/// `axes`.
Result<std::vector<size_t>> readReduceAxes(const OpContext &op);

/// The bits of the element that changes no result. A mean's is a sum's.
uint64_t identityOf(Reduction reduction, DType dtype);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_MATH_REDUCE_H
