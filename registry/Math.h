// Integer rounding that cannot overflow on the way to a result that fits.

#ifndef OPFORGE_REGISTRY_MATH_H
#define OPFORGE_REGISTRY_MATH_H

#include <cstdint>
#include <functional>
#include <numeric>
#include <span>

namespace opforge {

/// For `value` >= 0 and `divisor` > 0.
constexpr int64_t divideCeil(int64_t value, int64_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr int64_t alignUp(int64_t value, int64_t alignment) {
  return divideCeil(value, alignment) * alignment;
}

/// For sizes that inference has accepted, whose product is known to fit.
constexpr int64_t product(std::span<const int64_t> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1},
                         std::multiplies<>());
}

} // namespace opforge

#endif // OPFORGE_REGISTRY_MATH_H
