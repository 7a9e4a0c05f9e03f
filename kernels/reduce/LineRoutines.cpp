#include "opforge/kernels/reduce/LineRoutines.h"

#include "opforge/kernels/reduce/Tuning.h"
#include "opforge/kernels/simd/SimdTargets.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "opforge/kernels/reduce/LineRoutines.cpp"
#include <hwy/foreach_target.h>

#include "opforge/kernels/simd/Exponential-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {
namespace {

template <typename V>
HWY_INLINE double sumOfLanes(V v) {
  return hn::GetLane(hn::SumOfLanes(hn::DFromV<V>(), v));
}

/// A contiguous line, as whole vectors and a last one that is partly padding.
template <typename L>
struct Line {
  using D = WideTag<L>;
  using V = hn::Vec<D>;
  static constexpr int64_t kCount = kLanes<L>;

  Line(const std::byte *data, int64_t size)
      : data(data), size(size), whole(size - size % kCount) {}

  HWY_INLINE V at(int64_t index) const {
    return loadWide<L, kCount>(data, index);
  }

  /// The elements after the whole vectors, in the last lanes.
  HWY_INLINE V tail(V padding) const {
    V last = size >= kCount ? at(size - kCount) : loadShort();
    return hn::IfThenElse(hn::FirstN(D(), kCount - (size - whole)), padding,
                          last);
  }

  /// Writes the lanes that `tail` filled. It may also write the elements before
  /// them, so those must be stored afterwards.
  HWY_INLINE void storeTail(V last, std::byte *out) const {
    if (size >= kCount)
      return storeWide<L>(last, out, size - kCount);
    Staged staged;
    storeWide<L>(last, staged.data());
    std::copy_n(staged.end() - size * kStoredBytes<L>, size * kStoredBytes<L>,
                out);
  }

  /// The sum of `term(vector, index)` over the whole vectors, and of `last`.
  template <typename Term>
  HWY_INLINE double sum(V last, const Term &term) const {
    double total = 0;
    int64_t index = 0;
    do {
      int64_t end = std::min(index + reduce_tuning::kSumBlock, whole);
      V even = index == 0 ? last : hn::Zero(D());
      V odd = hn::Zero(D());
      for (; index + kCount < end; index += 2 * kCount) {
        even = hn::Add(even, term(at(index), index));
        odd = hn::Add(odd, term(at(index + kCount), index + kCount));
      }
      if (index < end)
        even = hn::Add(even, term(at(index), index));
      total += sumOfLanes(hn::Add(even, odd));
      index = end;
    } while (index < whole);
    return total;
  }

  const std::byte *data;
  int64_t size;
  int64_t whole;

private:
  using Staged = std::array<std::byte, kCount * kStoredBytes<L>>;

  HWY_NOINLINE V loadShort() const {
    Staged staged{};
    std::copy_n(data, size * kStoredBytes<L>,
                staged.end() - size * kStoredBytes<L>);
    return loadWide<L, kCount>(staged.data());
  }
};

/// Calls `loop(fetch)`. A loop over vectors calls `fetch(index)` with each,
/// which costs nothing where nothing is upcoming.
template <typename L>
HWY_INLINE auto withFetching(const Upcoming &upcoming, const auto &loop) {
  if (upcoming.count == 0)
    return loop([](int64_t) {});
  return loop([upcoming](int64_t index) {
    if (index * sizeof(typename L::Wide) % kLineBytes == 0)
      upcoming.fetch(index);
  });
}

/// e^x for x <= 0, and NaN for NaN. In f32, what would be subnormal is 0.
template <typename V>
HWY_INLINE V decay(V x) {
  if constexpr (std::is_same_v<hn::TFromV<V>, double>)
    return eachLane(x, [](double lane) { return std::exp(lane); });
  else
    return hn::IfThenZeroElse(hn::Lt(x, like(x, -kNormalExpLimit)),
                              ExpParts<V>::template of<false>(x).exp());
}

/// Whether the output can hold the exponentials until their sum is known,
/// without rounding them twice.
template <typename L>
constexpr bool kStoresWide = kStoredBytes<L> == sizeof(typename L::Wide);

template <typename L>
HWY_INLINE auto greatestOf(const Line<L> &line, hn::Vec<WideTag<L>> tail) {
  auto even = tail;
  auto odd = tail;
  for (int64_t index = 0; index < line.whole; index += 2 * kLanes<L>) {
    even = hn::Max(even, line.at(index));
    odd = hn::Max(odd,
                  line.at(std::min(index + kLanes<L>, line.whole - kLanes<L>)));
  }
  return hn::MaxOfLanes(WideTag<L>(), hn::Max(even, odd));
}

template <typename L>
void softmaxOfLine(const Line<L> line, std::byte *out, bool takesLog,
                   const Upcoming &upcoming) {
  using V = Line<L>::V;
  using Wide = L::Wide;
  V tail = line.tail(hn::Set(WideTag<L>(), -INFINITY));
  V greatest = greatestOf(line, tail);
  V tailTerms = decay(hn::Sub(tail, greatest));
  double sum = withFetching<L>(
      upcoming, [&](const auto &fetch) __attribute__((always_inline)) HWY_ATTR {
        return line.sum(tailTerms, [&](V x, int64_t index) HWY_ATTR {
          fetch(index);
          V terms = decay(hn::Sub(x, greatest));
          if constexpr (kStoresWide<L>)
            storeWide<L>(terms, out, index);
          return terms;
        });
      });
  if (takesLog) {
    V logSum = like(tail, static_cast<Wide>(std::log(sum)));
    line.storeTail(hn::Sub(hn::Sub(tail, greatest), logSum), out);
    for (int64_t index = 0; index < line.whole; index += kLanes<L>)
      storeWide<L>(hn::Sub(hn::Sub(line.at(index), greatest), logSum), out,
                   index);
    return;
  }
  V scale = like(tail, 1 / static_cast<Wide>(sum));
  auto termsAt = [&](int64_t index) HWY_ATTR {
    if constexpr (kStoresWide<L>)
      return loadWide<L, kLanes<L>>(out, index);
    else
      return decay(hn::Sub(line.at(index), greatest));
  };
  // The tail overwrites part of the last whole vector, which is read first.
  int64_t last = line.whole - kLanes<L>;
  V lastTerms = last >= 0 ? termsAt(last) : tailTerms;
  line.storeTail(hn::Mul(tailTerms, scale), out);
  for (int64_t index = 0; index < last; index += kLanes<L>)
    storeWide<L>(hn::Mul(termsAt(index), scale), out, index);
  if (last >= 0)
    storeWide<L>(hn::Mul(lastTerms, scale), out, last);
}

/// The lines from `first` on, one in each of `kCount` lanes.
template <typename L, int64_t kCount>
void softmaxSideBySide(const LineBlock lines, int64_t first, bool takesLog) {
  int64_t end = first + lines.size * lines.step;
  auto greatest = loadWide<L, kCount>(lines.in, first);
  for (int64_t at = first; at < end; at += lines.step)
    greatest = hn::Max(greatest, loadWide<L, kCount>(lines.in, at));
  auto shifted = [&](int64_t at) HWY_ATTR {
    return hn::Sub(loadWide<L, kCount>(lines.in, at), greatest);
  };
  // Kahan's sum, since each lane adds a whole line.
  auto sum = like(greatest, 0);
  auto excess = sum;
  for (int64_t at = first; at < end; at += lines.step) {
    auto term = hn::Sub(decay(shifted(at)), excess);
    auto next = hn::Add(sum, term);
    excess = hn::Sub(hn::Sub(next, sum), term);
    sum = next;
  }
  auto scale = takesLog
                   ? eachLane(sum, [](auto lane) { return std::log(lane); })
                   : hn::Div(like(sum, 1), sum);
  for (int64_t at = first; at < end; at += lines.step)
    storeWide<L>(takesLog ? hn::Sub(shifted(at), scale)
                          : hn::Mul(decay(shifted(at)), scale),
                 lines.out, at);
}

/// Covers [0, count) with calls of `visit(first, lanes)`: whole vectors, the
/// last of which overlaps the one before, or single lanes if there are too few.
template <typename L, typename Visitor>
HWY_INLINE void forEachGroup(int64_t count, const Visitor &visit) {
  if (count < kLanes<L>) {
    for (int64_t first = 0; first < count; ++first)
      visit(first, std::integral_constant<int64_t, 1>());
    return;
  }
  for (int64_t first = 0; first < count; first += kLanes<L>)
    visit(std::min(first, count - kLanes<L>),
          std::integral_constant<int64_t, kLanes<L>>());
}

template <typename L>
void softmax(LineBlock lines, bool takesLog) {
  if (lines.step != 1)
    return forEachGroup<L>(
        lines.count, [&](int64_t first, auto lanes) HWY_ATTR {
          softmaxSideBySide<L, lanes()>(lines, first, takesLog);
        });
  int64_t bytes = lines.size * kStoredBytes<L>;
  for (int64_t line = 0; line < lines.count; ++line) {
    softmaxOfLine<L>({lines.in + line * bytes, lines.size},
                     lines.out + line * bytes, takesLog, lines.upcoming);
    lines.upcoming.skip(lines.size);
  }
}

template <typename L>
void cumsum(LineBlock lines, bool isExclusive, bool isReversed) {
  int64_t step = isReversed ? -lines.step : lines.step;
  auto scan = [&](int64_t at, auto lanes) HWY_ATTR {
    at += isReversed ? (lines.size - 1) * lines.step : 0;
    auto sum = loadWide<L, lanes()>(lines.in, at);
    storeWide<L>(isExclusive ? like(sum, 0) : sum, lines.out, at);
    for (int64_t index = 1; index < lines.size; ++index) {
      at += step;
      auto next = L::add(sum, loadWide<L, lanes()>(lines.in, at));
      storeWide<L>(isExclusive ? sum : next, lines.out, at);
      sum = next;
    }
  };
  if (lines.step != 1)
    return forEachGroup<L>(lines.count, scan);
  for (int64_t line = 0; line < lines.count; ++line)
    scan(line * lines.size, std::integral_constant<int64_t, 1>());
}

/// Two passes, each over differences, so that a large mean costs no precision
/// and a constant line has a variance of exactly 0.
template <typename L>
Moments measure(const std::byte *x, int64_t size) {
  using V = Line<L>::V;
  using Wide = L::Wide;
  const Line<L> line(x, size);
  auto count = static_cast<double>(size);
  Wide first = hn::GetLane(loadWide<L, 1>(x));
  first = std::isfinite(first) ? first : 0;
  V pivot = hn::Set(WideTag<L>(), first);
  auto offset = [&](V v, int64_t) HWY_ATTR { return hn::Sub(v, pivot); };
  double mean = first + line.sum(offset(line.tail(pivot), 0), offset) / count;
  V centre = hn::Set(WideTag<L>(), static_cast<Wide>(mean));
  auto square = [&](V v, int64_t) HWY_ATTR {
    return hn::Mul(hn::Sub(v, centre), hn::Sub(v, centre));
  };
  return {mean, line.sum(square(line.tail(centre), 0), square) / count};
}

/// Unless `kVaries`, every operand is a single element.
template <typename L, bool kVaries>
HWY_INLINE void applyAffine(std::byte *y, const std::byte *x, int64_t size,
                            const Affine &affine, const auto &fetch) {
  using Wide = L::Accumulator;
  auto reader = [](Affine::Operand operand) HWY_ATTR {
    auto single = hn::GetLane(loadWide<Wide, 1>(operand.data));
    return [operand, single]<int64_t kCount>(
               int64_t index, std::integral_constant<int64_t, kCount>)
               HWY_ATTR {
                 return kVaries && operand.step != 0
                            ? loadWide<Wide, kCount>(operand.data, index)
                            : hn::Set(WideTag<L, kCount>(), single);
               };
  };
  auto gamma = reader(affine.gamma);
  auto beta = reader(affine.beta);
  auto mean = static_cast<L::Wide>(affine.mean);
  auto rstd = static_cast<L::Wide>(affine.rstd);
  forEachGroup<L>(size, [&](int64_t index, auto lanes) HWY_ATTR {
    fetch(index);
    auto elements = loadWide<L, lanes()>(x, index);
    auto centred = hn::Sub(elements, like(elements, mean));
    auto factor = hn::Mul(gamma(index, lanes), like(centred, rstd));
    storeWide<L>(hn::MulAdd(centred, factor, beta(index, lanes)), y, index);
  });
}

template <typename L>
void apply(std::byte *y, const std::byte *x, int64_t size, const Affine &affine,
           const Upcoming &upcoming) {
  withFetching<L>(
      upcoming, [&](const auto &fetch) __attribute__((always_inline)) HWY_ATTR {
        if (affine.gamma.step == 0 && affine.beta.step == 0)
          return applyAffine<L, false>(y, x, size, affine, fetch);
        applyAffine<L, true>(y, x, size, affine, fetch);
      });
}

SoftmaxLoop softmaxLoop(DType dtype) {
  return withFloatLanesOf(
      dtype, []<typename L>(L) -> SoftmaxLoop { return softmax<L>; });
}

CumsumLoop cumsumLoop(DType dtype) {
  return withLanesOf(dtype,
                     []<typename L>(L) -> CumsumLoop { return cumsum<L>; });
}

NormLineLoops normLoops(DType dtype) {
  return withFloatLanesOf(
      dtype, []<typename L>(L) { return NormLineLoops{measure<L>, apply<L>}; });
}

} // namespace
} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opforge {

HWY_EXPORT(softmaxLoop);
HWY_EXPORT(cumsumLoop);
HWY_EXPORT(normLoops);

SoftmaxLoop selectSoftmaxLoop(DType dtype) {
  return HWY_DYNAMIC_DISPATCH(softmaxLoop)(dtype);
}

CumsumLoop selectCumsumLoop(DType dtype) {
  return HWY_DYNAMIC_DISPATCH(cumsumLoop)(dtype);
}

NormLineLoops selectNormLoops(DType dtype) {
  return HWY_DYNAMIC_DISPATCH(normLoops)(dtype);
}

} // namespace opforge
#endif
