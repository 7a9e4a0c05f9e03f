// Which ops of other dialects can run beside ours.

#ifndef OPFORGE_OPS_HOST_FOREIGNOPS_H
#define OPFORGE_OPS_HOST_FOREIGNOPS_H

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace opforge::npu {

constexpr llvm::StringLiteral kBadStepMessage =
    "the loop's step is zero or negative, expected at least 1";

/// Refuses each kind of op that nothing lowers, once and by name, and a body of
/// several blocks.
mlir::LogicalResult checkKnownOps(mlir::func::FuncOp function);

/// Refuses an op, or one inside it, whose types or regions upstream cannot
/// lower.
mlir::LogicalResult checkOutlinable(mlir::Operation *root);

/// Gives elementwise ops on unranked tensors the rank that inference found for
/// an operand, and left behind a cast.
void rankElementwiseOps(mlir::func::FuncOp function);

} // namespace opforge::npu

#endif // OPFORGE_OPS_HOST_FOREIGNOPS_H
