// Rewrites of upstream ops, before bufferization, wherever upstream's own
// lowering would give a wrong or an unpredictable result.

#ifndef OPFORGE_OPS_HOST_CODEGEN_TENSORFIXES_H
#define OPFORGE_OPS_HOST_CODEGEN_TENSORFIXES_H

#include <mlir/IR/BuiltinOps.h>

namespace opforge::npu {

/// Crops for negative pads, zeroes tensors that are read before they are
/// written, and takes away every source of poison that an op opts in to.
void fixTensorOps(mlir::ModuleOp module);

} // namespace opforge::npu

#endif // OPFORGE_OPS_HOST_CODEGEN_TENSORFIXES_H
