// Conversions between the types that C++ has. The compiler vectorizes them.

#include "opforge/kernels/elementwise/ScalarLoop.h"

#include <bit>
#include <cmath>
#include <concepts>
#include <limits>

namespace opforge {
namespace {

auto realPart(auto x) { return x; }
float realPart(ComplexParts x) { return x.real; }

/// Truncates and saturates. NaN gives 0.
template <std::integral To, std::floating_point From>
To toInteger(From x) {
  using Limits = std::numeric_limits<To>;
  // Unlike the largest integer, the power of two after it is exact.
  constexpr From kTooLarge =
      2 * static_cast<From>(To{1} << (Limits::digits - 1));
  From inRange = std::isnan(x) || x >= kTooLarge
                     ? 0
                     : std::max(x, static_cast<From>(Limits::min()));
  return x >= kTooLarge ? Limits::max() : static_cast<To>(inRange);
}

template <typename To>
struct Convert {
  template <typename From>
  static To apply(From x) {
    if constexpr (std::is_same_v<To, bool>)
      return x != From{};
    else if constexpr (std::is_same_v<To, ComplexParts>)
      return {static_cast<float>(realPart(x)), 0};
    else if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>)
      return toInteger<To>(realPart(x));
    else
      return static_cast<To>(realPart(x));
  }
};

struct RoundToOdd {
  static float apply(double x) {
    auto nearest = static_cast<float>(x);
    uint32_t towardsZero = std::bit_cast<uint32_t>(nearest) -
                           (std::abs(nearest) > std::abs(x) ? 1 : 0);
    return std::bit_cast<float>(towardsZero |
                                (nearest < x || nearest > x ? 1 : 0));
  }

  template <std::integral T>
  static float apply(T x) {
    // What f64 cannot hold is first rounded to odd at bit 11.
    if constexpr (sizeof(T) == 8) {
      if (std::abs(static_cast<double>(x)) >= 0x1p53)
        x = (x | ((x & 0x7FF) + 0x7FF)) & ~T{0x7FF};
    }
    return apply(static_cast<double>(x));
  }
};

/// The loops from each type that is looked up to `To`.
template <typename To>
using From = ScalarUnary<Convert<To>>;

/// The loops from `Source` to each type that is looked up.
template <typename Source>
struct To {
  template <typename T>
  static StripLoop loop() {
    return ScalarLoop<Convert<T>, Source>::describe();
  }
};

/// An integer wraps alike into either sign.
template <typename Source>
StripLoop findFromInteger(DType to) {
  return SignlessTypes::And<ComplexParts>::find<To<Source>>(to);
}

template <typename... Source>
StripLoop findFromAnyInteger(Types<Source...>, DType from, DType to) {
  StripLoop found;
  ((found = !found && computesAs<Source>(from) ? findFromInteger<Source>(to)
                                               : found),
   ...);
  return found;
}

} // namespace

StripLoop findScalarCastLoop(DType from, DType to) {
  using AllTypes = RealTypes::And<ComplexParts>;
  if (to == DType::I1)
    return SignlessTypes::And<ComplexParts>::find<From<bool>>(from);
  switch (from) {
  case DType::F32:
    return AllTypes::find<To<float>>(to);
  case DType::F64:
    return AllTypes::find<To<double>>(to);
  case DType::ComplexF32:
    return RealTypes::find<To<ComplexParts>>(to);
  default:
    return findFromAnyInteger(IntegerTypes(), from, to);
  }
}

StripLoop findOddRoundingLoop(DType from) {
  StripLoop loop = Types<double, int32_t, int64_t, uint32_t,
                         uint64_t>::find<ScalarUnary<RoundToOdd>>(from);
  // f32 holds the other types exactly.
  return loop ? loop : findCastLoop(from, DType::F32);
}

} // namespace opforge
