// Kernels as PTO C++.

#ifndef OPFORGE_OPS_PTO_LOWERING_TOEMITC_H
#define OPFORGE_OPS_PTO_LOWERING_TOEMITC_H

#include <mlir/IR/BuiltinOps.h>

namespace opforge::pto {

/// Replaces all that `module` holds by EmitC for its kernels, which must be
/// valid, and then for a function that launches each.
mlir::LogicalResult convertToEmitC(mlir::ModuleOp module);

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_LOWERING_TOEMITC_H
