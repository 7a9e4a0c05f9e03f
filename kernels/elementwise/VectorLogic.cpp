// The vector loops that make or read i1: comparisons, logic and selection.

#include "opforge/kernels/elementwise/LoopTable.h"
#include "opforge/kernels/simd/SimdTargets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "opforge/kernels/elementwise/VectorLogic.cpp"
#include <hwy/foreach_target.h>

#include "opforge/kernels/elementwise/VectorLoop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {
namespace {

struct Equal {
  static HWY_INLINE auto test(auto a, auto b) { return hn::Eq(a, b); }
};
/// Highway's Ne is false for a NaN on some targets.
struct NotEqual {
  static HWY_INLINE auto test(auto a, auto b) { return hn::Not(hn::Eq(a, b)); }
};
struct Less {
  static HWY_INLINE auto test(auto a, auto b) { return hn::Lt(a, b); }
};
struct LessEqual {
  template <typename V>
  static HWY_INLINE auto test(V a, V b) {
    if constexpr (kHasFloats<V>)
      return hn::Le(a, b);
    else
      return hn::Not(hn::Lt(b, a));
  }
};
struct IsNan {
  static HWY_INLINE auto test(auto x) { return hn::IsNaN(x); }
};
struct IsInf {
  static HWY_INLINE auto test(auto x) { return hn::IsInf(x); }
};

/// The loops of an `Op` whose `test` gives a mask.
template <typename Op, int kInputs = 2>
struct Predicate {
  template <typename V>
  static HWY_INLINE V apply(V first, auto... more) {
    return hn::VecFromMask(hn::DFromV<V>(), Op::test(first, more...));
  }

  template <typename T, typename L = LanesOf<T>>
  static StripLoop loop() {
    if constexpr (kInputs == 1)
      return VectorLoop<Predicate, MaskLanes<T>, L>::describe();
    else
      return VectorLoop<Predicate, MaskLanes<T>, L, L>::describe();
  }
};

/// The loops of a binary `Family`, with their inputs exchanged.
template <typename Family>
struct Swapped {
  template <typename T>
  static bool run(const Strip &strip) {
    Strip swapped = strip;
    std::swap(swapped.inputs[0], swapped.inputs[1]);
    return Family::template loop<T>().function(swapped);
  }

  template <typename T>
  static StripLoop loop() {
    StripLoop swapped = Family::template loop<T>();
    swapped.function = run<T>;
    return swapped;
  }
};

struct And {
  static HWY_INLINE auto apply(auto a, auto b) { return hn::And(a, b); }
};
struct Or {
  static HWY_INLINE auto apply(auto a, auto b) { return hn::Or(a, b); }
};
struct Xor {
  static HWY_INLINE auto apply(auto a, auto b) { return hn::Xor(a, b); }
};
struct Not {
  static HWY_INLINE auto apply(auto x) { return hn::Xor(x, like(x, 1)); }
};

struct Select {
  static HWY_INLINE auto apply(auto condition, auto then, auto otherwise) {
    return hn::IfThenElse(condition, then, otherwise);
  }

  template <typename T, typename L = LanesOf<T>>
  static StripLoop loop() {
    return VectorLoop<Select, L, MaskLanes<T>, L, L>::describe();
  }
};

using BoolTypes = Types<uint8_t>;

constexpr auto kLoops = std::to_array<LoopEntry>({
    {"Equal", SignlessTypes::find<Predicate<Equal>>},
    {"NotEqual", SignlessTypes::find<Predicate<NotEqual>>},
    {"Less", RealTypes::find<Predicate<Less>>},
    {"LessEqual", RealTypes::find<Predicate<LessEqual>>},
    {"Greater", RealTypes::find<Swapped<Predicate<Less>>>},
    {"GreaterEqual", RealTypes::find<Swapped<Predicate<LessEqual>>>},
    {"IsNan", FloatTypes::find<Predicate<IsNan, 1>>},
    {"IsInf", FloatTypes::find<Predicate<IsInf, 1>>},
    {"LogicalAnd", BoolTypes::find<Binary<And>>},
    {"LogicalOr", BoolTypes::find<Binary<Or>>},
    {"LogicalXor", BoolTypes::find<Binary<Xor>>},
    {"LogicalNot", BoolTypes::find<Unary<Not>>},
    {"SelectV2", WrappingTypes::find<Select>},
});

StripLoop logicLoop(std::string_view op, DType dtype) {
  return findInTable(kLoops, op, dtype);
}

} // namespace
} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opforge {

HWY_EXPORT(logicLoop);

StripLoop findLogicLoop(std::string_view op, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(logicLoop)(op, dtype);
}

} // namespace opforge
#endif
