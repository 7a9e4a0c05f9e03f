// Copying and filling rows of any length, and running a block table. Included
// once for each Highway target.

#if defined(OPFORGE_KERNELS_BYTES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPFORGE_KERNELS_BYTES_INL_H
#undef OPFORGE_KERNELS_BYTES_INL_H
#else
#define OPFORGE_KERNELS_BYTES_INL_H
#endif

#include "opforge/kernels/BlockTable.h"

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t kVectorBytes = HWY_MIN(HWY_MAX_BYTES, 32);
template <int64_t kBytes>
using ByteTag = hn::FixedTag<uint8_t, kBytes>;

template <int64_t kBytes>
HWY_INLINE auto loadBytes(const void *from) {
  return hn::LoadU(ByteTag<kBytes>(), static_cast<const uint8_t *>(from));
}

template <typename V>
HWY_INLINE void storeBytes(V vector, void *to) {
  hn::Repartition<uint8_t, hn::DFromV<V>> bytes;
  hn::StoreU(hn::BitCast(bytes, vector), bytes, static_cast<uint8_t *>(to));
}

/// The first `kBytes` of `pattern` repeated.
template <int64_t kBytes>
HWY_INLINE auto splat(uint64_t pattern) {
  if constexpr (kBytes >= 8)
    return hn::BitCast(ByteTag<kBytes>(),
                       hn::Set(hn::FixedTag<uint64_t, kBytes / 8>(), pattern));
  else
    return loadBytes<kBytes>(&pattern);
}

/// `writeRows` for rows of more than one vector.
template <int64_t kElementBytes, typename Reader>
HWY_NOINLINE void writeLongRows(Rows rows, int64_t bytes, Reader read) {
  int64_t last = bytes - kVectorBytes;
  for (int64_t row = 0; row < rows.count; ++row) {
    std::byte *out = rows.out + row * rows.outStride;
    const std::byte *in = rows.in + row * rows.inStride;
    auto put = [&](int64_t offset) HWY_ATTR {
      storeBytes(read.template at<kVectorBytes>(in, offset), out + offset);
    };
    put(0);
    // From here on stores are aligned, if the elements are: one that straddles
    // two cache lines costs double.
    int64_t offset =
        kVectorBytes - static_cast<int64_t>(reinterpret_cast<uintptr_t>(out) &
                                            (kVectorBytes - kElementBytes));
    HWY_UNROLL(1)
    for (; offset + kVectorBytes < last; offset += 2 * kVectorBytes) {
      put(offset);
      put(offset + kVectorBytes);
    }
    if (offset < last)
      put(offset);
    put(last);
  }
}

/// Writes `bytes` of each row, taking them from `read.at<kBytes>(in, offset)` a
/// vector at a time. The last vector overlaps the one before, so nothing
/// outside the row is touched and no tail is done bytewise.
template <int64_t kElementBytes, int64_t kBytes = kVectorBytes, typename Reader>
HWY_INLINE void writeRows(Rows rows, int64_t bytes, Reader read) {
  if constexpr (kBytes > kElementBytes) {
    if (bytes < kBytes)
      return writeRows<kElementBytes, kBytes / 2>(rows, bytes, read);
  }
  int64_t last = bytes - kBytes;
  if (last > kBytes)
    return writeLongRows<kElementBytes>(rows, bytes, read);
  for (int64_t row = 0; row < rows.count; ++row) {
    std::byte *out = rows.out + row * rows.outStride;
    const std::byte *in = rows.in + row * rows.inStride;
    storeBytes(read.template at<kBytes>(in, 0), out);
    if (last != 0)
      storeBytes(read.template at<kBytes>(in, last), out + last);
  }
}

struct ForwardReader {
  template <int64_t kBytes>
  HWY_INLINE auto at(const std::byte *in, int64_t offset) const {
    return loadBytes<kBytes>(in + offset);
  }
};

struct PatternReader {
  uint64_t pattern;

  template <int64_t kBytes>
  HWY_INLINE auto at(const std::byte * /*in*/, int64_t /*offset*/) const {
    return splat<kBytes>(pattern);
  }
};

template <int64_t kElementBytes>
void fillRows(const Rows &rows, int64_t bytes, uint64_t pattern) {
  writeRows<kElementBytes>({rows.out, nullptr, rows.outStride, 0, rows.count},
                           bytes, PatternReader{pattern});
}

/// The windows of a step, side by side.
template <int64_t kBytes>
HWY_INLINE auto loadWindows(const std::byte *first, const std::byte *second) {
  if constexpr (kBytes > kWindowBytes)
    return hn::Combine(ByteTag<kBytes>(), loadBytes<kWindowBytes>(second),
                       loadBytes<kWindowBytes>(first));
  else
    return loadBytes<kWindowBytes>(first);
}

/// Builds each chunk of `kBlocks` blocks together, so that they share its table
/// entries and branches.
template <int kBlocks, typename Combiner>
HWY_INLINE void shuffleChunks(Rows blocks, const BlockTable &table,
                              Combiner combiner) {
  constexpr int64_t kBytes =
      std::max<int64_t>(Combiner::kChunkBytes, kWindowBytes);
  const BlockTable::Step *step = table.steps.data();
  for (const BlockTable::Chunk &chunk : table.chunks) {
    std::array<decltype(combiner.start(chunk)), kBlocks> values;
    values.fill(combiner.start(chunk));
    for (const BlockTable::Step *end = step + chunk.numSteps; step != end;
         ++step) {
      auto lanes = loadBytes<kBytes>(step->lanes.data());
      const std::byte *first = blocks.in + step->inputs[0];
      const std::byte *second = blocks.in + step->inputs[1];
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
}

/// Writes a run of at least one vector in each of `kBlocks` blocks.
template <int kBlocks, int64_t kElementBytes, typename Reader>
HWY_INLINE void writeRun(Rows blocks, int64_t bytes, Reader read) {
  // Aligning the stores pays from about here. Below, it is better to share the
  // loop among the blocks.
  constexpr int64_t kLongRunBytes = 384;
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

/// Runs a table over `blocks`. The combiner says how to read runs (`Reader`,
/// `pattern`), and what to do with a chunk's shuffled windows (`start`, `add`,
/// `store`).
template <int kBlocks = 8, typename Combiner>
HWY_INLINE void runTable(Rows blocks, const BlockTable &table,
                         Combiner combiner) {
  int64_t done = 0;
  for (; done + kBlocks <= blocks.count; done += kBlocks) {
    Rows batch{blocks.out + done * blocks.outStride,
               blocks.in + done * blocks.inStride, blocks.outStride,
               blocks.inStride, kBlocks};
    for (const BlockTable::Run &run : table.runs) {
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
    shuffleChunks<kBlocks>(batch, table, combiner);
  }
  if constexpr (kBlocks > 1) {
    if (done < blocks.count)
      runTable<(kBlocks > 4 ? 4 : kBlocks - 1)>(
          blocks.slice(done, blocks.count - done), table, combiner);
  }
}

} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // OPFORGE_KERNELS_BYTES_INL_H
