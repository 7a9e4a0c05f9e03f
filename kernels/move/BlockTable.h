// Precomputed shuffles for short rows.
//
// A 7x7 plane has rows shorter than a vector, so a loop over its segments would
// do little but branch. Instead the innermost axes are taken as one block, and
// a table says how to build each vector of it from loads and byte shuffles.
// Moves OR the shuffled loads together, and gradients add them. A longer row
// that is a copy but for its borders needs a table only for its two ends.

#ifndef OPFORGE_KERNELS_MOVE_BLOCKTABLE_H
#define OPFORGE_KERNELS_MOVE_BLOCKTABLE_H

#include "opforge/kernels/move/Rows.h"
#include "opforge/registry/Attributes.h"

#include <array>
#include <functional>
#include <optional>
#include <span>

namespace opforge {

/// A byte shuffle reaches this far. A 256-bit vector is two such windows.
constexpr int kWindowBytes = 16;
constexpr int kMaxWindows = 2;
using ByteLanes = std::array<uint8_t, size_t{kMaxWindows} * kWindowBytes>;

constexpr int kMaxBorderSteps = 4;

/// Offsets are in bytes from the start of the block.
struct BlockTable {
  /// A stretch long enough for a plain copy, or for a fill.
  struct Run {
    int64_t output;
    std::optional<int64_t> input;
    int64_t bytes;
    size_t chunksBefore;
  };
  /// One load for each window of a chunk, and where their bytes go. A lane with
  /// the top bit set gets zero.
  struct Step {
    ByteLanes lanes;
    std::array<int64_t, kMaxWindows> inputs;
  };
  /// One store, from the next `numSteps` steps.
  struct Chunk {
    /// All ones where an element has no source.
    ByteLanes fillMask;
    int32_t output;
    int32_t numSteps;
  };

  std::vector<Run> runs;
  std::vector<Chunk> chunks;
  std::vector<Step> steps;

  /// Set where a block is one row, with a chunk of this many steps at each end
  /// and at most one run between them.
  int borderSteps = 0;
  /// How far ahead such rows are prefetched.
  int64_t rowsAhead = 0;
  /// Whether other blocks are prefetched, and how much input for each chunk.
  bool prefetches = false;
  int64_t inputPerChunk = 0;

  /// A row is this axis and those after it.
  size_t firstAxis = 0;
  /// A block is this many rows, which are then `inStride` bytes apart in the
  /// input and dense in the output.
  int64_t period = 1;
  int64_t inStride = 0;

  bool suits(const Rows &rows) const {
    return rows.in &&
           (period == 1 || (rows.count >= period && rows.inStride == inStride));
  }

  /// Calls `run(const Rows &blocks)` to cover rows that the table suits.
  template <typename Function>
  void forBlocks(const Rows &rows, const Function &run) const {
    if (period == 1)
      return run(rows);
    run(Rows{rows.out, rows.in, rows.outStride * period, rows.inStride * period,
             rows.count / period});
    // The rows left over are done by a block that overlaps the one before.
    if (rows.count % period != 0)
      run(rows.slice(rows.count - period, 1));
  }
};

/// One output axis. Offsets and strides are in elements.
struct TableAxis {
  int64_t size;
  int64_t outputStride;
  /// Whether every tile holds all of it.
  bool isWhole;
  /// Its longest run with one source for each position.
  int64_t mainLength = 0;
  int64_t mainStride = 0;
  /// Appends the input offsets that a position reads, in order. It may stop
  /// once there are more than kMaxTableSources.
  std::function<void(int64_t position, Ints &sources)> sourcesAt;
};

constexpr size_t kMaxTableSources = 1 << 14;

struct TableOptions {
  int elementBytes;
  /// What one store writes: half a window, one, or two.
  int chunkBytes;
  /// What the whole launch reads and writes.
  int64_t bytesMoved;
  /// Whether the kernel takes several planes of bordered rows in one call.
  bool movesPlanes = false;
};

/// A table for the innermost of `axes`, if one would pay.
std::optional<BlockTable> buildBlockTable(std::span<const TableAxis> axes,
                                          const TableOptions &options);

} // namespace opforge

#endif // OPFORGE_KERNELS_MOVE_BLOCKTABLE_H
