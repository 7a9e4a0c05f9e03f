// The one skeleton of every reduction. `F` is a fold from Reducers-inl.h, and
// `L` the lanes of its terms.

#include "opforge/kernels/reduce/Accumulation.h"

#include "opforge/kernels/reduce/Tuning.h"
#include "opforge/kernels/simd/NarrowTargets.h"
#include "opforge/registry/support/Integral.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "opforge/kernels/reduce/Accumulation.cpp"
#include <hwy/foreach_target.h>

#include "opforge/kernels/reduce/Reducers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE::folds {
namespace {

template <typename L>
using Accumulator = L::Accumulator;

template <typename F, typename L, int64_t kCount = kLanes<L>>
HWY_INLINE auto loadTerms(const std::byte *row, int64_t index, uint64_t flip) {
  return F::term(F::flipped(loadWide<L, kCount>(row, index), flip));
}

/// Four vectors, `stride` bytes apart, as a tree.
template <typename F, typename L, int64_t kCount>
HWY_INLINE auto foldFour(const std::byte *first, int64_t stride,
                         uint64_t flip) {
  auto at = [&](int64_t step) HWY_ATTR {
    return loadTerms<F, L, kCount>(first + step * stride, 0, flip);
  };
  return F::combine(F::combine(at(0), at(1)), F::combine(at(2), at(3)));
}

template <typename F, typename L>
void start(std::byte *accumulators, int64_t length) {
  using Wide = L::Wide;
  uint64_t pattern = 0;
  constexpr size_t kPatternBytes = sizeof(pattern);
  std::array<Wide, kPatternBytes / sizeof(Wide)> identities;
  identities.fill(F::kIdentity);
  std::memcpy(&pattern, identities.data(), sizeof(pattern));
  fillRows<sizeof(Wide)>({accumulators, nullptr}, length * sizeof(Wide),
                         pattern);
}

/// `kCount` accumulators from `index` on, with their columns folded in.
template <typename F, typename L, int64_t kCount>
HWY_INLINE auto foldColumnsAt(const std::byte *accumulators, TermRows rows,
                              int64_t index) {
  auto total = loadWide<Accumulator<L>, kCount>(accumulators, index);
  const std::byte *in = rows.data + index * kStoredBytes<L>;
  int64_t left = rows.count;
  for (; left >= 4; left -= 4, in += 4 * rows.stride)
    total =
        F::combine(total, foldFour<F, L, kCount>(in, rows.stride, rows.flip));
  for (; left > 0; --left, in += rows.stride)
    total = F::combine(total, loadTerms<F, L, kCount>(in, 0, rows.flip));
  return total;
}

template <typename F, typename L>
void foldColumns(std::byte *accumulators, TermRows rows) {
  constexpr int64_t kCount = kLanes<L>;
  if (rows.length < kCount) {
    for (int64_t index = 0; index < rows.length; ++index)
      storeWide<Accumulator<L>>(
          foldColumnsAt<F, L, 1>(accumulators, rows, index), accumulators,
          index);
    return;
  }
  int64_t last = rows.length - kCount;
  for (int64_t left = rows.count; left > 0; left -= reduce_tuning::kRowsAtOnce,
               rows.data += reduce_tuning::kRowsAtOnce * rows.stride) {
    rows.count = std::min(left, reduce_tuning::kRowsAtOnce);
    // The last vector may overlap the one before, so it is read first.
    auto tail = foldColumnsAt<F, L, kCount>(accumulators, rows, last);
    for (int64_t index = 0; index < last; index += kCount)
      storeWide<Accumulator<L>>(
          foldColumnsAt<F, L, kCount>(accumulators, rows, index), accumulators,
          index);
    storeWide<Accumulator<L>>(tail, accumulators, last);
  }
}

template <typename F, typename V>
HWY_INLINE auto foldLanes(V vector) {
  hn::DFromV<V> d;
  if constexpr (hn::MaxLanes(d) == 1) {
    return vector;
  } else {
    hn::Half<decltype(d)> half;
    return foldLanes<F>(
        F::combine(hn::LowerHalf(half, vector), hn::UpperHalf(half, vector)));
  }
}

template <typename F, typename L, typename V>
HWY_INLINE void foldInto(std::byte *accumulators, int64_t index, V vector) {
  storeWide<Accumulator<L>>(
      F::combine(loadWide<Accumulator<L>, 1>(accumulators, index),
                 foldLanes<F>(vector)),
      accumulators, index);
}

/// Folds the lanes of each vector into one lane of the result. Neighbours meet
/// first, and the vectors share the shuffles.
template <typename F, typename V, size_t kCount>
HWY_INLINE V foldSideBySide(const std::array<V, kCount> &vectors) {
  if constexpr (kCount == 1) {
    return vectors.front();
  } else {
    hn::DFromV<V> d;
    std::array<V, kCount / 2> pairs;
    HWY_UNROLL(4)
    for (size_t index = 0; index < pairs.size(); ++index) {
      V low = vectors[2 * index];
      V high = vectors[2 * index + 1];
      pairs[index] =
          F::combine(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
    }
    return foldSideBySide<F>(pairs);
  }
}

/// Folds the lanes of `lanesOf(row)` into each row's accumulator. For short
/// rows of floats that is most of the work, so they do it a vector at a time.
template <typename F, typename L>
HWY_INLINE void foldLanesOfRows(std::byte *accumulators, int64_t count,
                                const auto &lanesOf) {
  if constexpr (std::is_same_v<typename L::Wide, float>) {
    constexpr int64_t kCount = kLanes<L>;
    for (int64_t first = 0; first < count; first += kCount) {
      int64_t rows = std::min(kCount, count - first);
      std::array<hn::Vec<WideTag<L>>, kCount> vectors;
      for (int64_t row = 0; row < kCount; ++row)
        vectors[row] =
            row < rows ? lanesOf(first + row) : hn::Zero(WideTag<L>());
      auto totals = foldSideBySide<F>(vectors);
      if (rows == kCount) {
        storeWide<Accumulator<L>>(
            F::combine(loadWide<Accumulator<L>, kCount>(accumulators, first),
                       totals),
            accumulators, first);
        continue;
      }
      std::array<std::byte, kVectorBytes> lanes;
      storeBytes(totals, lanes.data());
      for (int64_t row = 0; row < rows; ++row)
        foldInto<F, L>(accumulators, first + row,
                       loadWide<Accumulator<L>, 1>(lanes.data(), row));
    }
  } else {
    for (int64_t row = 0; row < count; ++row)
      foldInto<F, L>(accumulators, row, lanesOf(row));
  }
}

/// Each row is loaded as one vector, whose surplus lanes are masked.
template <typename F, typename L>
void foldShortRows(std::byte *accumulators, TermRows rows) {
  constexpr int64_t kLoadBytes = kLanes<L> * kStoredBytes<L>;
  auto identity = hn::Set(WideTag<L>(), F::kIdentity);
  auto isTerm = hn::FirstN(WideTag<L>(), rows.length);
  int64_t rowBytes = rows.length * kStoredBytes<L>;
  const std::byte *end = rows.data + (rows.count - 1) * rows.stride + rowBytes;
  std::array<std::byte, kLoadBytes> copy{};
  foldLanesOfRows<F, L>(accumulators, rows.count, [&](int64_t row) HWY_ATTR {
    const std::byte *in = rows.data + row * rows.stride;
    if (HWY_UNLIKELY(end - in < kLoadBytes)) {
      for (int64_t at = 0; at < rowBytes; ++at)
        copy[at] = in[at];
      in = copy.data();
    }
    return hn::IfThenElse(isTerm, loadTerms<F, L>(in, 0, rows.flip), identity);
  });
}

template <typename F, typename L>
void foldRows(std::byte *accumulators, TermRows rows) {
  constexpr int64_t kCount = kLanes<L>;
  constexpr int64_t kLoadBytes = kCount * kStoredBytes<L>;
  // Folding a block on its own first keeps the rounding error of a long row
  // small.
  constexpr int64_t kBlock = 1024 * kCount;
  if (rows.length < kCount)
    return foldShortRows<F, L>(accumulators, rows);
  auto identity = hn::Set(WideTag<L>(), F::kIdentity);
  // The last vector ends with the row, and may overlap the one before.
  int64_t last = rows.length - kCount;
  auto isRepeated = hn::FirstN(WideTag<L>(), alignUp(last, kCount) - last);
  auto lastOf = [&](const std::byte *in) HWY_ATTR {
    return hn::IfThenElse(isRepeated, identity,
                          loadTerms<F, L>(in, last, rows.flip));
  };
  if (last > 0 && last <= kCount)
    return foldLanesOfRows<F, L>(
        accumulators, rows.count, [&](int64_t row) HWY_ATTR {
          const std::byte *in = rows.data + row * rows.stride;
          return F::combine(lastOf(in), loadTerms<F, L>(in, 0, rows.flip));
        });
  foldLanesOfRows<F, L>(accumulators, rows.count, [&](int64_t row) HWY_ATTR {
    const std::byte *in = rows.data + row * rows.stride;
    auto total = lastOf(in);
    int64_t index = 0;
    while (index + 3 * kCount < last) {
      auto block = identity;
      for (int64_t end = std::min(index + kBlock, last - 3 * kCount);
           index < end; index += 4 * kCount)
        block = F::combine(block,
                           foldFour<F, L, kCount>(in + index * kStoredBytes<L>,
                                                  kLoadBytes, rows.flip));
      total = F::combine(total, block);
    }
    for (; index < last; index += kCount)
      total = F::combine(total, loadTerms<F, L>(in, index, rows.flip));
    return total;
  });
}

template <typename F, typename L>
void finish(std::byte *out, const std::byte *accumulators, int64_t length,
            int64_t terms, uint64_t flip) {
  auto put = [&]<int64_t kCount>(int64_t index) HWY_ATTR {
    auto total = loadWide<Accumulator<L>, kCount>(accumulators, index);
    storeWide<L>(F::finish(F::flipped(total, flip), terms), out, index);
  };
  int64_t index = 0;
  for (; index + kLanes<L> <= length; index += kLanes<L>)
    put.template operator()<kLanes<L>>(index);
  for (; index < length; ++index)
    put.template operator()<1>(index);
}

template <template <typename> typename F, typename L>
FoldLoops loopsOf(uint64_t flip = 0) {
  // The half types share the fold of f32.
  using Wide = Accumulator<L>;
  return {start<F<Wide>, Wide>, foldColumns<F<Wide>, L>,
          foldRows<F<Wide>, L>, foldColumns<F<Wide>, Wide>,
          finish<F<Wide>, L>,   flip};
}

template <typename L>
FoldLoops extremumLoops(DTypeKind kind, bool isMaximum) {
  constexpr uint64_t kSign = uint64_t{1} << (8 * sizeof(typename L::Wide) - 1);
  if constexpr (std::is_floating_point_v<typename L::Wide>) {
    return loopsOf<Minimum, L>(isMaximum ? kSign : 0);
  } else {
    uint64_t flip = kind == DTypeKind::Signed ? 0 : kSign;
    return loopsOf<Minimum, PlainLanes<std::make_signed_t<typename L::Wide>>>(
        isMaximum ? ~flip : flip);
  }
}

template <typename L>
FoldLoops arithmeticLoops(Reduction reduction) {
  if (reduction == Reduction::Product)
    return loopsOf<Product, L>();
  FoldLoops loops = loopsOf<Sum, L>();
  if constexpr (std::is_floating_point_v<typename L::Wide> || kIsComplex<L>) {
    if (reduction == Reduction::Mean)
      loops.finish = finish<Mean<L>, L>;
  }
  return loops;
}

} // namespace
} // namespace opforge::HWY_NAMESPACE::folds

namespace opforge::HWY_NAMESPACE {

static FoldLoops foldLoops(Reduction reduction, DType dtype) {
  return withLanesOf(dtype, [&]<typename L>(L) {
    if constexpr (std::is_same_v<L, BoolLanes>)
      // A sum of truth values is their maximum, and a product their minimum.
      return folds::extremumLoops<L>(DTypeKind::Bool,
                                     reduction == Reduction::Sum ||
                                         reduction == Reduction::Max);
    else if (reduction == Reduction::Max || reduction == Reduction::Min)
      return folds::extremumLoops<L>(kindOf(dtype),
                                     reduction == Reduction::Max);
    else
      return folds::arithmeticLoops<L>(reduction);
  });
}

static FoldLoops::Fold rowsOfSquaresLoop(DType dtype) {
  return withFloatLanesOf(dtype, []<typename L>(L) -> FoldLoops::Fold {
    return folds::foldRows<folds::SumOfSquares<typename L::Accumulator>, L>;
  });
}

} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opforge {

HWY_EXPORT(foldLoops);
HWY_EXPORT(rowsOfSquaresLoop);

FoldLoops selectFoldLoops(Reduction reduction, DType dtype) {
  if (reduction == Reduction::Mean && isIntegral(dtype))
    return selectIntegerMeanLoops(dtype);
  return HWY_DYNAMIC_DISPATCH(foldLoops)(reduction, dtype);
}

FoldLoops::Fold selectRowsOfSquaresLoop(DType dtype) {
  return HWY_DYNAMIC_DISPATCH(rowsOfSquaresLoop)(dtype);
}

} // namespace opforge
#endif
