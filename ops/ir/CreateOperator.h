// Creates an op from an operator's name in the registry.

#ifndef OPFORGE_OPS_IR_CREATEOPERATOR_H
#define OPFORGE_OPS_IR_CREATEOPERATOR_H

#include "opforge/registry/Attributes.h"
#include "opforge/registry/TensorDesc.h"

#include <llvm/ADT/StringMap.h>
#include <mlir/IR/Builders.h>

namespace opforge::npu {

/// The built-in operators by name, each with its op, or `npu.custom` if it has
/// none.
using BuiltinOps = llvm::StringMap<mlir::OperationName>;
BuiltinOps listBuiltinOps(mlir::MLIRContext *context);

mlir::Operation *createOperator(mlir::OpBuilder &builder,
                                const BuiltinOps &builtins, mlir::Location loc,
                                llvm::StringRef name, mlir::ValueRange inputs,
                                const Attributes &attributes,
                                llvm::ArrayRef<TensorDesc> outputs);

} // namespace opforge::npu

#endif // OPFORGE_OPS_IR_CREATEOPERATOR_H
