// How a strip loop is chosen by its element type.

#ifndef OPFORGE_KERNELS_ELEMENTWISE_LOOPTYPES_H
#define OPFORGE_KERNELS_ELEMENTWISE_LOOPTYPES_H

#include "opforge/kernels/elementwise/StripLoop.h"
#include "opforge/registry/support/Integral.h"

namespace opforge {

// The element types that C++ has none for.
enum class F16Bits : uint16_t {};
enum class BF16Bits : uint16_t {};
enum class F8E4M3FNBits : uint8_t {};
enum class F8E5M2Bits : uint8_t {};
struct ComplexParts {
  float real;
  float imaginary;

  bool operator==(const ComplexParts &) const = default;
};

/// Whether elements of `dtype` can be computed as `T`. An unsigned `T` stands
/// for any integer of its width, and a byte for i1 too.
template <typename T>
bool computesAs(DType dtype) {
  if constexpr (std::is_integral_v<T>) {
    return storageBits(dtype) == 8 * sizeof(T) &&
           (std::is_signed_v<T> ? kindOf(dtype) == DTypeKind::Signed
                                : isIntegral(dtype));
  }
  return (std::is_same_v<T, float> && dtype == DType::F32) ||
         (std::is_same_v<T, double> && dtype == DType::F64) ||
         (std::is_same_v<T, F16Bits> && dtype == DType::F16) ||
         (std::is_same_v<T, BF16Bits> && dtype == DType::BF16) ||
         (std::is_same_v<T, F8E4M3FNBits> && dtype == DType::F8E4M3FN) ||
         (std::is_same_v<T, F8E5M2Bits> && dtype == DType::F8E5M2) ||
         (std::is_same_v<T, ComplexParts> && dtype == DType::ComplexF32);
}

template <typename... T>
struct Types {
  template <typename... More>
  using And = Types<T..., More...>;

  /// `Family::loop<T>()` for the first `T` that serves `dtype`.
  template <typename Family>
  static StripLoop find(DType dtype) {
    StripLoop found;
    auto consider = [&](bool serves, StripLoop (*make)()) {
      if (serves && !found)
        found = make();
    };
    (consider(computesAs<T>(dtype), Family::template loop<T>), ...);
    return found;
  }
};

using FloatTypes = Types<float, double>;
using HalfTypes = Types<F16Bits, BF16Bits>;
using SignedTypes = Types<int8_t, int16_t, int32_t, int64_t>;
/// For operators to which the sign of an integer makes no difference.
using WrappingTypes = Types<uint8_t, uint16_t, uint32_t, uint64_t>;
using SignlessTypes = WrappingTypes::And<float, double>;
using IntegerTypes = SignedTypes::And<uint8_t, uint16_t, uint32_t, uint64_t>;
using RealTypes = IntegerTypes::And<float, double>;

// The loops that go element by element.
StripLoop findScalarLoop(Primitive primitive, DType dtype);
StripLoop findScalarLoop(Routine routine, DType dtype);
StripLoop findScalarCastLoop(DType from, DType to);
StripLoop findFp8WideningLoop(DType from);
StripLoop findFp8NarrowingLoop(DType to);

} // namespace opforge

#endif // OPFORGE_KERNELS_ELEMENTWISE_LOOPTYPES_H
