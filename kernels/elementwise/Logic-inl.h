// The functions of vectors that make or read i1: comparisons, logic and
// selection. Included once for each Highway target.

#if defined(OPFORGE_KERNELS_ELEMENTWISE_LOGIC_INL_H) ==                        \
    defined(HWY_TARGET_TOGGLE)
#ifdef OPFORGE_KERNELS_ELEMENTWISE_LOGIC_INL_H
#undef OPFORGE_KERNELS_ELEMENTWISE_LOGIC_INL_H
#else
#define OPFORGE_KERNELS_ELEMENTWISE_LOGIC_INL_H
#endif

#include "opforge/kernels/elementwise/VectorLoop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE::elements {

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

} // namespace opforge::HWY_NAMESPACE::elements
HWY_AFTER_NAMESPACE();

#endif // OPFORGE_KERNELS_ELEMENTWISE_LOGIC_INL_H
