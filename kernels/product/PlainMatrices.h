// The operands of an f32 MatMul, as a `Multiplier` takes them.

#ifndef OPFORGE_KERNELS_PRODUCT_PLAINMATRICES_H
#define OPFORGE_KERNELS_PRODUCT_PLAINMATRICES_H

#include "opforge/kernels/product/Multiplier.h"
#include "opforge/tiling/common/Host.h"
#include "opforge/tiling/ops/nn/MatMul.h"

namespace opforge {

/// The multiples of `stride`.
inline Ints stepsOf(int64_t count, int64_t stride) {
  Ints offsets(count);
  for (int64_t index = 0; index < count; ++index)
    offsets[index] = index * stride;
  return offsets;
}

/// For a left operand and a result that are plain. Batches count the result's
/// matrices.
class PlainMatrices {
public:
  PlainMatrices(const MatMulLoops &loops, int64_t mostRows)
      : loops(loops),
        multiplier(isPacked() ? loops.operands.right.blocking->layout.c0
                              : kStripColumns),
        rowStride((loops.left.isTransposed ? 1 : loops.depth) * kFloatBytes),
        rowOffsets(stepsOf(std::min(mostRows, loops.rows), rowStride)),
        termOffsets(
            stepsOf(loops.depth, (loops.left.isTransposed ? loops.rows : 1) *
                                     kFloatBytes)) {}

  bool isPacked() const { return loops.operands.right.blocking.has_value(); }

  /// The first `count` rows at `data`.
  LeftRows rowsAt(const std::byte *data, int64_t count) const {
    return {data, std::span(rowOffsets).first(count), termOffsets};
  }
  LeftRows rowsOf(const std::byte *left, int64_t batch, Range rows) const {
    int64_t matrix = loops.findMatrix(loops.left, batch);
    return rowsAt(left + matrix * loops.rows * loops.depth * kFloatBytes +
                      rows.begin * rowStride,
                  rows.size());
  }

  int64_t packedBytes(int64_t columns) const {
    return alignUp(columns, multiplier.c0) * loops.depth * kFloatBytes;
  }
  /// The strips from `columns.begin` on. Unless the operand is packed already,
  /// they are copied to `scratch`.
  Strips<const std::byte> stripsOf(const std::byte *right, int64_t batch,
                                   Range columns, std::byte *scratch) const {
    int64_t matrix = loops.findMatrix(loops.right, batch);
    if (isPacked())
      return {right + matrix * packedBytes(loops.columns) +
                  packedBytes(columns.begin),
              multiplier.c0 * kFloatBytes, packedBytes(1)};
    bool flips = loops.right.isTransposed;
    return multiplier.pack(
        scratch, right + matrix * loops.depth * loops.columns * kFloatBytes,
        loops.depth, columns, (flips ? 1 : loops.columns) * kFloatBytes,
        (flips ? loops.depth : 1) * kFloatBytes);
  }

  /// Writes `columns` results of each row, the first at `out`.
  void multiply(const LeftRows &left, Strips<const std::byte> right,
                int64_t columns, std::byte *out,
                const std::byte *bias = nullptr, Finish finish = {}) const {
    multiplier.multiply(
        left, right, {0, columns},
        {{out, loops.columns * kFloatBytes, multiplier.c0 * kFloatBytes},
         columns,
         /*hasLanes=*/false,
         bias,
         finish});
  }

  const MatMulLoops &loops;

private:
  Multiplier multiplier;
  int64_t rowStride;
  Ints rowOffsets;
  Ints termOffsets;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_PRODUCT_PLAINMATRICES_H
