// The vector loops whose results are exact, or rounded once.

#include "opforge/kernels/elementwise/LoopTable.h"
#include "opforge/kernels/simd/SimdTargets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "opforge/kernels/elementwise/VectorArithmetic.cpp"
#include <hwy/foreach_target.h>

#include "opforge/kernels/elementwise/VectorLoop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {
namespace {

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
struct Square {
  static HWY_INLINE auto apply(auto x) { return hn::Mul(x, x); }
};
struct Reciprocal {
  static HWY_INLINE auto apply(auto x) { return hn::Div(like(x, 1), x); }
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
struct Widen {
  template <typename T>
  static StripLoop loop() {
    return VectorLoop<Same, LanesOf<float>, LanesOf<T>>::describe();
  }
};
struct Narrow {
  template <typename T>
  static StripLoop loop() {
    return VectorLoop<Same, LanesOf<T>, LanesOf<float>>::describe();
  }
};

/// Highway has no product of 8-bit or 64-bit lanes.
using ProductTypes = FloatTypes::And<uint16_t, uint32_t>;
using SignedRealTypes = SignedTypes::And<float, double>;

// The commonest operators convert f16 and bf16 in registers. For the others,
// those are widened in a buffer first.
constexpr auto kLoops = std::to_array<LoopEntry>({
    {"Add", SignlessTypes::find<Binary<Add>>},
    {"Add", HalfTypes::find<Binary<Add>>},
    {"Sub", SignlessTypes::find<Binary<Sub>>},
    {"Sub", HalfTypes::find<Binary<Sub>>},
    {"Mul", ProductTypes::find<Binary<Mul>>},
    {"Mul", HalfTypes::find<Binary<Mul>>},
    {"Div", FloatTypes::find<Binary<Div>>},
    {"FloorDiv", FloatTypes::find<Binary<FloorDiv>>},
    {"Maximum", RealTypes::find<Binary<Extremum<true>>>},
    {"Minimum", RealTypes::find<Binary<Extremum<false>>>},
    {"Abs", SignedRealTypes::find<Unary<Abs>>},
    {"Abs", WrappingTypes::find<Unary<Same>>},
    {"Neg", SignlessTypes::find<Unary<Neg>>},
    {"Sign", RealTypes::find<Unary<Sign>>},
    {"Relu", SignedRealTypes::find<Unary<Relu>>},
    {"Relu", WrappingTypes::find<Unary<Same>>},
    {"PRelu", FloatTypes::find<Binary<PRelu>>},
    {"LeakyRelu", FloatTypes::find<Binary<PRelu>>},
    {"ClipByValue", FloatTypes::find<Ternary<Clip>>},
    {"HardSigmoid", FloatTypes::find<Ternary<HardSigmoid>>},
    {"HardSwish", FloatTypes::find<Unary<HardSwish>>},
    {"Square", ProductTypes::find<Unary<Square>>},
    {"Reciprocal", FloatTypes::find<Unary<Reciprocal>>},
    {"Sqrt", FloatTypes::find<Unary<Sqrt>>},
    {"Floor", FloatTypes::find<Unary<Floor>>},
    {"Ceil", FloatTypes::find<Unary<Ceil>>},
    {"Round", FloatTypes::find<Unary<Round>>},
    {"Widen", HalfTypes::find<Widen>},
    {"Narrow", HalfTypes::find<Narrow>},
});

StripLoop arithmeticLoop(std::string_view op, DType dtype) {
  return findInTable(kLoops, op, dtype);
}

} // namespace
} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opforge {

HWY_EXPORT(arithmeticLoop);

StripLoop findArithmeticLoop(std::string_view op, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(arithmeticLoop)(op, dtype);
}

} // namespace opforge
#endif
