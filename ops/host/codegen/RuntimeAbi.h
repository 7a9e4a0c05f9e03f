// Ties outlined code to the functions of kernels/runtime/Runtime.h.

#ifndef OPFORGE_OPS_HOST_CODEGEN_RUNTIMEABI_H
#define OPFORGE_OPS_HOST_CODEGEN_RUNTIMEABI_H

#include <mlir/IR/BuiltinOps.h>

namespace opforge::npu {

/// Gives each function on tensors the signature `OpforgeOutlined`. It then
/// returns nothing, and so can be left anywhere, and never writes to an input.
void passOperandsThroughFrame(mlir::ModuleOp module);

/// For those functions in the LLVM dialect: sends their allocations, their
/// results and each failed `cf.assert` to the runtime.
void callRuntime(mlir::ModuleOp module);

} // namespace opforge::npu

#endif // OPFORGE_OPS_HOST_CODEGEN_RUNTIMEABI_H
