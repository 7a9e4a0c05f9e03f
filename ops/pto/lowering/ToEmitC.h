// Kernels as PTO C++.

#ifndef OPFORGE_OPS_PTO_LOWERING_TOEMITC_H
#define OPFORGE_OPS_PTO_LOWERING_TOEMITC_H

#include <mlir/IR/BuiltinOps.h>

namespace opforge::pto {

/// Replaces all that `module` holds by EmitC for its kernels, which must be
/// valid, and then for a function that launches each.
mlir::LogicalResult convertToEmitC(mlir::ModuleOp module);

/// Converts the module, and gives its C++. Fails with a diagnostic.
mlir::FailureOr<std::string> emitSource(mlir::ModuleOp module);

/// Letters, digits and single underscores, which is how the source spells a
/// kernel's name, and is also safe in a comment.
std::string toWords(llvm::StringRef text);

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_LOWERING_TOEMITC_H
