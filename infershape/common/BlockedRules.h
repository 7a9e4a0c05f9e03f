// What the format rules of the built-in operators share.

#ifndef OPFORGE_INFERSHAPE_COMMON_BLOCKEDRULES_H
#define OPFORGE_INFERSHAPE_COMMON_BLOCKEDRULES_H

#include "opforge/infershape/FormatRule.h"

namespace opforge {

/// Requires a blocked input's origin to be in `origin`, as the op reads it.
Status requireOrigin(const FormatContext &ctx, size_t input, Format origin);

/// For an input that NumPy broadcasting stretches to the blocked output 0: its
/// shape on the axes of that output's storage. Lanes cannot be stretched, so on
/// a blocked axis it must be as large as the output, or else plain and 1.
Result<Shape> broadcastInStorage(FormatContext &ctx, size_t input);

/// `shape` as a type has it. What a rule proves of this, the verifier can too.
inline Shape withoutSymbols(const Shape &shape) {
  return Shape::fromSizes(shape.toSizes());
}

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_COMMON_BLOCKEDRULES_H
