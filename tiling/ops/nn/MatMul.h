// The loop nest of a matrix product.

#ifndef OPFORGE_TILING_OPS_NN_MATMUL_H
#define OPFORGE_TILING_OPS_NN_MATMUL_H

#include "opforge/tiling/common/SlidingWindow.h"

namespace opforge {

/// The grid is the output, as [batches, rows, columns].
struct MatMulLoops {
  static constexpr std::string_view kEngine = "matmul";

  struct Operand {
    /// As the result's, but 1 where the operand is broadcast.
    Ints batch;
    bool isTransposed;
  };

  DType dtype;
  /// Neighbouring axes that broadcast alike are merged.
  Ints batch;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  Operand left;
  Operand right;
  bool hasBias;
  ProductOperands operands;

  std::vector<std::string> describeAxes(size_t grid) const;
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_NN_MATMUL_H
