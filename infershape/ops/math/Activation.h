// The numbers that define activations, shared by their kernels and lowerings.

#ifndef OPFORGE_INFERSHAPE_OPS_MATH_ACTIVATION_H
#define OPFORGE_INFERSHAPE_OPS_MATH_ACTIVATION_H

#include <numbers>

namespace opforge {

/// GELU's tanh form is `x * sigmoid(scale * x * (1 + cubic * x^2))`.
constexpr double kGeluTanhScale =
    2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double kGeluTanhCubic = 0.044715;

/// Beyond this, Mish is x in any type.
constexpr double kMishLimit = 20;

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_MATH_ACTIVATION_H
