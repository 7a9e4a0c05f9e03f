// What each reduction does to vector lanes. Included once for each Highway
// target.

#if defined(OPFORGE_KERNELS_REDUCE_REDUCERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPFORGE_KERNELS_REDUCE_REDUCERS_INL_H
#undef OPFORGE_KERNELS_REDUCE_REDUCERS_INL_H
#else
#define OPFORGE_KERNELS_REDUCE_REDUCERS_INL_H
#endif

#include "opforge/kernels/simd/Widening-inl.h"

#include <bit>
#include <limits>

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE::folds {

/// The lanes of a complex number, which are one integer for both parts.
template <typename L>
constexpr bool kIsComplex = std::is_same_v<L, ComplexLanes>;

template <typename V>
HWY_INLINE auto partsOf(V complex) {
  return hn::BitCast(hn::Repartition<float, hn::DFromV<V>>(), complex);
}

/// A reduction over the lanes `L` derives from this, and adds `kIdentity` and
/// `combine`.
struct Fold {
  /// Applied to each term, and again to each result.
  template <typename V>
  static HWY_INLINE V flipped(V value, uint64_t /*flip*/) {
    return value;
  }
  /// Applied to each term alone.
  template <typename V>
  static HWY_INLINE V term(V value) {
    return value;
  }
  template <typename V>
  static HWY_INLINE V finish(V total, int64_t /*terms*/) {
    return total;
  }
};

template <typename L>
struct Sum : Fold {
  static constexpr L::Wide kIdentity = 0;

  template <typename V>
  static HWY_INLINE V combine(V a, V b) {
    if constexpr (kIsComplex<L>)
      return hn::BitCast(hn::DFromV<V>(), hn::Add(partsOf(a), partsOf(b)));
    else
      return hn::Add(a, b);
  }
};

template <typename L>
struct SumOfSquares : Sum<L> {
  template <typename V>
  static HWY_INLINE V term(V value) {
    return hn::Mul(value, value);
  }
};

template <typename L>
struct Mean : Sum<L> {
  template <typename V>
  static HWY_INLINE V finish(V total, int64_t terms) {
    hn::DFromV<V> d;
    if constexpr (kIsComplex<L>)
      return hn::BitCast(
          d, Mean<PlainLanes<float>>::finish(partsOf(total), terms));
    else
      return hn::Div(total, hn::Set(d, static_cast<L::Wide>(terms)));
  }
};

template <typename L>
struct Product : Fold {
  static constexpr L::Wide kIdentity =
      kIsComplex<L> ? std::bit_cast<uint32_t>(1.0F) : 1;

  template <typename V>
  static HWY_INLINE V combine(V a, V b) {
    hn::DFromV<V> d;
    if constexpr (kIsComplex<L>) {
      auto straight = hn::Mul(
          partsOf(a), partsOf(hn::Or(hn::ShiftLeft<32>(b),
                                     hn::And(b, hn::Set(d, 0xFFFFFFFF)))));
      auto crossed =
          hn::Mul(partsOf(hn::Or(hn::ShiftLeft<32>(a), hn::ShiftRight<32>(a))),
                  partsOf(hn::Or(hn::ShiftRight<32>(b),
                                 hn::AndNot(hn::Set(d, 0xFFFFFFFF), b))));
      return hn::BitCast(d, hn::OddEven(hn::Add(straight, crossed),
                                        hn::Sub(straight, crossed)));
    } else if constexpr (sizeof(typename L::Wide) > 1) {
      return hn::Mul(a, b);
    } else if constexpr (hn::MaxLanes(d) == 1) {
      return hn::Set(d, static_cast<uint8_t>(hn::GetLane(a) * hn::GetLane(b)));
    } else {
      // No instruction multiplies bytes, so odd and even ones take turns.
      hn::Repartition<uint16_t, decltype(d)> pairs;
      auto left = hn::BitCast(pairs, a);
      auto right = hn::BitCast(pairs, b);
      auto low = hn::Set(pairs, 0xFF);
      return hn::BitCast(
          d, hn::Or(hn::And(hn::Mul(left, right), low),
                    hn::Mul(hn::ShiftRight<8>(left), hn::AndNot(low, right))));
    }
  }
};

template <typename L>
struct Minimum : Fold {
  using Wide = L::Wide;
  using Limits = std::numeric_limits<Wide>;
  static constexpr Wide kIdentity =
      Limits::has_infinity ? Limits::infinity() : Limits::max();

  template <typename V>
  static HWY_INLINE V flipped(V value, uint64_t flip) {
    hn::RebindToUnsigned<hn::DFromV<V>> bits;
    auto mask = hn::Set(bits, static_cast<hwy::MakeUnsigned<Wide>>(flip));
    return hn::Xor(value, hn::BitCast(hn::DFromV<V>(), mask));
  }

  template <typename V>
  static HWY_INLINE V combine(V a, V b) {
    // The two choices differ only for a NaN or for zeros of both signs, and
    // their union is then a NaN or -0.
    if constexpr (Limits::has_infinity)
      return hn::Or(lessOrSecond(a, b), lessOrSecond(b, a));
    else
      return hn::Min(a, b);
  }

private:
  template <typename V>
  static HWY_INLINE V lessOrSecond(V a, V b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
    return hn::Min(a, b);
#else
    return hn::IfThenElse(hn::Lt(a, b), a, b);
#endif
  }
};

} // namespace opforge::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#endif // OPFORGE_KERNELS_REDUCE_REDUCERS_INL_H
