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
    /// The elements of its zero point, if it has one. They repeat over the rows
    /// of all left matrices, or the columns of all right ones.
    int64_t zeroPointSize = 0;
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
  /// The inputs after the two operands, in a product of 8-bit integers.
  size_t zeroPoints = 0;

  /// Which of an operand's matrices goes into matrix `index` of the result.
  int64_t findMatrix(const Operand &operand, int64_t index) const;
  std::vector<std::string> describeAxes(size_t grid) const;
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_NN_MATMUL_H
