// Constant folding, for every operator.

#ifndef OPFORGE_OPS_IR_CONSTANTFOLDING_H
#define OPFORGE_OPS_IR_CONSTANTFOLDING_H

#include <mlir/Interfaces/FoldInterfaces.h>

namespace opforge::npu {

/// Computes an op on small constants with its own kernel, so a folded result
/// has the bits that a run would give.
struct ConstantFolder : mlir::DialectFoldInterface {
  using DialectFoldInterface::DialectFoldInterface;

  mlir::LogicalResult
  fold(mlir::Operation *op, llvm::ArrayRef<mlir::Attribute> operands,
       llvm::SmallVectorImpl<mlir::OpFoldResult> &results) const final;
};

} // namespace opforge::npu

#endif // OPFORGE_OPS_IR_CONSTANTFOLDING_H
