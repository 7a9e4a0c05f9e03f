// Between MLIR's tensor types and the registry's descriptions of tensors.

#ifndef OPFORGE_OPS_IR_TYPES_H
#define OPFORGE_OPS_IR_TYPES_H

#include "opforge/ops/Dialect.h"

#include <mlir/IR/PatternMatch.h>

namespace opforge::npu {

/// Signless integers are signed.
Result<DType> toDType(mlir::Type element);
/// Signed integers are signless.
mlir::Type toElementType(DType dtype, mlir::MLIRContext *context);
/// The storage shape, for a blocked tensor.
Shape toShape(mlir::TensorType type);
/// Null unless the type records a blocked layout.
LayoutAttr getLayoutAttr(mlir::Type type);
Result<TensorDesc> describeType(mlir::Type type);

/// `type` with another shape. Its element type and encoding stay.
mlir::TensorType withShape(mlir::TensorType type, const Shape &shape);
/// `type` with the storage shape and layout of `desc`, which says at least as
/// much.
mlir::TensorType refineType(mlir::TensorType type, const TensorDesc &desc);

/// Changes a result's type. The uses that `keepsOldType` picks get a cast back.
void setResultType(mlir::OpResult result, mlir::Type type,
                   llvm::function_ref<bool(mlir::OpOperand &)> keepsOldType,
                   mlir::RewriterBase &rewriter);

mlir::TensorType toTensorType(const TensorDesc &desc,
                              mlir::MLIRContext *context);

/// `value`, or a `tensor.cast` of it if it has another type.
mlir::Value castIfNeeded(mlir::OpBuilder &builder, mlir::Value value,
                         mlir::Type type);

/// As MLIR prints it.
template <typename T>
std::string printed(T entity) {
  std::string text;
  llvm::raw_string_ostream(text) << entity;
  return text;
}

} // namespace opforge::npu

#endif // OPFORGE_OPS_IR_TYPES_H
