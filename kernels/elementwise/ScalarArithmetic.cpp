// The loops that go element by element: integer division, powers and bits,
// complex numbers, fp8, and what only libm computes.

#include "opforge/kernels/elementwise/ScalarLoop.h"

#include "opforge/registry/Scalar.h"

#include <bit>
#include <cmath>
#include <concepts>
#include <functional>
#include <numbers>

namespace opforge {
namespace {

template <std::integral T>
T wrappingProduct(T a, T b) {
  return static_cast<T>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

/// Dividing the smallest integer by -1 would trap.
template <std::integral T>
bool isMinusOne(T value) {
  return std::cmp_equal(value, -1);
}

struct Add {
  static ComplexParts apply(ComplexParts a, ComplexParts b) {
    return {a.real + b.real, a.imaginary + b.imaginary};
  }
};
struct Sub {
  static ComplexParts apply(ComplexParts a, ComplexParts b) {
    return {a.real - b.real, a.imaginary - b.imaginary};
  }
};
struct Neg {
  static ComplexParts apply(ComplexParts x) { return {-x.real, -x.imaginary}; }
};
struct Equal {
  static bool apply(ComplexParts a, ComplexParts b) { return a == b; }
};
struct NotEqual {
  static bool apply(ComplexParts a, ComplexParts b) { return a != b; }
};

struct Mul {
  template <std::integral T>
  static T apply(T a, T b) {
    return wrappingProduct(a, b);
  }
  static ComplexParts apply(ComplexParts a, ComplexParts b) {
    return {a.real * b.real - a.imaginary * b.imaginary,
            a.imaginary * b.real + a.real * b.imaginary};
  }
};

struct Division {
  template <std::integral T>
  static bool isDefined(T /*a*/, T b) {
    return b != 0;
  }
};

struct Div : Division {
  template <std::integral T>
  static T apply(T a, T b) {
    return isMinusOne(b) ? wrappingProduct(a, b) : static_cast<T>(a / b);
  }
  /// In f64, where no product overflows or underflows.
  static ComplexParts apply(ComplexParts a, ComplexParts b) {
    double real = b.real;
    double imaginary = b.imaginary;
    double norm = real * real + imaginary * imaginary;
    return {
        static_cast<float>((a.real * real + a.imaginary * imaginary) / norm),
        static_cast<float>((a.imaginary * real - a.real * imaginary) / norm)};
  }
};

struct Mod : Division {
  template <typename T>
  static T apply(T a, T b) {
    if constexpr (std::is_floating_point_v<T>)
      return std::fmod(a, b);
    else
      return isMinusOne(b) ? T{0} : static_cast<T>(a % b);
  }
};

/// Whether the truncated quotient that left this remainder was rounded up.
template <typename T>
bool wasRoundedUp(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0);
}

struct FloorDiv : Division {
  template <std::integral T>
  static T apply(T a, T b) {
    return static_cast<T>(Div::apply(a, b) - wasRoundedUp(Mod::apply(a, b), b));
  }
};

struct FloorMod : Division {
  template <typename T>
  static T apply(T a, T b) {
    T remainder = Mod::apply(a, b);
    if (wasRoundedUp(remainder, b))
      remainder = static_cast<T>(remainder + b);
    if constexpr (std::is_floating_point_v<T>)
      return std::copysign(remainder, b);
    return remainder;
  }
};

struct Pow {
  template <std::integral T>
  static bool isDefined(T base, T exponent) {
    return base != 0 || std::cmp_greater_equal(exponent, 0);
  }

  template <std::integral T>
  static T apply(T base, T exponent) {
    if (std::cmp_less(exponent, 0) && base != 1 && !isMinusOne(base))
      return 0;
    T result = 1;
    for (auto bits = static_cast<std::make_unsigned_t<T>>(exponent); bits != 0;
         bits >>= 1) {
      if (bits & 1)
        result = wrappingProduct(result, base);
      base = wrappingProduct(base, base);
    }
    return result;
  }
  static double apply(double base, double exponent) {
    return std::pow(base, exponent);
  }
};

template <bool kLeft>
struct ShiftBits {
  template <std::unsigned_integral T>
  static T apply(T x, T places) {
    if (places >= 8 * sizeof(T))
      return 0;
    return static_cast<T>(kLeft ? uint64_t{x} << places : x >> places);
  }
};

template <double (*kFunction)(double)>
struct Call {
  static double apply(double x) { return kFunction(x); }
};

/// Unlike the formula, erfc keeps the tail's precision. -infinity gives 0.
double geluOfDouble(double x) {
  double share = std::erfc(-x / std::numbers::sqrt2) / 2;
  return share == 0 ? 0 : x * share;
}

template <DType kType>
struct WidenFp8 {
  static float apply(auto bits) {
    static const std::array<float, 256> kValues = [] {
      std::array<float, 256> values;
      for (size_t code = 0; code < values.size(); ++code)
        values[code] = static_cast<float>(toDouble(decodeScalar(code, kType)));
      return values;
    }();
    return kValues[static_cast<uint8_t>(bits)];
  }
};

/// To nearest even. `kTooLarge` is the code after that of the largest number.
template <int kMantissaBits, uint32_t kTooLarge, uint32_t kNaN>
struct NarrowToFp8 {
  template <typename T>
  static StripLoop loop() {
    return ScalarLoop<NarrowToFp8, float>::describe();
  }

  static uint8_t apply(float x) {
    constexpr uint32_t kBias = (1 << (6 - kMantissaBits)) - 1;
    constexpr int kDropped = 23 - kMantissaBits;
    // The last place of this number is the smallest subnormal, so adding to it
    // rounds.
    constexpr uint32_t kRounder = (127 + kDropped + 1 - kBias) << 23;
    auto bits = std::bit_cast<uint32_t>(std::abs(x));
    uint32_t rounded =
        (bits + (bits >> kDropped & 1) + (1 << (kDropped - 1)) - 1) >> kDropped;
    uint32_t code =
        std::min(rounded - ((127 - kBias) << kMantissaBits), kTooLarge);
    if (bits < (128 - kBias) << 23)
      code = std::bit_cast<uint32_t>(std::abs(x) +
                                     std::bit_cast<float>(kRounder)) -
             kRounder;
    return static_cast<uint8_t>((std::isnan(x) ? kNaN : code) |
                                (std::signbit(x) ? 0x80 : 0));
  }
};

using ComplexTypes = Types<ComplexParts>;
using F64Types = Types<double>;

} // namespace

StripLoop findScalarLoop(Primitive primitive, DType dtype) {
  switch (primitive) {
  case Primitive::Add:
    return ComplexTypes::find<ScalarBinary<Add>>(dtype);
  case Primitive::Sub:
    return ComplexTypes::find<ScalarBinary<Sub>>(dtype);
  case Primitive::Neg:
    return ComplexTypes::find<ScalarUnary<Neg>>(dtype);
  case Primitive::Equal:
    return ComplexTypes::find<ScalarBinary<Equal>>(dtype);
  case Primitive::NotEqual:
    return ComplexTypes::find<ScalarBinary<NotEqual>>(dtype);
  case Primitive::Mul:
    return ComplexTypes::And<uint8_t, uint64_t>::find<ScalarBinary<Mul>>(dtype);
  case Primitive::Div:
    return IntegerTypes::And<ComplexParts>::find<ScalarBinary<Div>>(dtype);
  case Primitive::Mod:
    return RealTypes::find<ScalarBinary<Mod>>(dtype);
  case Primitive::FloorDiv:
    return IntegerTypes::find<ScalarBinary<FloorDiv>>(dtype);
  case Primitive::FloorMod:
    return RealTypes::find<ScalarBinary<FloorMod>>(dtype);
  case Primitive::Pow:
    return IntegerTypes::And<double>::find<ScalarBinary<Pow>>(dtype);
  case Primitive::ShiftLeft:
    return WrappingTypes::find<ScalarBinary<ShiftBits<true>>>(dtype);
  case Primitive::ShiftRight:
    return WrappingTypes::find<ScalarBinary<ShiftBits<false>>>(dtype);
  case Primitive::Exp:
    return F64Types::find<ScalarUnary<Call<std::exp>>>(dtype);
  case Primitive::Log:
    return F64Types::find<ScalarUnary<Call<std::log>>>(dtype);
  case Primitive::Sin:
    return F64Types::find<ScalarUnary<Call<std::sin>>>(dtype);
  case Primitive::Cos:
    return F64Types::find<ScalarUnary<Call<std::cos>>>(dtype);
  case Primitive::Tanh:
    return F64Types::find<ScalarUnary<Call<std::tanh>>>(dtype);
  case Primitive::Erf:
    return F64Types::find<ScalarUnary<Call<std::erf>>>(dtype);
  default:
    return {};
  }
}

StripLoop findScalarLoop(Routine routine, DType dtype) {
  return routine == Routine::Gelu
             ? F64Types::find<ScalarUnary<Call<geluOfDouble>>>(dtype)
             : StripLoop();
}

StripLoop findFp8WideningLoop(DType from) {
  return from == DType::F8E5M2
             ? Types<F8E5M2Bits>::find<ScalarUnary<WidenFp8<DType::F8E5M2>>>(
                   from)
             : Types<F8E4M3FNBits>::find<
                   ScalarUnary<WidenFp8<DType::F8E4M3FN>>>(from);
}

StripLoop findFp8NarrowingLoop(DType to) {
  return to == DType::F8E5M2
             ? Types<F8E5M2Bits>::find<NarrowToFp8<2, 0x7C, 0x7E>>(to)
             : Types<F8E4M3FNBits>::find<NarrowToFp8<3, 0x7F, 0x7F>>(to);
}

} // namespace opforge
