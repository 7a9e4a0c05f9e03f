// The parts of f32's exponential, which its users combine as their ranges need.
// Included once for each Highway target.

#if defined(OPFORGE_KERNELS_SIMD_EXPONENTIAL_INL_H) ==                         \
    defined(HWY_TARGET_TOGGLE)
#ifdef OPFORGE_KERNELS_SIMD_EXPONENTIAL_INL_H
#undef OPFORGE_KERNELS_SIMD_EXPONENTIAL_INL_H
#else
#define OPFORGE_KERNELS_SIMD_EXPONENTIAL_INL_H
#endif

#include "opforge/kernels/simd/Widening-inl.h"

#include <array>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {

/// Estrin's scheme. Horner's would be one long chain of dependent instructions,
/// which the CPU can overlap with too few others.
template <typename V, size_t kCount>
HWY_INLINE V estrin(V x, const std::array<V, kCount> &terms) {
  if constexpr (kCount == 1) {
    return terms[0];
  } else {
    std::array<V, (kCount + 1) / 2> pairs;
    pairs.back() = terms.back();
    HWY_UNROLL(8)
    for (size_t index = 0; index < kCount / 2; ++index)
      pairs[index] = hn::MulAdd(terms[2 * index + 1], x, terms[2 * index]);
    return estrin(hn::Mul(x, x), pairs);
  }
}

/// Coefficients go from the constant up. That is added last, so that it is
/// rounded once.
template <typename V>
HWY_INLINE V polynomial(V x, hn::TFromV<V> lowest, auto... higher) {
  return hn::MulAdd(estrin(x, std::array{like(x, higher)...}), x,
                    like(x, lowest));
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
    constexpr float kHigh = 0x1.62ep-1F; // NOLINT(*-use-std-numbers)
    constexpr auto kLow = static_cast<float>(std::numbers::ln2 - kHigh);
    return {rounded, hn::NegMulAdd(n, like(x, kLow),
                                   hn::NegMulAdd(n, like(x, kHigh), x))};
  }

  /// (e^rest - 1 - rest) / rest^2: a minimax fit, which puts e^rest - 1 within
  /// a relative 1.4e-8.
  HWY_INLINE V curvature() const {
    return estrin(
        rest, std::array{like(rest, 0.49999997F), like(rest, 0.166665465F),
                         like(rest, 0.0416674353F), like(rest, 0.00836625881F),
                         like(rest, 0.00138706458F)});
  }
  HWY_INLINE V expOfRest() const {
    return hn::MulAdd(curvature(), hn::Mul(rest, rest),
                      hn::Add(rest, like(rest, 1)));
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

#endif // OPFORGE_KERNELS_SIMD_EXPONENTIAL_INL_H
