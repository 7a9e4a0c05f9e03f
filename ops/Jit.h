// From a lowered module to a program that an executor can run.

#ifndef OPFORGE_OPS_JIT_H
#define OPFORGE_OPS_JIT_H

#include "opforge/kernels/Program.h"
#include "opforge/ops/Constants.h"

#include <mlir/IR/BuiltinOps.h>

namespace mlir {
class ExecutionEngine;
} // namespace mlir

namespace opforge::npu {

/// Tensor constants are bound by pointer, and never become LLVM constants. So
/// the module's context must outlive this.
class JitProgram {
public:
  /// Compiles the function `entry` of a module that `--npu-lower-to-calls`
  /// made, and leaves the module in the LLVM dialect. Fails with a diagnostic.
  static mlir::FailureOr<JitProgram> compile(mlir::ModuleOp module,
                                             llvm::StringRef entry);
  JitProgram(JitProgram &&) noexcept;
  ~JitProgram();

  const Program &getProgram() const { return program; }

private:
  JitProgram();
  Status readEntry(mlir::Operation &entry);
  mlir::LogicalResult compileCalls(mlir::ModuleOp module,
                                   llvm::StringRef entry);

  Program program;
  std::vector<ConstantData> constants;
  std::unique_ptr<mlir::ExecutionEngine> engine;
};

} // namespace opforge::npu

#endif // OPFORGE_OPS_JIT_H
