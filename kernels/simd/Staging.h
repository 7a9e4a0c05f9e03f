// Writing an output that is too large for the caches.
//
// An ordinary store first reads its cache line from memory, which adds half
// again to the traffic of a move. Streaming stores do not, but must fill whole
// lines. So a tile is built piece by piece in a buffer that stays in the L1
// cache, and each piece is streamed out.

#ifndef OPFORGE_KERNELS_SIMD_STAGING_H
#define OPFORGE_KERNELS_SIMD_STAGING_H

#include "opforge/kernels/move/RowCopies.h"
#include "opforge/tiling/TileGrid.h"

#include <cstring>

namespace opforge {

/// Whether the grid's output is too large to be wanted in the cache.
bool outgrowsCaches(const TileGrid &grid, int elementBytes);

class Staging {
public:
  static constexpr int64_t kUsualPieceBytes = 8192;
  static constexpr int64_t kMostPieceBytes = 2 * kUsualPieceBytes;
  /// For a grid whose axes have these `outputStrides`, in elements. Nothing
  /// unless it outgrows the caches. `scannedInput` is the number of input
  /// elements, if they are read more or less from first to last, and otherwise
  /// 0.
  static std::optional<Staging> choose(const TileGrid &grid,
                                       const Ints &outputStrides,
                                       int elementBytes, int64_t scannedInput,
                                       int64_t pieceBytes = kUsualPieceBytes);

  /// The largest box that `write` will ask for.
  const Ints &getPiece() const { return piece; }

  /// Writes `tile` of `output` through calls of `build(const Box &, std::byte
  /// *base)`, which writes a box as if the output began at `base`.
  template <typename Builder>
  void write(Box tile, std::byte *output, const std::byte *input,
             const Builder &build) const {
    alignas(kLineBytes) std::array<std::byte, kMostPieceBytes + kLineBytes>
        buffer;
    auto phaseOf = [&](int64_t offset) {
      return static_cast<int64_t>(reinterpret_cast<uintptr_t>(output + offset) %
                                  kLineBytes);
    };
    // The output bytes that the buffer holds, at the same phase within a line.
    Range held{0, 0};
    auto streamUpTo = [&](int64_t end) {
      const std::byte *staged = buffer.data() + phaseOf(held.begin);
      // Fetching later pieces' input meanwhile keeps reads and writes in
      // flight together.
      const std::byte *next =
          input +
          static_cast<int64_t>(static_cast<double>(end) * inputPerOutput);
      loops.stream(output + held.begin, staged, end - held.begin, next,
                   static_cast<int64_t>(kLineBytes * inputPerOutput));
      std::memmove(buffer.data() + phaseOf(end), staged + (end - held.begin),
                   held.end - end);
      held.begin = end;
    };
    forEachPiece(tile, 0, 0, [&](int64_t offset, int64_t bytes) {
      if (offset != held.end) {
        streamUpTo(held.end);
        held.begin = offset;
      }
      held.end = offset + bytes;
      build(tile, buffer.data() + phaseOf(held.begin) - held.begin);
      // A last line that is not full waits for the next piece.
      streamUpTo(std::max(held.begin, held.end - phaseOf(held.end)));
    });
    streamUpTo(held.end);
    loops.finishStreaming();
  }

private:
  /// Narrows `box` to each piece in turn, and calls `visit(offset, bytes)`.
  template <typename Visitor>
  void forEachPiece(Box &box, size_t axis, int64_t offset,
                    const Visitor &visit) const {
    Range whole = box[axis];
    for (int64_t begin = whole.begin; begin < whole.end; begin += piece[axis]) {
      box[axis] = {begin, std::min(begin + piece[axis], whole.end)};
      if (axis == cutAxis)
        visit(offset + begin * strides[axis], box[axis].size() * strides[axis]);
      else
        forEachPiece(box, axis + 1, offset + begin * strides[axis], visit);
    }
    box[axis] = whole;
  }

  MoveLoops loops;
  /// A piece is one position on the axes before this one, and all of those
  /// after it.
  size_t cutAxis = 0;
  Ints piece;
  /// In bytes.
  Ints strides;
  double inputPerOutput = 0;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_SIMD_STAGING_H
