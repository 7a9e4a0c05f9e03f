// Sizes with arithmetic, so that one shape rule serves static, dynamic and
// run-time shapes.

#ifndef OPFORGE_REGISTRY_DIM_H
#define OPFORGE_REGISTRY_DIM_H

#include "opforge/registry/Formatting.h"

#include <cstdint>
#include <string>

namespace opforge {

/// The outcome of comparing dims, which may not be known yet. It does not
/// convert to bool: a rule hands it to `InferContext::require`, or asks what is
/// proven.
class Condition {
public:
  constexpr Condition(bool holds) : truth(holds ? Truth::True : Truth::False) {}
  static constexpr Condition unknown() { return Condition(Truth::Unknown); }

  constexpr bool isProven() const { return truth == Truth::True; }
  constexpr bool isRefuted() const { return truth == Truth::False; }

  friend Condition operator&&(Condition a, Condition b);
  friend Condition operator||(Condition a, Condition b);

private:
  enum class Truth : uint8_t { False, Unknown, True };
  constexpr explicit Condition(Truth truth) : truth(truth) {}

  Truth truth;
};

/// An integer that is constant or unknown: a size, or an element of a small
/// integer tensor. Unknown propagates through arithmetic. A result that
/// overflows 64 bits, or divides by zero, is *invalid*; that sticks, and
/// refutes every comparison.
class Dim {
public:
  constexpr Dim(int64_t value) : constant(value), kind(Kind::Constant) {}
  static constexpr Dim unknown() { return Dim(Kind::Unknown); }
  static constexpr Dim invalid() { return Dim(Kind::Invalid); }

  constexpr bool isConstant() const { return kind == Kind::Constant; }
  constexpr bool isInvalid() const { return kind == Kind::Invalid; }
  /// Whether this is the constant `value`.
  constexpr bool is(int64_t value) const {
    return isConstant() && constant == value;
  }
  /// Requires `isConstant()`.
  int64_t value() const;

private:
  enum class Kind : uint8_t { Constant, Unknown, Invalid };
  constexpr explicit Dim(Kind kind) : kind(kind) {}

  int64_t constant = 0;
  Kind kind;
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

/// The number, "?" or "an overflow".
std::string toString(Dim dim);

} // namespace opforge

template <>
struct fmt::formatter<opforge::Dim> : opforge::ToStringFormatter<opforge::Dim> {
};

#endif // OPFORGE_REGISTRY_DIM_H
