// Floats that exporters compute from sizes, such as `int(floor(height * 0.5))`.
// They are followed only where rounding cannot change the integer that comes
// out.
//
// A ratio is exact, near or rough. It is exact if its denominator is a power of
// two. Otherwise it is near: within 2^-22 of the quotient, and equal to one
// that is an integer. A rough one, whose denominator is a negative constant, is
// only within 2^-21. No step makes a ratio of a rough one but a cast, so errors
// cannot add up.

#ifndef OPFORGE_INFERSHAPE_VALUES_RATIOS_H
#define OPFORGE_INFERSHAPE_VALUES_RATIOS_H

#include "opforge/registry/element/Program.h"

#include <span>

namespace opforge {

constexpr Ratio kUnknownRatio{Dim::unknown(), 1};

/// Unknown unless it is a simple fraction, or the f32 nearest to one.
Ratio toRatio(const Scalar &number);

/// Whether a tensor is small enough, and of a type, to carry `ratios`.
bool carriesRatios(const TensorDesc &tensor);

/// An element of any small tensor. Its numerator may be unknown.
Ratio ratioAt(const TensorDesc &tensor, int64_t index);

/// A primitive that reads or gives floats, for a result of `dtype`.
Ratio applyToRatios(Primitive primitive, std::span<const Ratio> operands,
                    DType dtype);

/// The floor of the f32 product, or unknown. It assumes what that takes.
Dim floorOfProduct(Dim size, const Ratio &scale);

/// The numerators over one denominator, if all are exact. It assumes what that
/// takes.
std::optional<std::vector<Dim>> assumeExact(std::span<const Ratio> ratios);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_VALUES_RATIOS_H
