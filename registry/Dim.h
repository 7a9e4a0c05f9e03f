// Sizes with arithmetic, so that one shape rule serves static, symbolic and
// run-time shapes.

#ifndef OPFORGE_REGISTRY_DIM_H
#define OPFORGE_REGISTRY_DIM_H

#include "opforge/registry/Formatting.h"

#include <cstdint>
#include <limits>
#include <string>

namespace opforge {

namespace detail {
struct Access;
struct Junction;
struct Sum;
extern const Sum kUnknownSum;
extern const Sum kInvalidSum;
} // namespace detail

/// Both ends included. An end at the limit of int64_t is open.
struct Interval {
  int64_t min = std::numeric_limits<int64_t>::min();
  int64_t max = std::numeric_limits<int64_t>::max();

  bool operator==(const Interval &) const = default;
};

/// An integer that is constant, an expression over symbols, or unknown: a size,
/// or an element of a small integer tensor. Unknown propagates through
/// arithmetic. A result that overflows 64 bits, or divides by zero, is
/// *invalid*; that sticks, and refutes every comparison.
///
/// An expression belongs to the analysis that made its symbols. It dies with
/// that analysis, and must not meet another's.
class Dim {
public:
  constexpr Dim(int64_t value) : constant(value) {}
  static constexpr Dim unknown() { return {&detail::kUnknownSum, 0}; }
  static constexpr Dim invalid() { return {&detail::kInvalidSum, 0}; }

  constexpr bool isConstant() const { return sum == nullptr; }
  bool isUnknown() const { return sum == &detail::kUnknownSum; }
  bool isInvalid() const { return sum == &detail::kInvalidSum; }
  bool isSymbolic() const { return sum && !isUnknown() && !isInvalid(); }
  /// Whether this is the constant `value`.
  constexpr bool is(int64_t value) const {
    return isConstant() && constant == value;
  }
  /// Whether the two are spelled alike, which two unknowns are.
  constexpr bool isSameAs(Dim other) const {
    return sum == other.sum && constant == other.constant;
  }
  /// Requires `isConstant()`.
  int64_t value() const {
    if (!isConstant())
      refuseValue();
    return constant;
  }
  Interval range() const;

private:
  friend detail::Access;
  constexpr Dim(const detail::Sum *sum, int64_t constant)
      : constant(constant), sum(sum) {}
  [[noreturn]] void refuseValue() const;

  /// Kept apart from the terms, so that adding a constant makes no new node.
  int64_t constant;
  const detail::Sum *sum = nullptr;
};

/// The outcome of comparing dims, which may not be known yet. It does not
/// convert to bool: a rule hands it to `InferContext::require`, or asks what is
/// proven.
class Condition {
public:
  constexpr Condition(bool holds) : kind(holds ? Kind::True : Kind::False) {}
  static constexpr Condition unknown() { return Condition(Kind::Unknown); }

  constexpr bool isProven() const { return kind == Kind::True; }
  constexpr bool isRefuted() const { return kind == Kind::False; }
  /// Whether it is open, and yet can be stated over symbols, at least in part.
  constexpr bool isSymbolic() const { return kind > Kind::Unknown; }

private:
  friend detail::Access;
  enum class Kind : uint8_t {
    False,
    True,
    Unknown,
    Zero,
    NotZero,
    NotNegative,
    Both,
    Either
  };
  constexpr explicit Condition(Kind kind) : kind(kind) {}

  Kind kind;
  Dim operand = 0;
  const detail::Junction *junction = nullptr;
};

Dim operator+(Dim a, Dim b);
Dim operator-(Dim a, Dim b);
Dim operator-(Dim a);
Dim operator*(Dim a, Dim b);
Dim floorDiv(Dim a, Dim b);
Dim ceilDiv(Dim a, Dim b);
/// Takes the sign of `b`, as in Python.
Dim mod(Dim a, Dim b);
Dim min(Dim a, Dim b);
Dim max(Dim a, Dim b);

/// The size that NumPy broadcasting gives to sizes that are equal or 1.
Dim broadcast(Dim a, Dim b);

Condition operator==(Dim a, Dim b);
Condition operator!=(Dim a, Dim b);
Condition operator<(Dim a, Dim b);
Condition operator<=(Dim a, Dim b);
inline Condition operator>(Dim a, Dim b) { return b < a; }
inline Condition operator>=(Dim a, Dim b) { return b <= a; }

Condition operator!(const Condition &condition);
Condition operator&&(const Condition &a, const Condition &b);
Condition operator||(const Condition &a, const Condition &b);

/// `then` where the condition holds, and `otherwise` elsewhere.
Dim select(const Condition &condition, Dim then, Dim otherwise);

/// Python's syntax with `min` and `max`; or "?", or "an overflow".
std::string toString(Dim dim);
std::string toString(const Condition &condition);

} // namespace opforge

template <>
struct fmt::formatter<opforge::Dim> : opforge::ToStringFormatter<opforge::Dim> {
};
template <>
struct fmt::formatter<opforge::Condition>
    : opforge::ToStringFormatter<opforge::Condition> {};

#endif // OPFORGE_REGISTRY_DIM_H
