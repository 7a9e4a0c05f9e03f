// The inner loops of gradients. Sums start from +0 and are kept
// in `accumulatorOf(dtype)`.

#ifndef OPFORGE_KERNELS_MOVE_ROWSUMS_H
#define OPFORGE_KERNELS_MOVE_ROWSUMS_H

#include "opforge/kernels/move/BlockTable.h"
#include "opforge/registry/DType.h"

namespace opforge {

/// Lengths are in elements, and strides in bytes.
struct SumLoops {
  /// sums[i] += in[i], for each of `count` rows in turn.
  void (*addRows)(std::byte *sums, const std::byte *in, int64_t length,
                  int64_t count, int64_t stride);
  /// sums[i] += in[-i].
  void (*addReversed)(std::byte *sums, const std::byte *in, int64_t length);
  /// Rounds to the element type.
  void (*store)(std::byte *out, const std::byte *sums, int64_t length);

  /// Sums of one term: a copy, except that -0 becomes +0.
  void (*pass)(const Rows &rows, int64_t bytes);
  void (*table)(const Rows &blocks, const BlockTable &table);
  /// One block, from several input blocks.
  void (*tableOfSources)(std::byte *out,
                         std::span<const std::byte *const> sources,
                         const BlockTable &table);
  /// What the tables store at a time.
  int chunkBytes;
};

/// The loops for an arithmetic type, for the best instruction set that this CPU
/// has.
SumLoops selectSumLoops(DType dtype);

} // namespace opforge

#endif // OPFORGE_KERNELS_MOVE_ROWSUMS_H
