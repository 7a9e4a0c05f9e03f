// Follows blocked tensors to everything that could read them.

#ifndef OPFORGE_OPS_ANALYSIS_BLOCKEDFLOW_H
#define OPFORGE_OPS_ANALYSIS_BLOCKEDFLOW_H

#include "opforge/ops/analysis/FunctionUsers.h"

namespace opforge::npu {

/// Reports each op of another dialect that a blocked tensor can reach through
/// casts, calls and control flow: it would read the padding as data, and lose
/// the layout. Our own operators are checked by their rules.
mlir::LogicalResult checkBlockedFlow(mlir::ModuleOp module,
                                     const FunctionUsers &users);

} // namespace opforge::npu

#endif // OPFORGE_OPS_ANALYSIS_BLOCKEDFLOW_H
