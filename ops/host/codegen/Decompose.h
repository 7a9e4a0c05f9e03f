// Rewrites for the upstream ops that do not lower as they are.

#ifndef OPFORGE_OPS_HOST_CODEGEN_DECOMPOSE_H
#define OPFORGE_OPS_HOST_CODEGEN_DECOMPOSE_H

#include <mlir/IR/BuiltinOps.h>

namespace opforge::npu {

/// Replaces the tensor ops that do not bufferize, or do not then become loops.
/// One that it cannot replace stays, for a later step to refuse.
void decomposeTensorOps(mlir::ModuleOp module);

/// Replaces strided copies and `memref.expand_shape`.
void decomposeMemRefOps(mlir::ModuleOp module);

/// Replaces math ops with calls to libm, and leaves no conversion to bf16 but
/// from f32.
void decomposeScalarOps(mlir::ModuleOp module);

} // namespace opforge::npu

#endif // OPFORGE_OPS_HOST_CODEGEN_DECOMPOSE_H
