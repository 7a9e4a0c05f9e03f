// Moves other dialects' ops out of a tiled function.

#ifndef OPFORGE_OPS_HOST_OUTLINE_H
#define OPFORGE_OPS_HOST_OUTLINE_H

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/SymbolTable.h>

namespace opforge::npu {

/// Leaves only launches, constants, casts, `scf.if`, `scf.while`, and calls to
/// new functions of bounded size, which hold everything else. Fails with a
/// diagnostic that names what cannot be lowered.
mlir::LogicalResult outlineForeignOps(mlir::func::FuncOp function,
                                      mlir::SymbolTable &symbols);

/// The dialects of the ops that `outlineForeignOps` adds.
void addOutliningDialects(mlir::DialectRegistry &registry);

} // namespace opforge::npu

#endif // OPFORGE_OPS_HOST_OUTLINE_H
