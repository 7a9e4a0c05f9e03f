// The transcendental functions of f32 vectors. Included once for each Highway
// target.
//
// A vector formula holds only on part of the range. Other lanes are clamped,
// patched, or handed to libm, each without regard to its neighbours, so that
// tiling cannot change a bit.

#if defined(OPFORGE_KERNELS_ELEMENTWISE_MATH_INL_H) ==                         \
    defined(HWY_TARGET_TOGGLE)
#ifdef OPFORGE_KERNELS_ELEMENTWISE_MATH_INL_H
#undef OPFORGE_KERNELS_ELEMENTWISE_MATH_INL_H
#else
#define OPFORGE_KERNELS_ELEMENTWISE_MATH_INL_H
#endif

#include "opforge/infershape/ops/math/Activation.h"
#include "opforge/kernels/elementwise/VectorLoop-inl.h"
#include "opforge/kernels/simd/Exponential-inl.h"

#include <hwy/contrib/math/math-inl.h>

#include <cfloat>
#include <cmath>

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE::elements {

using D = WideTag<LanesOf<float>>;
using V = hn::Vec<D>;
using Lanes = std::array<float, kLanes<LanesOf<float>>>;
using Parts = ExpParts<V>;

HWY_INLINE V all(float value) { return hn::Set(D(), value); }

HWY_INLINE V clamp(V x, float magnitude) {
  return atMost(atLeast(x, all(-magnitude)), all(magnitude));
}

HWY_INLINE Lanes lanesOf(V x) {
  Lanes lanes;
  hn::StoreU(x, D(), lanes.data());
  return lanes;
}

/// Exponentials beyond this magnitude are infinity and zero.
constexpr float kExpLimit = 105;

HWY_INLINE auto hasNormalExp(V x) {
  return hn::Le(hn::Abs(x), all(kNormalExpLimit));
}

struct Exp {
  static HWY_INLINE V apply(V x) {
    if (HWY_LIKELY(hn::AllTrue(D(), hasNormalExp(x))))
      return Parts::of(x).exp();
    return Parts::of(clamp(x, kExpLimit)).expOfAnySize();
  }
};

/// A normal, positive number as 2^exponent * mantissa, with the mantissa
/// nearest to 1.
struct LogParts {
  explicit HWY_INLINE LogParts(V x) {
    constexpr int32_t kSqrtHalfBits = 0x3F3504F3;
    hn::RebindToSigned<D> integers;
    auto bits = hn::BitCast(integers, x);
    auto shift =
        hn::ShiftRight<23>(hn::Sub(bits, hn::Set(integers, kSqrtHalfBits)));
    exponent = hn::ConvertTo(D(), shift);
    mantissa = hn::BitCast(D(), hn::Sub(bits, hn::ShiftLeft<23>(shift)));
  }

  HWY_INLINE V log() const {
    // A minimax fit of (log(1 + f) - f) / f^2, which puts the logarithm within
    // a relative 4e-8.
    V f = hn::Sub(mantissa, all(1));
    V curvature = estrin(f, std::array{all(-0.5F), all(0.333339095F),
                                       all(-0.250013381F), all(0.199630633F),
                                       all(-0.165775836F), all(0.149147689F),
                                       all(-0.142674923F), all(0.0870043784F)});
    return hn::MulAdd(exponent, all(std::numbers::ln2_v<float>),
                      hn::MulAdd(curvature, hn::Mul(f, f), f));
  }

  V exponent;
  V mantissa;
};

struct Log {
  static HWY_INLINE V apply(V x) {
    if (HWY_LIKELY(hn::AllTrue(D(), isNormal(x))))
      return LogParts(x).log();
    return ofAnything(x);
  }

private:
  static HWY_INLINE hn::Mask<D> isNormal(V x) {
    return hn::And(hn::Ge(x, all(FLT_MIN)), hn::Le(x, all(FLT_MAX)));
  }

  static HWY_INLINE V ofAnything(V x) {
    auto isSubnormal = hn::Lt(x, all(FLT_MIN));
    V scaled = hn::IfThenElse(isSubnormal, hn::Mul(x, all(0x1p24F)), x);
    LogParts parts(scaled);
    parts.exponent =
        hn::Sub(parts.exponent, hn::IfThenElseZero(isSubnormal, all(24)));
    V special = hn::IfThenElse(hn::Lt(x, all(0)), all(NAN), x);
    special = hn::IfThenElse(hn::Eq(x, all(0)), all(-INFINITY), special);
    return hn::IfThenElse(isNormal(scaled), parts.log(), special);
  }
};

template <bool kIsSine>
struct Sinusoid {
  static HWY_INLINE V apply(V x) {
    auto isReducible = hn::Le(hn::Abs(x), all(39000));
    V small = hn::IfThenElseZero(isReducible, x);
    // Highway's sine loses the sign of a zero.
    V result = kIsSine
                   ? hn::IfThenElse(hn::Eq(x, all(0)), x, hn::Sin(D(), small))
                   : hn::Cos(D(), small);
    if (hn::AllTrue(D(), isReducible))
      return result;
    return hn::IfThenElse(isReducible, result,
                          eachLane(x, kIsSine ? sinf : cosf));
  }
};

struct Tanh {
  static HWY_INLINE V apply(V x) {
    V a = atMost(hn::Abs(x), all(10));
    V growth = Parts::of<false>(hn::Add(a, a)).expMinusOne();
    return hn::CopySignToAbs(hn::Div(growth, hn::Add(growth, all(2))), x);
  }
};

struct Sigmoid {
  static HWY_INLINE V of(V decay) {
    return hn::Div(all(1), hn::Add(all(1), decay));
  }

  static HWY_INLINE V apply(V x) {
    if (HWY_LIKELY(hn::AllTrue(D(), hasNormalExp(x))))
      return of(Parts::of(hn::Neg(x)).exp());
    // That far below zero, the sigmoid is the exponential.
    return hn::IfThenElse(
        hn::Lt(x, all(-kNormalExpLimit)),
        Parts::of(clamp(x, kExpLimit)).expOfAnySize(),
        of(Parts::of(hn::Neg(clamp(x, kNormalExpLimit))).exp()));
  }
};

/// 1 - e^log(erfc), which `expMinusOne` keeps precise near 0 too.
struct Erf {
  static HWY_INLINE V apply(V x) {
    // A minimax fit of log(erfc(a)) / a + 1, which puts erf within a relative
    // 5e-9, up to where it rounds to 1.
    V a = atMost(hn::Abs(x), all(4));
    V excess = polynomial(a, -0.128379166F, -0.636619568F, -0.102776304F,
                          0.0191478208F, 0.000169511753F, -0.00167568738F,
                          0.000637370802F, -0.000118863609F, 9.38822177e-06F);
    return hn::CopySign(
        Parts::of<false>(hn::MulSub(a, excess, a)).expMinusOne(), x);
  }
};

/// max(x, 0) - |x| * P(Z > |x|), which has no cancellation on either side.
struct Gelu {
  static HWY_INLINE V apply(V x) {
    // A minimax fit of the tail's logarithm, which puts the tail within 3e-8.
    // Beyond the fit, the tail is below 1e-9.
    V a = hn::Abs(x);
    // NOLINTNEXTLINE(*-use-std-numbers): they are fitted.
    V logTail = polynomial(a, -0.693147123F, -0.797888339F, -0.318270862F,
                           -0.036483869F, 0.00505183078F, -0.000225925585F,
                           -7.06914652e-05F, 1.43428679e-05F, -8.47850799e-07F);
    V loss = hn::Mul(a, Parts::of<false>(logTail).exp());
    return hn::Sub(atLeast(x, all(0)),
                   hn::IfThenElseZero(hn::Lt(a, all(6)), loss));
  }
};

struct GeluTanh {
  static HWY_INLINE V apply(V x) {
    // Beyond this, the sigmoid is 1 or below 1e-37.
    constexpr float kLimit = 10;
    V near = atMost(x, all(kLimit));
    V power = hn::Mul(near, polynomial(hn::Mul(near, near), -kGeluTanhScale,
                                       -kGeluTanhScale * kGeluTanhCubic));
    return hn::IfThenZeroElse(
        hn::Lt(x, all(-kLimit)),
        hn::Div(x, hn::Add(all(1), Parts::of<false>(power).exp())));
  }
};

struct Mish {
  static HWY_INLINE V apply(V x) {
    V growth = Exp::apply(atMost(x, all(kMishLimit)));
    V n = hn::Mul(growth, hn::Add(growth, all(2)));
    return hn::Mul(x, hn::Div(n, hn::Add(n, all(2))));
  }
};

struct Silu {
  static HWY_INLINE V apply(V x) { return hn::Mul(x, Sigmoid::apply(x)); }
  static HWY_INLINE V apply(V x, V factor) { return hn::Mul(apply(x), factor); }
};

struct Rsqrt {
  static HWY_INLINE auto apply(auto x) {
    return hn::Div(like(x, 1), hn::Sqrt(x));
  }
};

/// y * log(2^exponent * mantissa), ready for the exponential. It takes f64,
/// since the product's error is multiplied by up to 100.
template <typename Half>
HWY_INLINE ExpParts<Half> splitPower(Half exponent, Half mantissa, Half y) {
  hn::DFromV<Half> floats;
  hn::Rebind<double, decltype(floats)> d;
  auto m = hn::PromoteTo(d, mantissa);
  auto s = hn::Div(hn::Sub(m, like(m, 1)), hn::Add(m, like(m, 1)));
  // log(m) = 2 * atanh(s), by its series.
  auto series = polynomial(hn::Mul(s, s), 2.0, 2.0 / 3, 2.0 / 5, 2.0 / 7,
                           2.0 / 9, 2.0 / 11);
  auto ln2 = like(m, std::numbers::ln2);
  auto power =
      hn::Mul(hn::PromoteTo(d, y),
              hn::MulAdd(s, series, hn::Mul(hn::PromoteTo(d, exponent), ln2)));
  power = atMost(atLeast(power, like(m, -kExpLimit)), like(m, kExpLimit));
  auto rounder = like(m, 0x1.8p52);
  auto n = hn::Sub(hn::MulAdd(power, like(m, std::numbers::log2e), rounder),
                   rounder);
  return {hn::Add(hn::DemoteTo(floats, n), like(y, kExponentRounder)),
          hn::DemoteTo(floats, hn::NegMulAdd(n, ln2, power))};
}

/// For a normal, positive x and a finite y.
HWY_INLINE V ordinaryPower(V x, V y) {
  auto [exponent, mantissa] = LogParts(x);
  hn::Half<D> half;
  auto low = splitPower(hn::LowerHalf(half, exponent),
                        hn::LowerHalf(half, mantissa), hn::LowerHalf(half, y));
  auto high = splitPower(hn::UpperHalf(half, exponent),
                         hn::UpperHalf(half, mantissa), hn::UpperHalf(half, y));
  return Parts{hn::Combine(D(), high.rounded, low.rounded),
               hn::Combine(D(), high.rest, low.rest)}
      .expOfAnySize();
}

inline HWY_NOINLINE V powEachLane(V x, V y) {
  Lanes lanes = lanesOf(x);
  std::ranges::transform(lanes, lanesOf(y), lanes.begin(), powf);
  return hn::LoadU(D(), lanes.data());
}

/// Networks mostly square, for a variance, cube, for GELU, and take roots.
struct Pow {
  static HWY_INLINE V apply(V x, V y) {
    if (hn::AllTrue(D(), isProduct(y)))
      return product(x, y);
    if (hn::AllTrue(D(), isRoot(y)))
      return root(x);
    return anyPower(x, y);
  }

private:
  static HWY_INLINE hn::Mask<D> isProduct(V y) {
    return hn::Or(hn::Eq(y, all(2)), hn::Eq(y, all(3)));
  }
  static HWY_INLINE V product(V x, V y) {
    return hn::Mul(hn::Mul(x, x), hn::IfThenElse(hn::Eq(y, all(3)), x, all(1)));
  }

  static HWY_INLINE hn::Mask<D> isRoot(V y) { return hn::Eq(y, all(0.5F)); }
  /// Unlike sqrt, C's pow takes -0 and -infinity as positive.
  static HWY_INLINE V root(V x) {
    return hn::IfThenElse(hn::Eq(x, all(-INFINITY)), all(INFINITY),
                          hn::Abs(hn::Sqrt(x)));
  }

  static HWY_NOINLINE V anyPower(V x, V y) {
    // A negative base needs a whole exponent. From 2^24 on, all are even.
    V a = hn::Abs(x);
    auto isSmall = hn::Lt(hn::Abs(y), all(0x1p24F));
    auto whole =
        hn::ConvertTo(hn::RebindToSigned<D>(), hn::IfThenElseZero(isSmall, y));
    auto isReal = hn::Or(hn::Eq(x, a), hn::Eq(hn::ConvertTo(D(), whole), y));
    auto isOrdinary =
        hn::And(hn::And(isSmall, isReal),
                hn::And(hn::Ge(a, all(FLT_MIN)), hn::Le(a, all(FLT_MAX))));
    V sign = hn::And(x, hn::BitCast(D(), hn::ShiftLeft<31>(whole)));
    V result = hn::Or(sign, ordinaryPower(hn::IfThenElse(isOrdinary, a, all(1)),
                                          hn::IfThenElseZero(isOrdinary, y)));
    if (!hn::AllTrue(D(), isOrdinary))
      result = hn::IfThenElse(isOrdinary, result, powEachLane(x, y));
    if (!hn::AllFalse(D(), isRoot(y)))
      result = hn::IfThenElse(isRoot(y), root(x), result);
    return hn::IfThenElse(isProduct(y), product(x, y), result);
  }
};

} // namespace opforge::HWY_NAMESPACE::elements
HWY_AFTER_NAMESPACE();

#endif // OPFORGE_KERNELS_ELEMENTWISE_MATH_INL_H
