// Floats that exporters compute from sizes, such as `int(floor(height * 0.5))`.
// They are followed only where rounding cannot change the integer that comes
// out.

#ifndef OPFORGE_INFERSHAPE_VALUES_RATIOS_H
#define OPFORGE_INFERSHAPE_VALUES_RATIOS_H

#include "opforge/registry/TensorDesc.h"

#include <span>

namespace opforge {

/// Whether a tensor is small enough, and of a type, to carry `ratios`.
bool carriesRatios(const TensorDesc &tensor);

/// An element of any small tensor. Its numerator may be unknown.
Ratio ratioAt(const TensorDesc &tensor, int64_t index);

/// What the elementwise operator `op` makes of one element of each input, for a
/// result of `dtype`.
Ratio computeRatio(std::string_view op, std::span<const Ratio> inputs,
                   DType dtype);

/// The numerators over one denominator, if all are exact. It assumes what that
/// takes.
std::optional<std::vector<Dim>> assumeExact(std::span<const Ratio> ratios);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_VALUES_RATIOS_H
