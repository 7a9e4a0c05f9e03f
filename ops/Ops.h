// The npu dialect: its attributes, interfaces and ops.

#ifndef OPFORGE_OPS_OPS_H
#define OPFORGE_OPS_OPS_H

#include "opforge/registry/Registry.h"

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Dialect.h>
#include <mlir/IR/OpDefinition.h>
#include <mlir/IR/OpImplementation.h>
#include <mlir/IR/TensorEncoding.h>
#include <mlir/Interfaces/InferTypeOpInterface.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

namespace opforge::npu {

/// Runs the shape rule on the op's own types and attributes, and accepts any
/// result type compatible with the answer. It never looks at the operands'
/// producers: if it did, folding one could make valid IR invalid.
mlir::LogicalResult verifyOperator(mlir::Operation *op);

} // namespace opforge::npu

#include "opforge/ops/Dialect.h.inc"
#include "opforge/ops/Interfaces.h.inc"

#define GET_ATTRDEF_CLASSES
#include "opforge/ops/Attrs.h.inc"

#define GET_OP_CLASSES
#include "opforge/ops/Ops.h.inc"

#endif // OPFORGE_OPS_OPS_H
