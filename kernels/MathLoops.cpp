// The vector loops of f32's transcendental functions.
//
// Highway's own hold only on part of the range, and not for NaN. Other lanes
// are clamped, patched, or handed to libm, each without regard to its
// neighbours, so that tiling cannot change a bit.

#include "opforge/kernels/LoopTable.h"
#include "opforge/kernels/SimdTargets.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "opforge/kernels/MathLoops.cpp"
#include <hwy/foreach_target.h>

#include "opforge/kernels/VectorLoop-inl.h"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {
namespace {

using D = WideTag<LanesOf<float>>;
using V = hn::Vec<D>;
using Lanes = std::array<float, kLanes<LanesOf<float>>>;

HWY_INLINE V all(float value) { return hn::Set(D(), value); }

/// The smaller of the two, or `limit` for a NaN.
HWY_INLINE V atMost(V x, float limit) {
  return hn::IfThenElse(hn::Lt(x, all(limit)), x, all(limit));
}

HWY_INLINE V keepNaN(V x, V result) {
  return hn::IfThenElse(hn::IsNaN(x), x, result);
}

/// Coefficients go from the constant up.
HWY_INLINE V polynomial(V x, float lowest, auto... higher) {
  if constexpr (sizeof...(higher) == 0)
    return all(lowest);
  else
    return hn::MulAdd(polynomial(x, higher...), x, all(lowest));
}

HWY_INLINE Lanes lanesOf(V x) {
  Lanes lanes;
  hn::StoreU(x, D(), lanes.data());
  return lanes;
}

HWY_NOINLINE V eachLane(float (*function)(float), V x) {
  Lanes lanes = lanesOf(x);
  std::ranges::transform(lanes, lanes.begin(), function);
  return hn::LoadU(D(), lanes.data());
}

struct Exp {
  static HWY_INLINE V apply(V x) {
    // Results beyond these are infinity and zero.
    return keepNaN(x, hn::Exp(D(), hn::Max(atMost(x, 89), all(-104))));
  }
};

struct Log {
  static HWY_INLINE V apply(V x) {
    auto isOrdinary = hn::And(hn::Gt(x, all(0)), hn::Lt(x, all(INFINITY)));
    V special = hn::IfThenElse(hn::Lt(x, all(0)), all(NAN), x);
    special = hn::IfThenElse(hn::Eq(x, all(0)), all(-INFINITY), special);
    return hn::IfThenElse(isOrdinary,
                          hn::Log(D(), hn::IfThenElse(isOrdinary, x, all(1))),
                          special);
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
                          eachLane(kIsSine ? sinf : cosf, x));
  }
};

struct Tanh {
  static HWY_INLINE V apply(V x) {
    return keepNaN(x,
                   hn::CopySignToAbs(hn::Tanh(D(), atMost(hn::Abs(x), 10)), x));
  }
};

struct Sigmoid {
  static HWY_INLINE V apply(V x) {
    // This cannot overflow, and keeps the precision of small results.
    V decay = hn::Exp(D(), hn::Neg(atMost(hn::Abs(x), 104)));
    return keepNaN(x, hn::Div(hn::IfThenElse(hn::Lt(x, all(0)), decay, all(1)),
                              hn::Add(all(1), decay)));
  }
};

struct Erf {
  static HWY_INLINE V apply(V x) {
    // Minimax fits, each within 2e-9 of erf: of erf(a) / a - 1 below 1, and of
    // log(erfc(a)) up to 4, where erf rounds to 1.
    V a = atMost(hn::Abs(x), 4);
    V excess = polynomial(hn::Mul(a, a), 0.128379166F, -0.37612626F,
                          0.112836003F, -0.0268544424F, 0.00518953195F,
                          -0.000802080671F, 7.88898687e-05F);
    V logRest = polynomial(hn::Sub(a, all(1)), -1.84960556F, -2.6389668F,
                           -0.84311837F, -0.0415005386F, 0.00989057776F,
                           -0.00182588818F, 0.000185490062F);
    V result = hn::IfThenElse(hn::Lt(a, all(1)), hn::MulAdd(a, excess, a),
                              hn::Sub(all(1), hn::Exp(D(), logRest)));
    return keepNaN(x, hn::CopySignToAbs(result, x));
  }
};

struct Rsqrt {
  static HWY_INLINE auto apply(auto x) {
    return hn::Div(like(x, 1), hn::Sqrt(x));
  }
};

HWY_NOINLINE V powEachLane(V x, V y) {
  Lanes lanes = lanesOf(x);
  std::ranges::transform(lanes, lanesOf(y), lanes.begin(), powf);
  return hn::LoadU(D(), lanes.data());
}

struct Pow {
  static HWY_INLINE V apply(V x, V y) {
    // Networks mostly square, for a variance, and cube, for GELU.
    auto isCube = hn::Eq(y, all(3));
    auto isProduct = hn::Or(hn::Eq(y, all(2)), isCube);
    V product = hn::Mul(hn::Mul(x, x), hn::IfThenElse(isCube, x, all(1)));
    if (hn::AllTrue(D(), isProduct))
      return product;
    return hn::IfThenElse(isProduct, product, powEachLane(x, y));
  }
};

using F32Types = Types<float>;

constexpr auto kLoops = std::to_array<LoopEntry>({
    {"Exp", F32Types::find<Unary<Exp>>},
    {"Log", F32Types::find<Unary<Log>>},
    {"Sin", F32Types::find<Unary<Sinusoid<true>>>},
    {"Cos", F32Types::find<Unary<Sinusoid<false>>>},
    {"Tanh", F32Types::find<Unary<Tanh>>},
    {"Sigmoid", F32Types::find<Unary<Sigmoid>>},
    {"Erf", F32Types::find<Unary<Erf>>},
    {"Rsqrt", FloatTypes::find<Unary<Rsqrt>>},
    {"Pow", F32Types::find<Binary<Pow>>},
});

StripLoop mathLoop(std::string_view op, DType dtype) {
  return findInTable(kLoops, op, dtype);
}

} // namespace
} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opforge {

HWY_EXPORT(mathLoop);

StripLoop findMathLoop(std::string_view op, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(mathLoop)(op, dtype);
}

} // namespace opforge
#endif
