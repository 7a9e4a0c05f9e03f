#include "opforge/registry/Dim.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <stdexcept>

namespace opforge {

struct detail::Sum {};
const detail::Sum detail::kUnknownSum;
const detail::Sum detail::kInvalidSum;

namespace {

// Holds any sum, product or quotient of two 64-bit values.
using Wide = __int128;

template <typename Operation>
Dim compute(Dim a, Dim b, Operation operation) {
  if (a.isInvalid() || b.isInvalid())
    return Dim::invalid();
  if (!a.isConstant() || !b.isConstant())
    return Dim::unknown();
  Wide result = operation(Wide{a.value()}, Wide{b.value()});
  if (result < std::numeric_limits<int64_t>::min() ||
      result > std::numeric_limits<int64_t>::max())
    return Dim::invalid();
  return static_cast<int64_t>(result);
}

template <typename Operation>
Dim divide(Dim a, Dim b, Operation operation) {
  return b.is(0) ? Dim::invalid() : compute(a, b, operation);
}

template <typename Comparison>
Condition compare(Dim a, Dim b, Comparison comparison) {
  if (a.isInvalid() || b.isInvalid())
    return false;
  if (!a.isConstant() || !b.isConstant())
    return Condition::unknown();
  return comparison(a.value(), b.value());
}

Wide floorQuotient(Wide a, Wide b) {
  bool roundedUp = a % b != 0 && (a < 0) != (b < 0);
  return a / b - (roundedUp ? 1 : 0);
}

} // namespace

Condition operator!(const Condition &condition) {
  return condition.isProven() || condition.isRefuted()
             ? Condition(condition.isRefuted())
             : condition;
}

Condition operator&&(const Condition &a, const Condition &b) {
  return a.isRefuted() || b.isProven() ? a : b;
}

Condition operator||(const Condition &a, const Condition &b) {
  return a.isProven() || b.isRefuted() ? a : b;
}

void Dim::refuseValue() const {
  throw std::logic_error(
      fmt::format("value() of the dim {}, expected a constant", *this));
}

Dim operator+(Dim a, Dim b) { return compute(a, b, std::plus<>()); }
Dim operator-(Dim a, Dim b) { return compute(a, b, std::minus<>()); }
Dim operator-(Dim a) { return Dim(0) - a; }

Dim operator*(Dim a, Dim b) {
  if ((a.is(0) && !b.isInvalid()) || (b.is(0) && !a.isInvalid()))
    return 0;
  return compute(a, b, std::multiplies<>());
}

Dim floorDiv(Dim a, Dim b) { return divide(a, b, floorQuotient); }

Dim ceilDiv(Dim a, Dim b) {
  return divide(a, b, [](Wide x, Wide y) { return -floorQuotient(-x, y); });
}

Dim mod(Dim a, Dim b) {
  return divide(a, b,
                [](Wide x, Wide y) { return x - floorQuotient(x, y) * y; });
}

Dim min(Dim a, Dim b) {
  return compute(a, b, [](Wide x, Wide y) { return std::min(x, y); });
}

Dim max(Dim a, Dim b) {
  return compute(a, b, [](Wide x, Wide y) { return std::max(x, y); });
}

Dim broadcast(Dim a, Dim b) {
  if (a.is(1))
    return b;
  // A constant other than 1 decides: the other size must equal it or be 1.
  if (b.is(1) || a.isConstant())
    return a;
  return b.isConstant() ? b : Dim::unknown();
}

Condition operator==(Dim a, Dim b) { return compare(a, b, std::equal_to<>()); }
Condition operator!=(Dim a, Dim b) {
  return compare(a, b, std::not_equal_to<>());
}
Condition operator<(Dim a, Dim b) { return compare(a, b, std::less<>()); }
Condition operator<=(Dim a, Dim b) {
  return compare(a, b, std::less_equal<>());
}

std::string toString(Dim dim) {
  if (dim.isConstant())
    return std::to_string(dim.value());
  return dim.isInvalid() ? "an overflow" : "?";
}

} // namespace opforge
