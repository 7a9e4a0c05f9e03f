// Rewrites of upstream's scalar ops and loops, wherever upstream's own lowering
// would give a wrong or an unpredictable result.

#ifndef OPFORGE_OPS_HOST_CODEGEN_SCALARFIXES_H
#define OPFORGE_OPS_HOST_CODEGEN_SCALARFIXES_H

#include <mlir/IR/BuiltinOps.h>

namespace opforge::npu {

/// Shifts and conversions to integers saturate, loop counters cannot overflow,
/// and a few functions get a more exact formula.
void fixScalarOps(mlir::ModuleOp module);

/// Runs once bf16 arithmetic is in f32: each op still rounds, and a maximum
/// tells -0 from +0.
void fixFloatOps(mlir::ModuleOp module);

} // namespace opforge::npu

#endif // OPFORGE_OPS_HOST_CODEGEN_SCALARFIXES_H
