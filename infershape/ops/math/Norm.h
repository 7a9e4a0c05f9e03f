// What the normalizations' rules and their lowerings share.

#ifndef OPFORGE_INFERSHAPE_OPS_MATH_NORM_H
#define OPFORGE_INFERSHAPE_OPS_MATH_NORM_H

#include "opforge/registry/OpContext.h"

namespace opforge {

/// The first of the axes that LayerNormV3 or RmsNorm covers, counted from the
/// front. Requires the ranks of 'x' and 'gamma'.
Result<size_t> readFirstNormAxis(const OpContext &op);

/// `epsilon`, which GroupNorm calls `eps`.
double readEpsilon(const OpContext &op);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_MATH_NORM_H
