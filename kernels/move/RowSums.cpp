#include "opforge/kernels/move/RowSums.h"

#include "opforge/kernels/move/Tuning.h"
#include "opforge/kernels/simd/NarrowTargets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "opforge/kernels/move/RowSums.cpp"
#include <hwy/foreach_target.h>

#include "opforge/kernels/move/Bordered-inl.h"
#include "opforge/kernels/simd/Widening-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {
namespace {

template <typename L>
void addRows(std::byte *sums, const std::byte *in, int64_t length,
             int64_t count, int64_t stride) {
  using Sums = L::Accumulator;
  for (int64_t first = 0; first < count;
       first += move_tuning::kRowsSummedAtOnce) {
    int64_t last = std::min(first + move_tuning::kRowsSummedAtOnce, count);
    forEachVector<kLanes<L>>(
        0, length, [&](int64_t index, auto lanes) HWY_ATTR {
          auto sum = loadWide<Sums, lanes()>(sums, index);
          for (int64_t row = first; row < last; ++row)
            sum = L::add(sum, loadWide<L, lanes()>(in + row * stride, index));
          storeWide<Sums>(sum, sums, index);
        });
  }
}

template <typename L>
void addReversed(std::byte *sums, const std::byte *in, int64_t length) {
  using Sums = L::Accumulator;
  // Highway 1.0.3 cannot reverse bytes.
  constexpr int64_t kCount = sizeof(typename L::Wide) == 1 ? 1 : kLanes<L>;
  int64_t index = 0;
  if constexpr (kCount > 1) {
    for (; index + kCount <= length; index += kCount) {
      auto terms = hn::Reverse(WideTag<L>(),
                               loadWide<L, kCount>(in, 1 - index - kCount));
      storeWide<Sums>(L::add(loadWide<Sums, kCount>(sums, index), terms), sums,
                      index);
    }
  }
  for (; index < length; ++index)
    storeWide<Sums>(
        L::add(loadWide<Sums, 1>(sums, index), loadWide<L, 1>(in, -index)),
        sums, index);
}

template <typename L>
void storeSums(std::byte *out, const std::byte *sums, int64_t length) {
  forEachVector<kLanes<L>>(0, length, [&](int64_t index, auto lanes) HWY_ATTR {
    storeWide<L>(loadWide<typename L::Accumulator, lanes()>(sums, index), out,
                 index);
  });
}

template <typename L>
struct PlusZeroReader {
  template <int64_t kBytes>
  HWY_INLINE auto at(const std::byte *in, int64_t offset) const {
    hn::Repartition<typename L::Stored, ByteTag<kBytes>> d;
    auto stored = hn::BitCast(d, loadBytes<kBytes>(in + offset));
    if constexpr (std::is_base_of_v<HalfLanes, L>)
      return hn::IfThenZeroElse(hn::Eq(stored, hn::Set(d, 0x8000)), stored);
    else
      return L::add(stored, hn::Zero(d));
  }
};

template <typename L>
void passRows(const Rows &rows, int64_t bytes) {
  writeRows<kStoredBytes<L>>(rows, bytes, PlusZeroReader<L>());
}

template <typename L>
struct SumCombiner {
  static constexpr int64_t kChunkBytes = kLanes<L> * kStoredBytes<L>;
  static constexpr int64_t kElementBytes = kStoredBytes<L>;
  using Reader = PlusZeroReader<L>;
  using Sum = hn::Vec<WideTag<L>>;

  uint64_t pattern = 0;

  HWY_INLINE Sum start(const BlockTable::Chunk & /*chunk*/) const {
    return hn::Zero(WideTag<L>());
  }
  template <typename V>
  HWY_INLINE Sum add(Sum sum, V shuffled) const {
    if constexpr (kChunkBytes < kWindowBytes)
      return L::add(sum, widenBytes<L>(hn::LowerHalf(shuffled)));
    else
      return L::add(sum, widenBytes<L>(shuffled));
  }
  HWY_INLINE void store(Sum sum, std::byte *out) const {
    storeWide<L>(sum, out);
  }
};

template <typename L>
void sumBlocks(const Rows &blocks, const BlockTable &table) {
  if (table.borderSteps != 0)
    runBordered({blocks}, table, SumCombiner<L>());
  else
    runBatches(blocks, table, SumCombiner<L>());
}

template <typename L>
void sumSources(std::byte *out, std::span<const std::byte *const> sources,
                const BlockTable &table) {
  SumCombiner<L> combiner;
  constexpr int64_t kChunkBytes = SumCombiner<L>::kChunkBytes;
  for (const BlockTable::Run &run : table.runs) {
    for (int64_t done = 0; done < run.bytes; done += kChunkBytes) {
      int64_t offset = std::min(done, run.bytes - kChunkBytes);
      auto sum = hn::Zero(WideTag<L>());
      if (run.input)
        for (const std::byte *in : sources)
          sum = L::add(sum, loadWide<L, kLanes<L>>(in + *run.input + offset));
      combiner.store(sum, out + run.output + offset);
    }
  }
  constexpr int64_t kLoadBytes = std::max<int64_t>(kChunkBytes, kWindowBytes);
  const BlockTable::Step *steps = table.steps.data();
  for (const BlockTable::Chunk &chunk : table.chunks) {
    auto sum = combiner.start(chunk);
    for (const std::byte *in : sources)
      for (const BlockTable::Step &step : std::span(steps, chunk.numSteps))
        sum =
            combiner.add(sum, hn::TableLookupBytesOr0(
                                  loadWindows<kLoadBytes>(in + step.inputs[0],
                                                          in + step.inputs[1]),
                                  loadBytes<kLoadBytes>(step.lanes.data())));
    combiner.store(sum, out + chunk.output);
    steps += chunk.numSteps;
  }
}

SumLoops sumLoops(DType dtype) {
  return withLanesOf(dtype, []<typename L>(L) {
    return SumLoops{addRows<L>,
                    addReversed<L>,
                    storeSums<L>,
                    passRows<L>,
                    sumBlocks<L>,
                    sumSources<L>,
                    SumCombiner<L>::kChunkBytes};
  });
}

} // namespace
} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opforge {

HWY_EXPORT(sumLoops);

SumLoops selectSumLoops(DType dtype) {
  return HWY_DYNAMIC_DISPATCH(sumLoops)(dtype);
}

} // namespace opforge
#endif
