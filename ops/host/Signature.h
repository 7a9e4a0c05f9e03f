// A function's dim names, bounds and conditions, as the runtime checks them.

#ifndef OPFORGE_OPS_HOST_SIGNATURE_H
#define OPFORGE_OPS_HOST_SIGNATURE_H

#include "opforge/kernels/runtime/Signature.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace opforge::npu {

/// For a tiled function that still has its body.
Signature readSignature(mlir::func::FuncOp function);

} // namespace opforge::npu

#endif // OPFORGE_OPS_HOST_SIGNATURE_H
