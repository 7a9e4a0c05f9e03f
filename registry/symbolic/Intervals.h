// Interval arithmetic. An end that leaves 64 bits becomes open.

#ifndef OPFORGE_REGISTRY_SYMBOLIC_INTERVALS_H
#define OPFORGE_REGISTRY_SYMBOLIC_INTERVALS_H

#include "opforge/registry/Dim.h"

#include <algorithm>

namespace opforge {

/// Holds any sum, product or quotient of two 64-bit values.
using Wide = __int128;

constexpr Wide floorQuotient(Wide a, Wide b) {
  bool roundedUp = a % b != 0 && (a < 0) != (b < 0);
  return a / b - (roundedUp ? 1 : 0);
}

constexpr Wide ceilQuotient(Wide a, Wide b) { return -floorQuotient(-a, b); }

inline Interval intersect(Interval a, Interval b) {
  return {std::max(a.min, b.min), std::min(a.max, b.max)};
}
inline Interval hull(Interval a, Interval b) {
  return {std::min(a.min, b.min), std::max(a.max, b.max)};
}
inline Interval exactly(int64_t value) { return {value, value}; }

Interval operator+(Interval a, Interval b);
Interval operator-(Interval a, int64_t b);
Interval operator*(Interval a, Interval b);
Interval floorDiv(Interval a, Interval b);
/// The integers that `factor` takes into `range`.
Interval unscale(Interval range, int64_t factor);

/// "1..32", "0.." or "..".
std::string toString(Interval range);

} // namespace opforge

#endif // OPFORGE_REGISTRY_SYMBOLIC_INTERVALS_H
