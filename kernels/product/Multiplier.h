// The one matrix product under f32 convolutions, MatMul and attention. Strides
// are in bytes.

#ifndef OPFORGE_KERNELS_PRODUCT_MULTIPLIER_H
#define OPFORGE_KERNELS_PRODUCT_MULTIPLIER_H

#include "opforge/kernels/move/Transposition.h"
#include "opforge/kernels/product/ProductLoops.h"
#include "opforge/tiling/TileGrid.h"

namespace opforge {

/// A matrix whose columns come in strips of C0, as in a blocked format.
template <typename Byte>
struct Strips {
  Byte *data;
  int64_t rowStride;
  int64_t stripStride;
};

/// Where a product's sums go.
struct Sums {
  Strips<std::byte> out;
  /// Those of the whole result, and of the bias if there is one.
  int64_t columns;
  /// Whether `out` has the rest of its last strip, which then becomes zero.
  bool hasLanes;
  const std::byte *bias = nullptr;
  Finish finish;
};

class Multiplier {
public:
  /// Requires `hasProductLoops(c0)`.
  explicit Multiplier(int64_t c0) : c0(c0), loops(selectProductLoops(c0)) {}

  /// `columns` starts at a strip, and ends at one or with the result. Each sum
  /// takes its terms in order, however rows and columns are cut.
  void multiply(const LeftRows &left, Strips<const std::byte> right,
                Range columns, const Sums &sums) const;

  /// Copies `columns` of a plain matrix into dense strips, the first at `to`.
  /// One of its strides is an element.
  Strips<const std::byte> pack(std::byte *to, const std::byte *matrix,
                               int64_t rows, Range columns, int64_t rowStride,
                               int64_t columnStride) const;

  /// The panel that starts at `column`.
  template <typename Byte>
  VectorRows<Byte> panelOf(Strips<Byte> strips, int64_t column) const {
    return {strips.data + column / c0 * strips.stripStride +
                column % c0 * kFloatBytes,
            strips.rowStride,
            loops.lanes == c0 ? strips.stripStride : loops.lanes * kFloatBytes};
  }

  using PanelBias = std::array<float, kMostPanelColumns>;
  /// Zero past the bias's end.
  PanelBias biasOf(const Sums &sums, int64_t column) const;
  /// Clears the lanes of the first `rows`, if `columns` reaches them.
  void clearLanes(const Sums &sums, int64_t rows, Range columns) const;

  /// Cuts at multiples of this leave whole strips and whole panels.
  int64_t columnStep() const { return std::max(c0, loops.panelColumns()); }

  const int64_t c0;
  const ProductLoops loops;

private:
  void sumInBlocks(const Panel &whole, const Lookahead &after) const;
  void sumRagged(const Panel &whole, int64_t columns) const;

  MoveLoops moves = selectMoveLoops(kFloatBytes);
  TransposeLoop transpose = selectTransposeLoop(kFloatBytes);
};

} // namespace opforge

#endif // OPFORGE_KERNELS_PRODUCT_MULTIPLIER_H
