// What the tiles of convolutions, matrix products and pools read.

#ifndef OPFORGE_TILING_COMMON_SLIDINGWINDOW_H
#define OPFORGE_TILING_COMMON_SLIDINGWINDOW_H

#include "opforge/infershape/common/SlidingWindow.h"
#include "opforge/tiling/Tiling.h"

namespace opforge {

/// The input positions that `count` neighbouring results read. With
/// `isTransposed`, the results are the axis's positions.
int64_t inputsUnder(const WindowAxis &axis, int64_t count,
                    bool isTransposed = false);

/// The same for all tiles of one channel together, each with its own halo. The
/// last entries of `tile` are those of `axes`.
double inputsUnderTiles(std::span<const WindowAxis> axes, const Ints &tile,
                        bool isTransposed = false);

/// Replaces the traffic of a plan's grid, once its tile is known.
void setBytesMoved(Plan &plan, double bytes, const Target &target);

/// "window 3 of 56 step 2 dilation 1 pad 1, 1".
std::string toString(const WindowAxis &axis);

/// The positions that storage has on an origin axis, lanes included.
int64_t roomOn(const TensorDesc &tensor, size_t axis);

/// How the tensors of a sum of products are stored.
struct ProductOperands {
  TensorDesc left;
  TensorDesc right;
  TensorDesc result;

  static ProductOperands of(const TilingContext &ctx) {
    return {ctx.input(0), ctx.input(1), ctx.output(0)};
  }

  /// A matrix instruction sums whole blocks. This grows the summed axis over
  /// the lanes that both operands have, and returns its size.
  int64_t includeLanes(size_t leftAxis, size_t rightAxis);
};

/// Sums of products, as `batches` results of [rows, the axes' results].
struct Products {
  int64_t batches;
  int64_t rows;
  /// The terms of a sum at each tap.
  int64_t depth;
  std::vector<WindowAxis> axes;
  bool isTransposed = false;
};

/// A tile keeps its sums in f32, while both operands pass through the buffer a
/// few terms at a time. It is about square, since each operand is read again
/// for each tile along the other.
Result<Plan> tileProducts(const TilingContext &ctx, Loops loops,
                          const Products &products);

} // namespace opforge

#endif // OPFORGE_TILING_COMMON_SLIDINGWINDOW_H
