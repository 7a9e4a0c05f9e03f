#include "opforge/kernels/move/RowCopies.h"

#include "opforge/kernels/move/Tuning.h"
#include "opforge/kernels/simd/NarrowTargets.h"
#include "opforge/kernels/simd/Unaligned.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "opforge/kernels/move/RowCopies.cpp"
#include <hwy/foreach_target.h>

#include "opforge/kernels/move/Bordered-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {
namespace {

void copyRows(const Rows &rows, int64_t bytes) {
  writeRows<1>(rows, bytes, ForwardReader());
}

void stream(std::byte *out, const std::byte *in, int64_t bytes,
            const std::byte *ahead, int64_t aheadStep) {
  // The lines at either end are shared with a neighbour, and are written in the
  // ordinary way.
  int64_t offset =
      std::min(bytes, static_cast<int64_t>(-reinterpret_cast<uintptr_t>(out) %
                                           kLineBytes));
  std::memcpy(out, in, offset);
  for (; offset + kLineBytes <= bytes;
       offset += kLineBytes, ahead += aheadStep) {
    if (aheadStep != 0)
      prefetchNextPages(ahead);
    for (int64_t part = offset; part < offset + kLineBytes;
         part += kVectorBytes)
      hn::Stream(loadBytes<kVectorBytes>(in + part), ByteTag<kVectorBytes>(),
                 reinterpret_cast<uint8_t *>(out + part));
  }
  std::memcpy(out + offset, in + offset, bytes - offset);
}

/// On Skylake's server cores, ordinary stores reach memory a fifth sooner.
bool streamingPays() {
#if HWY_TARGET == HWY_AVX2
  return !__builtin_cpu_is("skylake-avx512") &&
         !__builtin_cpu_is("cascadelake") && !__builtin_cpu_is("cooperlake");
#else
  return true;
#endif
}

template <typename Element>
struct BackwardReader {
  static constexpr int64_t kWidth = sizeof(Element);

  template <int64_t kBytes>
  HWY_INLINE auto at(const std::byte *in, int64_t offset) const {
    if constexpr (kBytes > kWindowBytes) {
      return hn::Combine(ByteTag<kBytes>(),
                         at<kBytes / 2>(in, offset + kBytes / 2),
                         at<kBytes / 2>(in, offset));
    } else {
      static constexpr ByteLanes kReversed = [] {
        ByteLanes lanes{};
        for (int64_t byte = 0; byte < kBytes; ++byte)
          lanes[byte] = static_cast<uint8_t>(byte ^ (kBytes - kWidth));
        return lanes;
      }();
      return hn::TableLookupBytes(
          loadBytes<kBytes>(in + kWidth - offset - kBytes),
          loadBytes<kBytes>(kReversed.data()));
    }
  }
};

template <typename Element>
void reverseRows(const Rows &rows, int64_t bytes) {
  writeRows<sizeof(Element)>(rows, bytes, BackwardReader<Element>());
}

template <typename Element>
void repeatRows(const Rows &rows, int64_t bytes) {
  for (int64_t row = 0; row < rows.count; ++row) {
    auto element = loadAt<Element>(rows.in + row * rows.inStride, 0);
    writeRows<sizeof(Element)>(
        {rows.out + row * rows.outStride, nullptr}, bytes,
        PatternReader{repeatTo64Bits(element, sizeof(Element))});
  }
}

/// Reads every other element. The second load ends with the last element that
/// is wanted, so it stays inside the input.
template <typename Element>
struct AlternateReader {
  static constexpr int64_t kWidth = sizeof(Element);

  template <int64_t kBytes>
  HWY_INLINE auto at(const std::byte *in, int64_t offset) const {
    const std::byte *low = in + 2 * offset;
    if constexpr (kBytes == kWidth) {
      return loadBytes<kBytes>(low);
    } else {
      const std::byte *high = low + kBytes - kWidth;
      hn::FixedTag<Element, kBytes / kWidth> tag;
      auto evens = hn::BitCast(tag, loadBytes<kBytes>(low));
      auto odds = hn::BitCast(tag, loadBytes<kBytes>(high));
      return hn::BitCast(
          ByteTag<kBytes>(),
          hn::ConcatEven(tag, hn::ShiftRightLanes<1>(tag, odds), evens));
    }
  }
};

template <typename Element>
void stridedRows(const Rows &given, int64_t length, int64_t outStep,
                 int64_t inStep) {
  constexpr int64_t kWidth = sizeof(Element);
  if (outStep == kWidth && inStep == 2 * kWidth)
    return writeRows<kWidth>(given, length * kWidth,
                             AlternateReader<Element>());
  Rows rows = given; // A copy, which the stores cannot alias.
  for (int64_t row = 0; row < rows.count; ++row)
    for (int64_t index = 0; index < length; ++index)
      std::memcpy(rows.out + row * rows.outStride + index * outStep,
                  rows.in + row * rows.inStride + index * inStep,
                  sizeof(Element));
}

template <typename Element>
struct MoveCombiner {
  static constexpr int64_t kChunkBytes = kVectorBytes;
  static constexpr int64_t kElementBytes = sizeof(Element);
  using Reader = ForwardReader;
  using Chunk = hn::Vec<ByteTag<kChunkBytes>>;

  uint64_t pattern;

  HWY_INLINE Chunk start(const BlockTable::Chunk &chunk) const {
    return hn::And(splat<kChunkBytes>(pattern),
                   loadBytes<kChunkBytes>(chunk.fillMask.data()));
  }
  HWY_INLINE Chunk add(Chunk value, Chunk shuffled) const {
    return hn::Or(value, shuffled);
  }
  HWY_INLINE void store(Chunk value, std::byte *out) const {
    storeBytes(value, out);
  }
};

template <typename Element>
void moveBlocks(const Rows &blocks, const BlockTable &table, uint64_t pattern) {
  runBatches(blocks, table, MoveCombiner<Element>{pattern});
}

void moveBordered(const Planes &planes, const BlockTable &table,
                  uint64_t pattern) {
  runBordered<move_tuning::kUnrolledVectors>(planes, table,
                                             MoveCombiner<uint8_t>{pattern});
}

template <typename Element>
MoveLoops loopsFor() {
  return {copyRows,
          fillRows<sizeof(Element)>,
          repeatRows<Element>,
          reverseRows<Element>,
          stridedRows<Element>,
          moveBlocks<Element>,
          moveBordered,
          MoveCombiner<Element>::kChunkBytes,
          streamingPays() ? stream : nullptr,
          hwy::FlushStream};
}

MoveLoops moveLoops(int elementBytes) {
  return withWordOf(elementBytes,
                    []<typename Word>(Word) { return loopsFor<Word>(); });
}

} // namespace
} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opforge {

HWY_EXPORT(moveLoops);

MoveLoops selectMoveLoops(int elementBytes) {
  return HWY_DYNAMIC_DISPATCH(moveLoops)(elementBytes);
}

} // namespace opforge
#endif
