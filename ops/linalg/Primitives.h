// The primitives of element programs, as upstream ops on scalars.

#ifndef OPFORGE_OPS_LINALG_PRIMITIVES_H
#define OPFORGE_OPS_LINALG_PRIMITIVES_H

#include "opforge/registry/element/Program.h"

#include <mlir/IR/Builders.h>

namespace opforge::npu::upstream {

/// `operands` is the type of the last one, and `result` that of the result.
mlir::Value emitPrimitive(mlir::ImplicitLocOpBuilder &b, Primitive primitive,
                          DType operands, DType result, mlir::ValueRange x);

/// For one that divides integers: an i1 that is false if it divides by zero.
mlir::Value emitIsDefined(mlir::ImplicitLocOpBuilder &b, Primitive primitive,
                          DType dtype, mlir::ValueRange x);

} // namespace opforge::npu::upstream

#endif // OPFORGE_OPS_LINALG_PRIMITIVES_H
