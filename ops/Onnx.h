// ONNX models as modules of the npu dialect.

#ifndef OPFORGE_OPS_ONNX_H
#define OPFORGE_OPS_ONNX_H

#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/OwningOpRef.h>

namespace opforge {

/// Gives a module with the one function @main, or null after a diagnostic. Load
/// plugins into the context's registry first, so that nodes can reach their
/// rules. An input that has a default is that constant, unless it is among
/// `keptInputs`.
mlir::OwningOpRef<mlir::ModuleOp>
importOnnx(const std::string &path, mlir::MLIRContext *context,
           llvm::ArrayRef<std::string> keptInputs = {});

} // namespace opforge

#endif // OPFORGE_OPS_ONNX_H
