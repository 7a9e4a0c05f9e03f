// The functions of vectors whose results are exact, or rounded once. Included
// once for each Highway target.

#if defined(OPFORGE_KERNELS_ELEMENTWISE_ARITHMETIC_INL_H) ==                   \
    defined(HWY_TARGET_TOGGLE)
#ifdef OPFORGE_KERNELS_ELEMENTWISE_ARITHMETIC_INL_H
#undef OPFORGE_KERNELS_ELEMENTWISE_ARITHMETIC_INL_H
#else
#define OPFORGE_KERNELS_ELEMENTWISE_ARITHMETIC_INL_H
#endif

#include "opforge/kernels/elementwise/VectorLoop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE::elements {

struct Add {
  static HWY_INLINE auto apply(auto a, auto b) { return hn::Add(a, b); }
};
struct Sub {
  static HWY_INLINE auto apply(auto a, auto b) { return hn::Sub(a, b); }
};
struct Mul {
  static HWY_INLINE auto apply(auto a, auto b) { return hn::Mul(a, b); }
};
struct Div {
  static HWY_INLINE auto apply(auto a, auto b) { return hn::Div(a, b); }
};
struct Sqrt {
  static HWY_INLINE auto apply(auto x) { return hn::Sqrt(x); }
};

// Without SSE4, Highway rounds through integers, and loses the sign of a zero.
struct Floor {
  static HWY_INLINE auto apply(auto x) { return hn::CopySign(hn::Floor(x), x); }
};
struct Ceil {
  static HWY_INLINE auto apply(auto x) { return hn::CopySign(hn::Ceil(x), x); }
};
struct Round {
  static HWY_INLINE auto apply(auto x) { return hn::CopySign(hn::Round(x), x); }
};
struct FloorDiv {
  static HWY_INLINE auto apply(auto a, auto b) {
    return Floor::apply(hn::Div(a, b));
  }
};

/// As IEEE 754's maximum and minimum: a NaN wins, and -0 is less than +0.
template <bool kIsMaximum>
struct Extremum {
  template <typename V>
  static HWY_INLINE V apply(V a, V b) {
    V result = kIsMaximum ? hn::Max(a, b) : hn::Min(a, b);
    if constexpr (kHasFloats<V>) {
      result = hn::IfThenElse(
          hn::Eq(a, b), kIsMaximum ? hn::And(a, b) : hn::Or(a, b), result);
      result = hn::IfThenElse(hn::Or(hn::IsNaN(a), hn::IsNaN(b)), hn::Add(a, b),
                              result);
    }
    return result;
  }
};

struct Relu {
  template <typename V>
  static HWY_INLINE V apply(V x) {
    if constexpr (kHasFloats<V>)
      return hn::IfThenZeroElse(hn::Le(x, like(x, 0)), x);
    else
      return hn::Max(x, like(x, 0));
  }
};

struct PRelu {
  static HWY_INLINE auto apply(auto x, auto slope) {
    return hn::IfThenElse(hn::Lt(x, like(x, 0)), hn::Mul(x, slope), x);
  }
};
struct Clip {
  static HWY_INLINE auto apply(auto x, auto least, auto most) {
    return atMost(atLeast(x, least), most);
  }
};
struct HardSigmoid {
  static HWY_INLINE auto apply(auto x, auto alpha, auto beta) {
    return Clip::apply(hn::Add(hn::Mul(x, alpha), beta), like(x, 0),
                       like(x, 1));
  }
};
struct HardSwish {
  static HWY_INLINE auto apply(auto x) {
    return hn::Mul(x, HardSigmoid::apply(x, like(x, 1.0 / 6), like(x, 0.5)));
  }
};

struct Rescale {
  static HWY_INLINE auto apply(auto x, auto mean, auto factor, auto offset) {
    return hn::MulAdd(hn::Sub(x, mean), factor, offset);
  }

  template <typename T, typename L = LanesOf<T>, typename Wide = L::Accumulator>
  static StripLoop loop() {
    return VectorLoop<Rescale, L, L, Wide, Wide, Wide>::describe();
  }
};

struct DoubleProduct {
  static HWY_INLINE auto apply(auto x, auto first, auto second) {
    return hn::Mul(hn::Mul(x, first), second);
  }

  template <typename T, typename L = LanesOf<T>, typename Wide = L::Accumulator>
  static StripLoop loop() {
    return VectorLoop<DoubleProduct, L, L, Wide, Wide>::describe();
  }
};

struct ProductSum {
  static HWY_INLINE auto apply(auto a, auto b, auto c) {
    return hn::Add(hn::Mul(a, b), c);
  }
};

struct Quantize {
  static HWY_INLINE auto apply(auto x, auto scale, auto zero) {
    return hn::Add(hn::Round(hn::Div(x, scale)), zero);
  }

  template <typename T, typename F = LanesOf<float>>
  static StripLoop loop() {
    return VectorLoop<Quantize, ByteLanesOf<T>, F, F, F>::describe();
  }
};

struct Dequantize {
  static HWY_INLINE auto apply(auto x, auto zero, auto scale) {
    return hn::Mul(hn::Sub(x, zero), scale);
  }

  template <typename T, typename F = LanesOf<float>>
  static StripLoop loop() {
    return VectorLoop<Dequantize, F, ByteLanesOf<T>, F, F>::describe();
  }
};

struct Abs {
  static HWY_INLINE auto apply(auto x) { return hn::Abs(x); }
};

struct Neg {
  template <typename V>
  static HWY_INLINE V apply(V x) {
    if constexpr (kHasFloats<V>)
      return hn::Neg(x);
    else
      return hn::Sub(like(x, 0), x);
  }
};

struct Sign {
  template <typename V>
  static HWY_INLINE V apply(V x) {
    if constexpr (kHasFloats<V>)
      return hn::IfThenElse(hn::Gt(hn::Abs(x), like(x, 0)),
                            hn::CopySign(like(x, 1), x), x);
    else if constexpr (std::is_signed_v<hn::TFromV<V>>)
      return hn::Max(hn::Min(x, like(x, 1)), like(x, -1));
    else
      return hn::Min(x, like(x, 1));
  }
};

struct Same {
  static HWY_INLINE auto apply(auto x) { return x; }
};
/// The lanes of a type that is narrower than f32.
template <typename T>
using NarrowLanes =
    std::conditional_t<std::is_integral_v<T>, ByteLanesOf<T>, LanesOf<T>>;
struct Widen {
  template <typename T>
  static StripLoop loop() {
    return VectorLoop<Same, LanesOf<float>, NarrowLanes<T>>::describe();
  }
};
struct Narrow {
  template <typename T>
  static StripLoop loop() {
    return VectorLoop<Same, NarrowLanes<T>, LanesOf<float>>::describe();
  }
};

} // namespace opforge::HWY_NAMESPACE::elements
HWY_AFTER_NAMESPACE();

#endif // OPFORGE_KERNELS_ELEMENTWISE_ARITHMETIC_INL_H
