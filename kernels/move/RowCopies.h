// The inner loops of data movement. They work by element width, whatever the
// type.

#ifndef OPFORGE_KERNELS_MOVE_ROWCOPIES_H
#define OPFORGE_KERNELS_MOVE_ROWCOPIES_H

#include "opforge/kernels/move/BlockTable.h"

namespace opforge {

/// A `pattern` is the fill element, repeated to 64 bits.
/// Copies past the caches. It prefetches beyond `ahead`, which moves on by
/// `aheadStep` for each line.
using StreamLoop = void (*)(std::byte *out, const std::byte *in, int64_t bytes,
                            const std::byte *ahead, int64_t aheadStep);

struct MoveLoops {
  void (*copy)(const Rows &rows, int64_t bytes);
  void (*fill)(const Rows &rows, int64_t bytes, uint64_t pattern);
  /// Fills each row with its one input element.
  void (*repeat)(const Rows &rows, int64_t bytes);
  /// Reads backwards from `rows.in`.
  void (*reverse)(const Rows &rows, int64_t bytes);
  /// Any steps, in bytes, one element at a time.
  void (*strided)(const Rows &rows, int64_t length, int64_t outStep,
                  int64_t inStep);
  void (*table)(const Rows &blocks, const BlockTable &table, uint64_t pattern);
  /// For a table that has `borderSteps`.
  void (*bordered)(const Planes &planes, const BlockTable &table,
                   uint64_t pattern);
  /// What `table` stores at a time.
  int chunkBytes;
  /// Null where ordinary stores are faster.
  StreamLoop stream;
  /// Makes what was streamed visible to other threads.
  void (*finishStreaming)();
};

/// The loops for 1-, 2-, 4- or 8-byte elements, for the best instruction set
/// that this CPU has.
MoveLoops selectMoveLoops(int elementBytes);

constexpr uint64_t repeatTo64Bits(uint64_t bits, int elementBytes) {
  for (int bytes = elementBytes; bytes < 8; bytes *= 2)
    bits |= bits << (8 * bytes);
  return bits;
}

} // namespace opforge

#endif // OPFORGE_KERNELS_MOVE_ROWCOPIES_H
