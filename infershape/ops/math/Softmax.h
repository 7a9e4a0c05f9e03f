// Which axes a softmax covers, shared by its rules and its lowering.

#ifndef OPFORGE_INFERSHAPE_OPS_MATH_SOFTMAX_H
#define OPFORGE_INFERSHAPE_OPS_MATH_SOFTMAX_H

#include "opforge/registry/OpContext.h"

namespace opforge {

/// `axes`, counted from the front: at least one, ascending and adjacent.
/// Requires the rank of 'x'.
Result<std::vector<size_t>> readSoftmaxAxes(const OpContext &op);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_MATH_SOFTMAX_H
