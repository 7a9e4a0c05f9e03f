// How matrix products read their operands, and what convolutions share with
// them.

#ifndef OPFORGE_INFERSHAPE_OPS_NN_MATMUL_H
#define OPFORGE_INFERSHAPE_OPS_NN_MATMUL_H

#include "opforge/infershape/Infer.h"

namespace opforge {

constexpr DTypeSet kProductTypes{DType::F16, DType::BF16, DType::F32};
constexpr DTypeSet kQuantizedTypes{DType::I8, DType::UI8};
constexpr DTypeSet kWideProductTypes{DType::I32, DType::UI32, DType::I64,
                                     DType::UI64, DType::F64};
constexpr size_t kBiasInput = 2;
/// In a product of integers, which has no bias.
constexpr size_t kFirstZeroPoint = 2;

/// Requires one element type of all inputs, and any bias to be [`channels`].
/// Where the bias knows that size better, it sets it.
Status matchTypesAndBias(const InferContext &ctx, Dim &channels);

/// An operand of a matrix product.
struct Matrices {
  std::vector<Dim> batch;
  /// The size that reaches the result. A vector has none.
  std::optional<Dim> kept;
  /// The axis that is summed over.
  size_t depthAxis;
  bool isTransposed;
};

/// Requires a rank of at least 1.
Matrices readMatrices(const OpContext &op, size_t input);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_NN_MATMUL_H
