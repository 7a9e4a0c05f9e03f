// What the normalizations over the last axes share.

#ifndef OPFORGE_INFERSHAPE_OPS_MATH_NORM_H
#define OPFORGE_INFERSHAPE_OPS_MATH_NORM_H

#include "opforge/infershape/Infer.h"

namespace opforge {

/// The first of the axes that the op covers, counted from the front. Requires
/// the ranks of 'x' and 'gamma'.
Result<size_t> readFirstNormAxis(const OpContext &op);

/// The shape rule: `y` is as `x`, and each other output has a statistic for
/// each row.
Status inferOverLastAxes(InferContext &ctx);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_MATH_NORM_H
