// Writes what inference found into a function's body.

#ifndef OPFORGE_OPS_TRANSFORMS_REFINE_H
#define OPFORGE_OPS_TRANSFORMS_REFINE_H

#include "opforge/ops/analysis/FunctionShapes.h"

namespace opforge::npu {

/// Reports the ops that cannot succeed: as a warning if one may not run, or
/// names an operator that is not registered. Fails if there was an error.
mlir::LogicalResult reportFailures(const FunctionShapes &shapes);

/// Sharpens result types, folds the shape computations that are constant, and
/// records on the function the conditions that this relied on. The operands of
/// returns may end up sharper than the signature.
void refineBody(mlir::FunctionOpInterface function,
                const FunctionShapes &shapes);

/// Makes the operand a cast to `type`, unless it has that type.
void castOperand(mlir::OpOperand &use, mlir::Type type);

} // namespace opforge::npu

#endif // OPFORGE_OPS_TRANSFORMS_REFINE_H
