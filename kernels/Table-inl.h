// Running a block table. Included once for each Highway target.

#if defined(OPFORGE_KERNELS_TABLE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPFORGE_KERNELS_TABLE_INL_H
#undef OPFORGE_KERNELS_TABLE_INL_H
#else
#define OPFORGE_KERNELS_TABLE_INL_H
#endif

#include "opforge/kernels/Bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {

/// Aligning the stores of a run pays from about here.
constexpr int64_t kLongRunBytes = 384;

/// Builds a chunk of `kBlocks` blocks together, so that they share its table
/// entries and branches.
template <int kBlocks, typename Combiner>
HWY_INLINE void writeChunk(Rows blocks, const BlockTable::Chunk &chunk,
                           std::span<const BlockTable::Step> steps,
                           Combiner combiner) {
  constexpr int64_t kBytes =
      std::max<int64_t>(Combiner::kChunkBytes, kWindowBytes);
  std::array<decltype(combiner.start(chunk)), kBlocks> values;
  values.fill(combiner.start(chunk));
  for (const BlockTable::Step &step : steps) {
    auto lanes = loadBytes<kBytes>(step.lanes.data());
    const std::byte *first = blocks.in + step.inputs[0];
    const std::byte *second = blocks.in + step.inputs[1];
    HWY_UNROLL(8)
    for (int block = 0; block < kBlocks; ++block)
      values[block] = combiner.add(
          values[block],
          hn::TableLookupBytesOr0(
              loadWindows<kBytes>(first + block * blocks.inStride,
                                  second + block * blocks.inStride),
              lanes));
  }
  std::byte *out = blocks.out + chunk.output;
  HWY_UNROLL(8)
  for (int block = 0; block < kBlocks; ++block)
    combiner.store(values[block], out + block * blocks.outStride);
}

/// Writes a run of at least one vector in each of `kBlocks` blocks.
template <int kBlocks, int64_t kElementBytes, typename Reader>
HWY_INLINE void writeRun(Rows blocks, int64_t bytes, Reader read) {
  if (bytes >= kLongRunBytes)
    return writeLongRows<kElementBytes>(blocks, bytes, read);
  auto put = [&](int64_t offset) HWY_ATTR {
    HWY_UNROLL(8)
    for (int block = 0; block < kBlocks; ++block)
      storeBytes(read.template at<kVectorBytes>(
                     blocks.in + block * blocks.inStride, offset),
                 blocks.out + block * blocks.outStride + offset);
  };
  HWY_UNROLL(1)
  for (int64_t offset = 0; offset + kVectorBytes < bytes;
       offset += kVectorBytes)
    put(offset);
  put(bytes - kVectorBytes);
}

/// Runs and chunks go in the order of the output, so that a batch larger than
/// the L1 cache passes through it once.
template <int kBlocks, typename Combiner>
HWY_INLINE void writeBatch(Rows batch, const BlockTable &table,
                           Combiner combiner) {
  // The next batch is fetched a little with each chunk. All at once, it would
  // stall this one.
  Rows next = batch.slice(kBlocks, kBlocks);
  const bool prefetches = table.prefetches;
  const int64_t inStep = kBlocks * table.inputPerChunk;
  constexpr int64_t kOutStep = kBlocks * Combiner::kChunkBytes;

  const BlockTable::Step *steps = table.steps.data();
  const BlockTable::Chunk *chunk = table.chunks.data();
  const BlockTable::Chunk *lastChunk = chunk + table.chunks.size();
  for (size_t index = 0;; ++index) {
    bool isLast = index == table.runs.size();
    for (const BlockTable::Chunk *end =
             isLast ? lastChunk
                    : table.chunks.data() + table.runs[index].chunksBefore;
         chunk != end; ++chunk) {
      if (prefetches) {
        prefetchBytes(next.out, kOutStep);
        prefetchBytes(next.in, inStep);
        next.out += kOutStep;
        next.in += inStep;
      }
      std::span own(steps, chunk->numSteps);
      writeChunk<kBlocks>(batch, *chunk, own, combiner);
      steps += own.size();
    }
    if (isLast)
      return;
    const BlockTable::Run &run = table.runs[index];
    if (run.input)
      writeRun<kBlocks, Combiner::kElementBytes>(
          {batch.out + run.output, batch.in + *run.input, batch.outStride,
           batch.inStride, kBlocks},
          run.bytes, typename Combiner::Reader());
    else
      writeRun<kBlocks, Combiner::kElementBytes>(
          {batch.out + run.output, nullptr, batch.outStride, 0, kBlocks},
          run.bytes, PatternReader{combiner.pattern});
  }
}

template <int kBlocks = 8, typename Combiner>
HWY_INLINE void runBatches(Rows blocks, const BlockTable &table,
                           Combiner combiner) {
  int64_t done = 0;
  for (; done + kBlocks <= blocks.count; done += kBlocks)
    writeBatch<kBlocks>(blocks.slice(done, kBlocks), table, combiner);
  if constexpr (kBlocks > 1) {
    if (done < blocks.count)
      runBatches<(kBlocks > 4 ? 4 : kBlocks - 1)>(
          blocks.slice(done, blocks.count - done), table, combiner);
  }
}

/// One end of a bordered row, held in registers.
template <int kSteps, typename Combiner>
class Border {
public:
  Border(const BlockTable &table, int index, Combiner combiner)
      : combiner(combiner), start(combiner.start(table.chunks[index])),
        output(table.chunks[index].output) {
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
    combiner.store(value, out + output);
  }

private:
  static constexpr int64_t kBytes =
      std::max<int64_t>(Combiner::kChunkBytes, kWindowBytes);

  Combiner combiner;
  decltype(combiner.start({})) start;
  int64_t output;
  std::array<hn::Vec<ByteTag<kBytes>>, kSteps> lanes;
  std::array<std::array<int64_t, kMaxWindows>, kSteps> inputs;
};

/// Writes each row from its first byte to its last. Stores that take turns
/// among rows are half as fast once they miss the L1 cache.
template <int kSteps, typename Combiner>
HWY_NOINLINE void writeBorderedRows(Rows rows, const BlockTable &table,
                                    Combiner combiner) {
  const Border<kSteps, Combiner> head(table, 0, combiner);
  const Border<kSteps, Combiner> tail(table, 1, combiner);
  const int64_t outAhead = table.rowsAhead * rows.outStride;
  const int64_t inAhead = 2 * table.rowsAhead * rows.inStride;
  auto writeEach = [&](auto writeMiddle) HWY_ATTR {
    for (int64_t row = 0; row < rows.count; ++row) {
      hwy::Prefetch(rows.out + outAhead);
      hwy::Prefetch(rows.in + inAhead);
      head.write(rows.out, rows.in);
      writeMiddle();
      tail.write(rows.out, rows.in);
      rows.out += rows.outStride;
      rows.in += rows.inStride;
    }
  };
  if (table.runs.empty())
    return writeEach([] {});
  const int64_t output = table.runs.front().output;
  const int64_t input = *table.runs.front().input;
  const int64_t last = table.runs.front().bytes - kVectorBytes;
  writeEach([&]() HWY_ATTR {
    std::byte *out = rows.out + output;
    const std::byte *in = rows.in + input;
    auto put = [&](int64_t offset) HWY_ATTR {
      storeBytes(
          typename Combiner::Reader().template at<kVectorBytes>(in, offset),
          out + offset);
    };
    int64_t offset = 0;
    if (last >= kLongRunBytes) {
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
  });
}

/// Runs a table over `blocks`. The combiner says how to read runs (`Reader`,
/// `pattern`), and what to do with a chunk's shuffled windows (`start`, `add`,
/// `store`).
template <typename Combiner>
HWY_INLINE void runTable(const Rows &blocks, const BlockTable &table,
                         Combiner combiner) {
  switch (table.borderSteps) {
  case 0:
    return runBatches(blocks, table, combiner);
  case 1:
    return writeBorderedRows<1>(blocks, table, combiner);
  case 2:
    return writeBorderedRows<2>(blocks, table, combiner);
  default:
    return writeBorderedRows<kMaxBorderSteps>(blocks, table, combiner);
  }
}

} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // OPFORGE_KERNELS_TABLE_INL_H
