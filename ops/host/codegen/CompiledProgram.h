// From a lowered module to a program's tables and its machine code.

#ifndef OPFORGE_OPS_HOST_CODEGEN_COMPILEDPROGRAM_H
#define OPFORGE_OPS_HOST_CODEGEN_COMPILEDPROGRAM_H

#include "opforge/kernels/runtime/Program.h"
#include "opforge/ops/host/codegen/Objects.h"
#include "opforge/ops/ir/Constants.h"

#include <mlir/IR/BuiltinOps.h>

namespace opforge::npu {

/// The symbols of `Program::entry` and, if there are calls,
/// `Program::outlined`.
constexpr llvm::StringLiteral kEntrySymbol = "opforge_entry";
constexpr llvm::StringLiteral kOutlinedSymbol = "opforge_outlined";

/// Tensor constants are bound by pointer, and never become LLVM constants. So
/// the module's context must outlive this.
struct CompiledProgram {
  /// Compiles the function `entry` of a module that `--npu-lower-to-calls`
  /// made, and uses the module up. Fails with a diagnostic.
  static mlir::FailureOr<CompiledProgram>
  compile(mlir::ModuleOp module, llvm::StringRef entry, Cpu cpu);

  /// Without its code, until the objects are linked.
  Program program;
  std::vector<ConstantData> constants;
  std::vector<Object> objects;
};

} // namespace opforge::npu

#endif // OPFORGE_OPS_HOST_CODEGEN_COMPILEDPROGRAM_H
