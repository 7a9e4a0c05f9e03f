// Floats that exporters compute from sizes, such as `int(floor(height * 0.5))`.
// They are followed only where rounding cannot change the integer that comes
// out.

#ifndef OPFORGE_INFERSHAPE_VALUES_RATIOS_H
#define OPFORGE_INFERSHAPE_VALUES_RATIOS_H

#include "opforge/registry/element/Program.h"

#include <span>

namespace opforge {

constexpr Ratio kUnknownRatio{Dim::unknown(), 1};

/// Unknown unless it is a simple fraction.
Ratio toRatio(const Scalar &number);

/// Whether a tensor is small enough, and of a type, to carry `ratios`.
bool carriesRatios(const TensorDesc &tensor);

/// An element of any small tensor. Its numerator may be unknown.
Ratio ratioAt(const TensorDesc &tensor, int64_t index);

/// A primitive that reads or gives floats, for a result of `dtype`.
Ratio applyToRatios(Primitive primitive, std::span<const Ratio> operands,
                    DType dtype);

/// The numerators over one denominator, if all are exact. It assumes what that
/// takes.
std::optional<std::vector<Dim>> assumeExact(std::span<const Ratio> ratios);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_VALUES_RATIOS_H
