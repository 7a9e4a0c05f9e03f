// What both upstream passes leave behind.

#ifndef OPFORGE_OPS_LINALG_CLEANUP_H
#define OPFORGE_OPS_LINALG_CLEANUP_H

#include <mlir/IR/BuiltinOps.h>

namespace opforge::npu {

/// Erases unused ops that have no effects. Operators stay, so that their errors
/// are still reported.
void eraseUnusedUpstreamOps(mlir::ModuleOp module);

} // namespace opforge::npu

#endif // OPFORGE_OPS_LINALG_CLEANUP_H
