// Who refers to each function of a module.

#ifndef OPFORGE_OPS_ANALYSIS_FUNCTIONUSERS_H
#define OPFORGE_OPS_ANALYSIS_FUNCTIONUSERS_H

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/BuiltinOps.h>

namespace opforge::npu {

/// MLIR's SymbolUserMap is not used: it cannot look past an unregistered op
/// that has a region.
class FunctionUsers {
public:
  explicit FunctionUsers(mlir::ModuleOp module);

  /// Only direct calls can be adapted to a new signature.
  bool canChangeSignature(mlir::func::FuncOp function) const {
    return !otherwiseUsed.contains(function.getSymNameAttr());
  }

  /// Whether nothing in the module refers to it, so that every run starts
  /// there.
  bool isEntry(mlir::func::FuncOp function) const {
    return canChangeSignature(function) && !calls.contains(function);
  }

  llvm::SmallVector<mlir::func::CallOp>
  callsTo(mlir::Operation *function) const {
    return calls.lookup(function);
  }
  mlir::func::FuncOp calleeOf(mlir::func::CallOp call) const {
    return callees.lookup(call);
  }

private:
  llvm::DenseMap<mlir::Operation *, llvm::SmallVector<mlir::func::CallOp>>
      calls;
  llvm::DenseMap<mlir::Operation *, mlir::func::FuncOp> callees;
  llvm::DenseSet<mlir::StringAttr> otherwiseUsed;
};

} // namespace opforge::npu

#endif // OPFORGE_OPS_ANALYSIS_FUNCTIONUSERS_H
