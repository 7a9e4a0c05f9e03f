// The parts of f32's exponential, which its users combine as their ranges need.
// Included once for each Highway target.

#if defined(OPFORGE_KERNELS_EXPONENTIAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPFORGE_KERNELS_EXPONENTIAL_INL_H
#undef OPFORGE_KERNELS_EXPONENTIAL_INL_H
#else
#define OPFORGE_KERNELS_EXPONENTIAL_INL_H
#endif

#include "opforge/kernels/Lanes-inl.h"

#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {

/// Coefficients go from the constant up.
template <typename V>
HWY_INLINE V polynomial(V x, hn::TFromV<V> lowest, auto... higher) {
  if constexpr (sizeof...(higher) == 0)
    return like(x, lowest);
  else
    return hn::MulAdd(polynomial(x, higher...), x, like(x, lowest));
}

/// Within this magnitude, an exponential is a normal f32.
constexpr float kNormalExpLimit = 87.3F;
/// Adding this rounds to an integer, and leaves that in the low bits as a
/// biased exponent.
constexpr float kExponentRounder = 0x1.8p23F + 127;

/// 2^n, from `n + kExponentRounder`, for n from -126 to 127.
template <typename V>
HWY_INLINE V powerOfTwo(V rounded) {
  hn::DFromV<V> d;
  return hn::BitCast(d, hn::ShiftLeft<23>(hn::BitCast(
                            hn::RebindToUnsigned<decltype(d)>(), rounded)));
}

/// x as n * log(2) + rest, with the least rest.
template <typename V>
struct ExpParts {
  /// n + kExponentRounder.
  V rounded;
  V rest;

  /// Unless `kIsExact`, the rest is off by up to half a unit in x's last place,
  /// which is no loss where x was rounded itself.
  template <bool kIsExact = true>
  static HWY_INLINE ExpParts of(V x) {
    V rounded = hn::MulAdd(x, like(x, std::numbers::log2e_v<float>),
                           like(x, kExponentRounder));
    V n = hn::Sub(rounded, like(x, kExponentRounder));
    if constexpr (!kIsExact)
      return {rounded,
              hn::NegMulAdd(n, like(x, std::numbers::ln2_v<float>), x)};
    // It has so few bits that its product with n is exact.
    constexpr float kHigh = 0x1.62ep-1F;
    constexpr auto kLow = static_cast<float>(std::numbers::ln2 - kHigh);
    return {rounded, hn::NegMulAdd(n, like(x, kLow),
                                   hn::NegMulAdd(n, like(x, kHigh), x))};
  }

  /// (e^rest - 1 - rest) / rest^2: a minimax fit, which puts e^rest - 1 within
  /// a relative 1.4e-8.
  HWY_INLINE V curvature() const {
    return polynomial(rest, 0.49999997F, 0.166665465F, 0.0416674353F,
                      0.00836625881F, 0.00138706458F);
  }
  HWY_INLINE V expOfRest() const {
    V one = like(rest, 1);
    return hn::MulAdd(hn::MulAdd(curvature(), rest, one), rest, one);
  }

  /// e^x, for |x| <= kNormalExpLimit. NaN gives NaN.
  HWY_INLINE V exp() const { return hn::Mul(expOfRest(), powerOfTwo(rounded)); }
  /// e^x - 1, likewise.
  HWY_INLINE V expMinusOne() const {
    V scale = powerOfTwo(rounded);
    return hn::MulAdd(hn::MulAdd(curvature(), hn::Mul(rest, rest), rest), scale,
                      hn::Sub(scale, like(rest, 1)));
  }
  /// e^x for |x| <= 170, scaled in two steps so that it can overflow, or round
  /// to a subnormal.
  HWY_INLINE V expOfAnySize() const {
    V rounder = like(rest, kExponentRounder);
    V half = hn::MulAdd(hn::Sub(rounded, rounder), like(rest, 0.5F), rounder);
    return hn::Mul(hn::Mul(expOfRest(), powerOfTwo(half)),
                   powerOfTwo(hn::Add(hn::Sub(rounded, half), rounder)));
  }
};

} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // OPFORGE_KERNELS_EXPONENTIAL_INL_H
