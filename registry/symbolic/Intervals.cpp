#include "opforge/registry/symbolic/Intervals.h"

namespace opforge {
namespace {

constexpr Interval kOpen;

/// An end, which is infinite if `sign` is not 0.
struct End {
  Wide value;
  int sign = 0;

  int signum() const {
    return sign != 0
               ? sign
               : static_cast<int>(value > 0) - static_cast<int>(value < 0);
  }
};

End lowerEnd(Interval range) {
  return {range.min, range.min == kOpen.min && range.max != kOpen.min ? -1 : 0};
}
End upperEnd(Interval range) {
  return {range.max, range.max == kOpen.max && range.min != kOpen.max ? 1 : 0};
}

int64_t clamp(End end) {
  if (end.sign != 0)
    return end.sign < 0 ? kOpen.min : kOpen.max;
  return static_cast<int64_t>(
      std::clamp<Wide>(end.value, kOpen.min, kOpen.max));
}

/// Keeps a range that lies wholly outside 64 bits from reading as a constant.
Interval between(int64_t min, int64_t max) {
  return {std::min(min, kOpen.max - 1), std::max(max, kOpen.min + 1)};
}

/// For an operation that is monotonic in each operand.
template <typename Operation>
Interval overCorners(Interval a, Interval b, Operation operation) {
  auto [min, max] = std::minmax({clamp(operation(lowerEnd(a), lowerEnd(b))),
                                 clamp(operation(lowerEnd(a), upperEnd(b))),
                                 clamp(operation(upperEnd(a), lowerEnd(b))),
                                 clamp(operation(upperEnd(a), upperEnd(b)))});
  return between(min, max);
}

End add(End a, End b) { return {a.value + b.value, a.sign | b.sign}; }

} // namespace

Interval operator+(Interval a, Interval b) {
  return between(clamp(add(lowerEnd(a), lowerEnd(b))),
                 clamp(add(upperEnd(a), upperEnd(b))));
}

Interval operator-(Interval a, int64_t b) {
  return between(clamp(add(lowerEnd(a), {-Wide{b}})),
                 clamp(add(upperEnd(a), {-Wide{b}})));
}

Interval operator*(Interval a, Interval b) {
  return overCorners(a, b, [](End x, End y) {
    return End{x.value * y.value,
               x.sign != 0 || y.sign != 0 ? x.signum() * y.signum() : 0};
  });
}

Interval floorDiv(Interval a, Interval b) {
  if (b.min < 0 && b.max > 0)
    return hull(a, a * exactly(-1));
  // Dividing by zero gives no value.
  b = b.max > 0 ? intersect(b, {1})
                : Interval{std::min<int64_t>(b.min, -1),
                           std::min<int64_t>(b.max, -1)};
  return overCorners(a, b, [](End x, End y) {
    return End{floorQuotient(x.value, y.value), x.sign * y.signum()};
  });
}

Interval unscale(Interval range, int64_t factor) {
  End low = factor > 0 ? lowerEnd(range) : upperEnd(range);
  End high = factor > 0 ? upperEnd(range) : lowerEnd(range);
  return between(
      clamp({ceilQuotient(low.value, factor), -std::abs(low.sign)}),
      clamp({floorQuotient(high.value, factor), std::abs(high.sign)}));
}

std::string toString(Interval range) {
  return (range.min == kOpen.min ? "" : std::to_string(range.min)) + ".." +
         (range.max == kOpen.max ? "" : std::to_string(range.max));
}

} // namespace opforge
