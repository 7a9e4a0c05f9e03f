// How each arithmetic type is widened, added and rounded in vector lanes.
// Included once for each Highway target.
//
// Highway 1.0.3's own conversions are not used, except for F16C: it truncates
// to bf16, and its portable f16 code is wrong for infinities and does not round
// to nearest.

#if defined(OPFORGE_KERNELS_SIMD_WIDENING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPFORGE_KERNELS_SIMD_WIDENING_INL_H
#undef OPFORGE_KERNELS_SIMD_WIDENING_INL_H
#else
#define OPFORGE_KERNELS_SIMD_WIDENING_INL_H
#endif

#include "opforge/kernels/move/Bytes-inl.h"
#include "opforge/registry/DType.h"

#include <algorithm>
#include <array>

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {

/// A type that is computed as it is stored. Signed integers use the unsigned
/// lanes, which wrap.
template <typename T>
struct PlainLanes {
  using Stored = T;
  using Wide = T;
  /// The lanes that hold partial sums.
  using Accumulator = PlainLanes;

  template <typename V>
  static HWY_INLINE V widen(V stored) {
    return stored;
  }
  template <typename V>
  static HWY_INLINE V narrow(V wide) {
    return wide;
  }
  template <typename V>
  static HWY_INLINE V add(V a, V b) {
    return hn::Add(a, b);
  }
};

struct BoolLanes : PlainLanes<uint8_t> {
  using Accumulator = BoolLanes;

  template <typename V>
  static HWY_INLINE V add(V a, V b) {
    return hn::Or(a, b);
  }
};

/// One lane holds both parts.
struct ComplexLanes : PlainLanes<uint64_t> {
  using Accumulator = ComplexLanes;

  template <typename V>
  static HWY_INLINE V add(V a, V b) {
    hn::Repartition<float, hn::DFromV<V>> parts;
    return hn::BitCast(hn::DFromV<V>(),
                       hn::Add(hn::BitCast(parts, a), hn::BitCast(parts, b)));
  }
};

/// The 16-bit floats, which compute in f32.
struct HalfLanes : PlainLanes<float> {
  using Stored = uint16_t;

protected:
  template <typename V>
  using Bits = hn::Rebind<int32_t, hn::DFromV<V>>;
  template <typename V>
  using Floats = hn::Rebind<float, hn::DFromV<V>>;
  template <typename V>
  using Halves = hn::Rebind<uint16_t, hn::DFromV<V>>;

  /// Drops the low `kBits` bits of a number that is not negative, to nearest
  /// even.
  template <int kBits, typename V>
  static HWY_INLINE V roundOff(V bits) {
    hn::DFromV<V> d;
    V isOdd = hn::And(hn::ShiftRight<kBits>(bits), hn::Set(d, 1));
    return hn::ShiftRight<kBits>(
        hn::Add(hn::Add(bits, isOdd), hn::Set(d, (1 << (kBits - 1)) - 1)));
  }
};

struct BF16Lanes : HalfLanes {
  template <typename V>
  static HWY_INLINE auto widen(V stored) {
    return hn::BitCast(Floats<V>(),
                       hn::ShiftLeft<16>(hn::PromoteTo(Bits<V>(), stored)));
  }

  template <typename V>
  static HWY_INLINE auto narrow(V wide) {
    hn::Rebind<uint32_t, hn::DFromV<V>> d;
    auto bits = hn::BitCast(d, wide);
    // Rounding a NaN's payload could make it an infinity or a zero.
    auto quieted = hn::Or(hn::ShiftRight<16>(bits), hn::Set(d, 0x40));
    auto result = hn::IfThenElse(hn::RebindMask(d, hn::IsNaN(wide)), quieted,
                                 roundOff<16>(bits));
    return hn::DemoteTo(Halves<V>(), hn::BitCast(Bits<V>(), result));
  }
};

struct F16Lanes : HalfLanes {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  template <typename V>
  using Native = hn::Rebind<hwy::float16_t, hn::DFromV<V>>;

  template <typename V>
  static HWY_INLINE auto widen(V stored) {
    return hn::PromoteTo(Floats<V>(), hn::BitCast(Native<V>(), stored));
  }

  template <typename V>
  static HWY_INLINE auto narrow(V wide) {
    return hn::BitCast(Halves<V>(), hn::DemoteTo(Native<V>(), wide));
  }
#else
  static constexpr int32_t kInfinity = 0x7F800000;
  /// The f32 bits of f16's smallest normal, and of the first power of two that
  /// it lacks.
  static constexpr int32_t kSmallestNormal = (127 - 14) << 23;
  static constexpr int32_t kTooLarge = (127 + 16) << 23;
  static constexpr int32_t kBiasChange = (127 - 15) << 23;

  template <typename V>
  static HWY_INLINE auto widen(V stored) {
    Bits<V> d;
    Floats<V> floats;
    auto bits = hn::PromoteTo(d, stored);
    auto magnitude = hn::And(bits, hn::Set(d, 0x7FFF));
    auto normal =
        hn::Add(hn::ShiftLeft<13>(magnitude), hn::Set(d, kBiasChange));
    auto subnormal = hn::BitCast(d, hn::Mul(hn::ConvertTo(floats, magnitude),
                                            hn::Set(floats, 0x1p-24F)));
    auto result =
        hn::IfThenElse(hn::Lt(magnitude, hn::Set(d, 0x400)), subnormal, normal);
    result =
        hn::Or(result, hn::IfThenElseZero(hn::Gt(magnitude, hn::Set(d, 0x7BFF)),
                                          hn::Set(d, kInfinity)));
    return hn::BitCast(
        floats, hn::Or(result, hn::ShiftLeft<16>(hn::Xor(bits, magnitude))));
  }

  template <typename V>
  static HWY_INLINE auto narrow(V wide) {
    Bits<V> d;
    auto magnitude = hn::BitCast(d, hn::Abs(wide));
    // Clamping makes everything too large round to infinity.
    auto normal = roundOff<13>(hn::Sub(
        hn::Min(magnitude, hn::Set(d, kTooLarge)), hn::Set(d, kBiasChange)));
    // Beside 0.5, f32's last place is 2^-24, so the addition itself rounds to a
    // subnormal f16.
    V half = hn::Set(Floats<V>(), 0.5F);
    auto subnormal = hn::Sub(hn::BitCast(d, hn::Add(hn::Abs(wide), half)),
                             hn::BitCast(d, half));
    auto notANumber =
        hn::Or(hn::And(hn::ShiftRight<13>(magnitude), hn::Set(d, 0x3FF)),
               hn::Set(d, 0x7E00));
    auto result = hn::IfThenElse(hn::Lt(magnitude, hn::Set(d, kSmallestNormal)),
                                 subnormal, normal);
    result = hn::IfThenElse(hn::Gt(magnitude, hn::Set(d, kInfinity)),
                            notANumber, result);
    auto sign =
        hn::And(hn::ShiftRight<16>(hn::BitCast(d, wide)), hn::Set(d, 0x8000));
    return hn::DemoteTo(Halves<V>(), hn::Or(result, sign));
  }
#endif
};

/// How many elements of `L` a vector holds once they are widened.
template <typename L>
constexpr int64_t kLanes = kVectorBytes / sizeof(typename L::Wide);

template <typename L, int64_t kCount = kLanes<L>>
using WideTag = hn::FixedTag<typename L::Wide, kCount>;

template <typename L>
constexpr int64_t kStoredBytes = sizeof(typename L::Stored);

template <typename L, typename V>
HWY_INLINE auto widenBytes(V bytes) {
  return L::widen(
      hn::BitCast(hn::Repartition<typename L::Stored, hn::DFromV<V>>(), bytes));
}

/// Reads `kCount` elements, from element `index` on.
template <typename L, int64_t kCount>
HWY_INLINE auto loadWide(const std::byte *data, int64_t index = 0) {
  return widenBytes<L>(
      loadBytes<kCount * kStoredBytes<L>>(data + index * kStoredBytes<L>));
}

template <typename L, typename V>
HWY_INLINE void storeWide(V wide, std::byte *data, int64_t index = 0) {
  storeBytes(L::narrow(wide), data + index * kStoredBytes<L>);
}

/// Covers [begin, end) with calls of `visit(index,
/// std::integral_constant<int64_t, count>)`: whole vectors, then ever smaller
/// ones.
template <int64_t kCount, typename Visitor>
HWY_INLINE void forEachVector(int64_t begin, int64_t end,
                              const Visitor &visit) {
  for (; begin + kCount <= end; begin += kCount)
    visit(begin, std::integral_constant<int64_t, kCount>());
  if constexpr (kCount > 1) {
    if (begin < end)
      forEachVector<(kCount > 4 ? kCount / 4 : 1)>(begin, end, visit);
  }
}

/// `value` in each lane of a vector like `v`.
template <typename V>
HWY_INLINE V like(V /*v*/, hn::TFromV<V> value) {
  return hn::Set(hn::DFromV<V>(), value);
}

/// `function` of each lane, for what only libm computes.
template <typename V, typename Function>
HWY_NOINLINE V eachLane(V x, Function function) {
  hn::DFromV<V> d;
  std::array<hn::TFromV<V>, hn::MaxLanes(d)> lanes;
  hn::StoreU(x, d, lanes.data());
  std::ranges::transform(lanes, lanes.begin(), function);
  return hn::LoadU(d, lanes.data());
}

/// Returns `make(L())` for the lanes `L` of f16, bf16, f32 or f64.
template <typename Make>
auto withFloatLanesOf(DType dtype, const Make &make) {
  switch (dtype) {
  case DType::F16:
    return make(F16Lanes());
  case DType::BF16:
    return make(BF16Lanes());
  case DType::F64:
    return make(PlainLanes<double>());
  default:
    HWY_DASSERT(dtype == DType::F32);
    return make(PlainLanes<float>());
  }
}

/// The same for any arithmetic type.
template <typename Make>
auto withLanesOf(DType dtype, const Make &make) {
  switch (dtype) {
  case DType::I1:
    return make(BoolLanes());
  case DType::I8:
  case DType::UI8:
    return make(PlainLanes<uint8_t>());
  case DType::I16:
  case DType::UI16:
    return make(PlainLanes<uint16_t>());
  case DType::I32:
  case DType::UI32:
    return make(PlainLanes<uint32_t>());
  case DType::I64:
  case DType::UI64:
    return make(PlainLanes<uint64_t>());
  case DType::ComplexF32:
    return make(ComplexLanes());
  default:
    return withFloatLanesOf(dtype, make);
  }
}

} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // OPFORGE_KERNELS_SIMD_WIDENING_INL_H
