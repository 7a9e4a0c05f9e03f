// From outlined functions on tensors to the LLVM dialect, by upstream's passes.

#ifndef OPFORGE_OPS_HOST_CODEGEN_LOWEROUTLINED_H
#define OPFORGE_OPS_HOST_CODEGEN_LOWEROUTLINED_H

#include <mlir/IR/BuiltinOps.h>

namespace opforge::npu {

/// Each function of the module becomes an `OpforgeOutlined`. It adds dialects
/// to the context, so no pass may be running. Fails with a diagnostic.
mlir::LogicalResult lowerOutlined(mlir::ModuleOp module);

} // namespace opforge::npu

#endif // OPFORGE_OPS_HOST_CODEGEN_LOWEROUTLINED_H
