// The inner loop for moves whose input and output are contiguous along
// different axes.

#ifndef OPFORGE_KERNELS_MOVE_TRANSPOSITION_H
#define OPFORGE_KERNELS_MOVE_TRANSPOSITION_H

#include "opforge/kernels/move/RowCopies.h"

namespace opforge {

/// What a transposition does about memory, where it is too large for the
/// caches.
struct Traffic {
  bool prefetchesInput = false;
  bool prefetchesOutput = false;
  /// Set where the output should pass the caches by.
  StreamLoop stream = nullptr;
};

/// The output has `rows` of contiguous `columns`. In the input, each column is
/// contiguous.
struct Transposition {
  int64_t rows;
  int64_t columns;
  /// The columns from this one on are fill.
  int64_t inputColumns;
  /// In bytes, from row to row of the output and from column to column of the
  /// input.
  int64_t outStride;
  int64_t inStride;
  /// A column shorter than a vector is loaded with what follows it, but never
  /// from here on.
  const std::byte *inputEnd;
  uint64_t pattern;
  Traffic traffic;
};

/// A side of this many elements, of up to this width, has a loop of its own.
constexpr int64_t kMaxInterleavedBytes = 4;
constexpr bool isInterleaved(int64_t side) { return side >= 2 && side <= 4; }

/// Transposes each of `matrices`.
using TransposeLoop = void (*)(const Rows &matrices,
                               const Transposition &shape);

/// An element may be a short run that moves as one, such as a 32-byte block of
/// lanes.
constexpr int64_t kMaxTransposedBytes = 64;

/// For a power of two up to kMaxTransposedBytes, and the best instruction set
/// that this CPU has.
TransposeLoop selectTransposeLoop(int64_t elementBytes);

} // namespace opforge

#endif // OPFORGE_KERNELS_MOVE_TRANSPOSITION_H
