// Makes a strip loop from a function of vectors. Included once for each Highway
// target.

#if defined(OPFORGE_KERNELS_ELEMENTWISE_VECTORLOOP_INL_H) ==                   \
    defined(HWY_TARGET_TOGGLE)
#ifdef OPFORGE_KERNELS_ELEMENTWISE_VECTORLOOP_INL_H
#undef OPFORGE_KERNELS_ELEMENTWISE_VECTORLOOP_INL_H
#else
#define OPFORGE_KERNELS_ELEMENTWISE_VECTORLOOP_INL_H
#endif

#include "opforge/kernels/elementwise/LoopTypes.h"
#include "opforge/kernels/simd/Floats-inl.h"
#include "opforge/kernels/simd/Widening-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {

static_assert(kVectorBytes <= kMaxStepBytes);

template <typename T>
using LanesOf = std::conditional_t<
    std::is_same_v<T, F16Bits>, F16Lanes,
    std::conditional_t<std::is_same_v<T, BF16Bits>, BF16Lanes, PlainLanes<T>>>;

/// Elements of i1, as masks for lanes of `T`.
template <typename T>
struct MaskLanes {
  using Stored = uint8_t;
  using Wide = hwy::MakeUnsigned<T>;

  template <typename V>
  static HWY_INLINE auto widen(V stored) {
    hn::Rebind<Wide, hn::DFromV<V>> d;
    if constexpr (sizeof(Wide) == 1)
      return hn::Gt(stored, hn::Zero(d));
    else if constexpr (sizeof(Wide) == 8)
      return hn::Ne(
          hn::PromoteTo(
              d, hn::PromoteTo(hn::Rebind<uint32_t, decltype(d)>(), stored)),
          hn::Zero(d));
    else
      return hn::Ne(hn::PromoteTo(d, stored), hn::Zero(d));
  }

  /// Takes the mask as a vector.
  template <typename V>
  static HWY_INLINE auto narrow(V wide) {
    hn::RebindToUnsigned<hn::DFromV<V>> d;
    auto bits = hn::And(hn::BitCast(d, wide), hn::Set(d, 1));
    if constexpr (sizeof(Wide) == 1)
      return bits;
    else
      return hn::TruncateTo(hn::Rebind<uint8_t, decltype(d)>(), bits);
  }
};

/// Integers of one byte, computed in f32. Narrowing truncates and
/// saturates, and a NaN gives 0.
template <typename T>
struct ByteLanesOf {
  using Stored = T;
  using Wide = float;

  template <typename V>
  static HWY_INLINE auto widen(V stored) {
    return hn::ConvertTo(
        hn::Rebind<float, hn::DFromV<V>>(),
        hn::PromoteTo(hn::Rebind<int32_t, hn::DFromV<V>>(), stored));
  }

  template <typename V>
  static HWY_INLINE auto narrow(V wide) {
    using Limits = std::numeric_limits<T>;
    V number = hn::IfThenZeroElse(hn::IsNaN(wide), wide);
    // Adding this to a whole number leaves it in the low bits. That is cheaper
    // than Highway's conversion, which guards against overflow.
    V rounder = like(wide, 0x1.8p23F);
    V shifted = hn::Add(
        hn::Trunc(clampTo(number, Limits::min(), Limits::max())), rounder);
    using D = hn::DFromV<V>;
    return hn::BitCast(
        hn::Rebind<T, D>(),
        hn::TruncateTo(hn::Rebind<uint8_t, D>(),
                       hn::BitCast(hn::Rebind<uint32_t, D>(), shifted)));
  }
};

/// Widens a vector of each `In`, calls `Op::apply` on them, and narrows the
/// result to `Out`.
template <typename Op, typename Out, typename... In>
class VectorLoop {
public:
  static StripLoop describe() {
    return {run, kCount, kStoredBytes<Out>, {kStoredBytes<In>...}};
  }

private:
  static constexpr int64_t kCount = kLanes<Out>;
  /// The targets that few CPUs run are not worth the compile time.
  static constexpr bool kUnrolls =
      (HWY_TARGET & (HWY_SSE4 | HWY_SSSE3 | HWY_EMU128)) == 0;
  static constexpr std::index_sequence_for<In...> kInputs{};

  /// Stores `at(index)` for each vector of one row.
  static HWY_INLINE void storeRow(const Strip &row, const auto &at) {
    int64_t last = row.length - kCount;
    int64_t index = 0;
    HWY_UNROLL(1)
    for (; kUnrolls && index + 2 * kCount <= last; index += 2 * kCount) {
      row.upcoming.fetch(index);
      if constexpr (kVectorBytes == kLineBytes)
        row.upcoming.fetch(index + kCount);
      auto first = at(index);
      auto second = at(index + kCount);
      storeWide<Out>(first, row.out, index);
      storeWide<Out>(second, row.out, index + kCount);
    }
    // The last vector overlaps the one before, instead of there being a tail.
    // It is read before that is written, since the output may be an input.
    auto tail = at(last);
    HWY_UNROLL(1)
    for (; index < last; index += kCount)
      storeWide<Out>(at(index), row.out, index);
    storeWide<Out>(tail, row.out, last);
  }

  template <size_t... kInput>
  static HWY_INLINE void runRow(const Strip &row,
                                std::index_sequence<kInput...>) {
    // So many loads would bound the loop, so those that repeat stay in
    // registers.
    if constexpr (sizeof...(In) == kMaxStripInputs) {
      if (((row.inputs[kInput].step == (kInput == 0 ? 1 : 0)) && ...))
        return storeRow(
            row,
            [&row, ... fixed = loadWide<In, kCount>(row.inputs[kInput].data)](
                int64_t index) __attribute__((always_inline)) HWY_ATTR {
              return Op::apply(
                  (kInput == 0
                       ? loadWide<In, kCount>(row.inputs[kInput].data, index)
                       : fixed)...);
            });
    }
    storeRow(
        row, [&row](int64_t index) __attribute__((always_inline)) HWY_ATTR {
          return Op::apply(loadWide<In, kCount>(
              row.inputs[kInput].data, index * row.inputs[kInput].step)...);
        });
  }

  static bool run(const Strip &strip) {
    Strip row = strip; // A copy, which the stores cannot alias.
    // Fetching one line over and over costs less than a branch.
    if (row.upcoming.count == 0)
      row.upcoming.streams.front() = {row.out, 0};
    for (; row.rows > 0; --row.rows) {
      runRow(row, kInputs);
      row.out += row.length * kStoredBytes<Out>;
      row.upcoming.skip(row.length);
      for (size_t input = 0; input < sizeof...(In); ++input)
        row.inputs[input].data += row.inputs[input].rowStride;
    }
    return true;
  }
};

template <typename Op>
struct Unary {
  template <typename T, typename L = LanesOf<T>>
  static StripLoop loop() {
    return VectorLoop<Op, L, L>::describe();
  }
};

template <typename Op>
struct Binary {
  template <typename T, typename L = LanesOf<T>>
  static StripLoop loop() {
    return VectorLoop<Op, L, L, L>::describe();
  }
};

template <typename Op>
struct Ternary {
  template <typename T, typename L = LanesOf<T>>
  static StripLoop loop() {
    return VectorLoop<Op, L, L, L, L>::describe();
  }
};

template <typename V>
constexpr bool kHasFloats = std::is_floating_point_v<hn::TFromV<V>>;

} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // OPFORGE_KERNELS_ELEMENTWISE_VECTORLOOP_INL_H
