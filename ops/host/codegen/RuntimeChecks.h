// Checks that keep outlined code from crashing on bad data. Each is a
// `cf.assert` at the location of the op that it guards.

#ifndef OPFORGE_OPS_HOST_CODEGEN_RUNTIMECHECKS_H
#define OPFORGE_OPS_HOST_CODEGEN_RUNTIMECHECKS_H

#include <mlir/IR/BuiltinOps.h>

namespace opforge::npu {

/// What only the tensor and affine ops show: declared sizes, and divisors.
void checkTensorOps(mlir::ModuleOp module);

/// For bufferized code: bounds, shapes and loop steps.
void checkAccesses(mlir::ModuleOp module);

/// For code that will gain no more allocations: their sizes, and their success.
void checkAllocations(mlir::ModuleOp module);

/// For the LLVM dialect, where every dialect's divisions have met.
void checkDivisions(mlir::ModuleOp module);

} // namespace opforge::npu

#endif // OPFORGE_OPS_HOST_CODEGEN_RUNTIMECHECKS_H
