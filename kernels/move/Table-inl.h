// Running a block table. Included once for each Highway target.

#if defined(OPFORGE_KERNELS_MOVE_TABLE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPFORGE_KERNELS_MOVE_TABLE_INL_H
#undef OPFORGE_KERNELS_MOVE_TABLE_INL_H
#else
#define OPFORGE_KERNELS_MOVE_TABLE_INL_H
#endif

#include "opforge/kernels/move/Bytes-inl.h"
#include "opforge/kernels/move/Tuning.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {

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
  if (bytes >= move_tuning::kLongRunBytes)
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

/// Runs a table over `blocks`. The combiner says how to read runs (`Reader`,
/// `pattern`), and what to do with a chunk's shuffled windows (`start`, `add`,
/// `store`).
template <int kBlocks = 8, typename Combiner>
HWY_INLINE void runBatches(Rows blocks, const BlockTable &table,
                           Combiner combiner) {
  bool suits = kBlocks <= 4 || blocks.outStride < move_tuning::kLargeBlockBytes;
  int64_t done = 0;
  for (; suits && done + kBlocks <= blocks.count; done += kBlocks)
    writeBatch<kBlocks>(blocks.slice(done, kBlocks), table, combiner);
  if constexpr (kBlocks > 1) {
    if (done < blocks.count)
      runBatches<(kBlocks > 4 ? 4 : kBlocks - 1)>(
          blocks.slice(done, blocks.count - done), table, combiner);
  }
}

} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // OPFORGE_KERNELS_MOVE_TABLE_INL_H
