// Creates an op from an operator's name in the registry.

#ifndef OPFORGE_OPS_IR_CREATEOPERATOR_H
#define OPFORGE_OPS_IR_CREATEOPERATOR_H

#include "opforge/registry/Attributes.h"
#include "opforge/registry/TensorDesc.h"

#include <mlir/IR/Builders.h>

namespace opforge::npu {

bool isBuiltinOperator(llvm::StringRef name);

/// The operator's own op, or `npu.custom` if it has none.
mlir::Operation *createOperator(mlir::OpBuilder &builder, mlir::Location loc,
                                llvm::StringRef name, mlir::ValueRange inputs,
                                const Attributes &attributes,
                                llvm::ArrayRef<TensorDesc> outputs);

/// An `arith.constant`, or an `npu.constant` for a type that arith lacks.
mlir::Value createConstant(mlir::OpBuilder &builder, mlir::Location loc,
                           mlir::ElementsAttr elements);

} // namespace opforge::npu

#endif // OPFORGE_OPS_IR_CREATEOPERATOR_H
