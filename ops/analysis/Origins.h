// Where a dim comes from, for `--why` and for errors.

#ifndef OPFORGE_OPS_ANALYSIS_ORIGINS_H
#define OPFORGE_OPS_ANALYSIS_ORIGINS_H

#include "opforge/registry/TensorDesc.h"

#include <mlir/IR/Diagnostics.h>
#include <mlir/IR/Value.h>

namespace opforge::npu {

/// What is known of a value, by an analysis or by its type.
using DescribeValue =
    llvm::function_ref<std::optional<TensorDesc>(mlir::Value)>;

struct TensorAxis {
  mlir::Value value;
  size_t axis;

  bool operator==(const TensorAxis &) const = default;
};

struct DimOrigin {
  /// The first value to have the dim. The ops between hand it on unchanged.
  TensorAxis first;
  /// The operands' dims that its op made it from.
  llvm::SmallVector<TensorAxis> sizesRead;
  /// The operands whose elements its op made it from.
  llvm::SmallVector<mlir::Value> valuesRead;
};

/// Nothing is recorded during inference: this asks each rule on the way back
/// which of its inputs the dim follows.
DimOrigin traceDim(TensorAxis dim, DescribeValue describe);

/// "axis 1 of the argument 'x'", or "made by Pad from axis 0 of 'x' (5) and the
/// value of 'p'".
std::string describeOrigin(const DimOrigin &origin, DescribeValue describe);

/// The registry's name for an operator, and otherwise MLIR's.
std::string describeOp(mlir::Operation *op);

/// Adds a note at the origin of each of the error's culprits.
void noteOrigins(mlir::InFlightDiagnostic &diagnostic, mlir::Operation *op,
                 const Error &error, DescribeValue describe);

} // namespace opforge::npu

#endif // OPFORGE_OPS_ANALYSIS_ORIGINS_H
