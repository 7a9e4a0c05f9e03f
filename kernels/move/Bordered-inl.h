// Rows that are a copy but for their two ends. Included once for each Highway
// target.

#if defined(OPFORGE_KERNELS_MOVE_BORDERED_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPFORGE_KERNELS_MOVE_BORDERED_INL_H
#undef OPFORGE_KERNELS_MOVE_BORDERED_INL_H
#else
#define OPFORGE_KERNELS_MOVE_BORDERED_INL_H
#endif

#include "opforge/kernels/move/Table-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {

/// One end of a bordered row, held in registers.
template <int kSteps, typename Combiner>
class Border {
public:
  Border(const BlockTable &table, int index, Combiner combiner)
      : combiner(combiner), start(combiner.start(table.chunks[index])) {
    for (int step = 0; step < kSteps; ++step) {
      const BlockTable::Step &given = table.steps[index * kSteps + step];
      lanes[step] = loadBytes<kBytes>(given.lanes.data());
      inputs[step] = given.inputs;
    }
  }

  HWY_INLINE void write(std::byte *out, const std::byte *in) const {
    auto value = start;
    HWY_UNROLL(4)
    for (int step = 0; step < kSteps; ++step)
      value = combiner.add(value, hn::TableLookupBytesOr0(
                                      loadWindows<kBytes>(in + inputs[step][0],
                                                          in + inputs[step][1]),
                                      lanes[step]));
    combiner.store(value, out);
  }

private:
  static constexpr int64_t kBytes =
      std::max<int64_t>(Combiner::kChunkBytes, kWindowBytes);

  Combiner combiner;
  decltype(combiner.start({})) start;
  std::array<hn::Vec<ByteTag<kBytes>>, kSteps> lanes;
  std::array<std::array<int64_t, kMaxWindows>, kSteps> inputs;
};

/// The run between two borders, of any length.
template <typename Combiner>
HWY_INLINE void writeMiddle(std::byte *out, const std::byte *in, int64_t last,
                            int64_t outAhead, int64_t inAhead) {
  auto put = [&](int64_t offset) HWY_ATTR {
    storeBytes(
        typename Combiner::Reader().template at<kVectorBytes>(in, offset),
        out + offset);
  };
  int64_t offset = 0;
  if (last >= move_tuning::kLongRunBytes) {
    put(0);
    offset = toNextVector<Combiner::kElementBytes>(out);
  }
  HWY_UNROLL(1)
  for (; offset + kVectorBytes < last; offset += 2 * kVectorBytes) {
    hwy::Prefetch(out + offset + outAhead + kVectorBytes);
    hwy::Prefetch(in + offset + inAhead + kVectorBytes);
    put(offset);
    put(offset + kVectorBytes);
  }
  hwy::Prefetch(out + offset + outAhead + kVectorBytes);
  if (offset < last)
    put(offset);
  put(last);
}

constexpr int kAnyLength = -1;

/// Writes each row from its first byte to its last. Stores that take turns
/// among rows are half as fast once they miss the L1 cache. The run between the
/// borders is `kVectors` long.
template <int kSteps, int kVectors, typename Combiner>
HWY_NOINLINE void writeBorderedRows(const Planes &given,
                                    const BlockTable &table,
                                    Combiner combiner) {
  Planes planes = given; // A copy, which the stores cannot alias.
  const Border<kSteps, Combiner> head(table, 0, combiner);
  const Border<kSteps, Combiner> tail(table, 1, combiner);
  const int64_t tailOutput = table.chunks.back().output;
  const int64_t outAhead = table.rowsAhead * planes.first.outStride;
  const int64_t inAhead = 2 * table.rowsAhead * planes.first.inStride;
  const int64_t runOutput = kVectors == 0 ? 0 : table.runs.front().output;
  const int64_t runInput = kVectors == 0 ? 0 : *table.runs.front().input;
  const int64_t last =
      kVectors == 0 ? 0 : table.runs.front().bytes - kVectorBytes;
  for (; planes.count > 0; planes.dropFirst()) {
    for (Rows rows = planes.first; rows.count > 0; --rows.count) {
      hwy::Prefetch(rows.out + outAhead);
      hwy::Prefetch(rows.in + inAhead);
      head.write(rows.out, rows.in);
      std::byte *out = rows.out + runOutput;
      const std::byte *in = rows.in + runInput;
      if constexpr (kVectors == kAnyLength)
        writeMiddle<Combiner>(out, in, last, outAhead, inAhead);
      HWY_UNROLL(8)
      for (int64_t index = 0; index < kVectors; ++index) {
        int64_t offset = index + 1 < kVectors ? index * kVectorBytes : last;
        if (index % 2 == 0)
          hwy::Prefetch(rows.out + outAhead + (index + 2) * kVectorBytes);
        if (index % 2 == 1)
          hwy::Prefetch(rows.in + inAhead + (index + 1) * kVectorBytes);
        storeBytes(
            typename Combiner::Reader().template at<kVectorBytes>(in, offset),
            out + offset);
      }
      tail.write(rows.out + tailOutput, rows.in);
      rows.out += rows.outStride;
      rows.in += rows.inStride;
    }
  }
}

/// A run of up to `kUnrolled` vectors is written with no loop.
template <int kSteps, int kUnrolled, typename Combiner>
HWY_INLINE void runBorderedWith(const Planes &planes, const BlockTable &table,
                                Combiner combiner) {
  if constexpr (kUnrolled < 0) {
    writeBorderedRows<kSteps, kAnyLength>(planes, table, combiner);
  } else {
    int64_t bytes = table.runs.empty() ? 0 : table.runs.front().bytes;
    if (divideCeil(bytes, kVectorBytes) == kUnrolled)
      writeBorderedRows<kSteps, kUnrolled>(planes, table, combiner);
    else
      runBorderedWith<kSteps, kUnrolled - 1>(planes, table, combiner);
  }
}

/// Runs a table that has `borderSteps`. Only the simplest borders are cheap
/// enough for unrolling to show.
template <int kUnrolled = 0, typename Combiner>
HWY_INLINE void runBordered(const Planes &planes, const BlockTable &table,
                            Combiner combiner) {
  switch (table.borderSteps) {
  case 1:
    return runBorderedWith<1, kUnrolled>(planes, table, combiner);
  case 2:
    return runBorderedWith<2, 0>(planes, table, combiner);
  case 3:
    return runBorderedWith<3, 0>(planes, table, combiner);
  default:
    return runBorderedWith<kMaxBorderSteps, 0>(planes, table, combiner);
  }
}

} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // OPFORGE_KERNELS_MOVE_BORDERED_INL_H
