// From a lowered module to a program that an executor can run.

#ifndef OPFORGE_OPS_HOST_JIT_H
#define OPFORGE_OPS_HOST_JIT_H

#include "opforge/ops/host/codegen/CompiledProgram.h"

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace opforge::npu {

/// The module's context must outlive this, since it holds the constants.
class JitProgram {
public:
  /// Compiles the function `entry` of a module that `--npu-lower-to-calls`
  /// made, and uses the module up. Fails with a diagnostic.
  static mlir::FailureOr<JitProgram> compile(mlir::ModuleOp module,
                                             llvm::StringRef entry);
  JitProgram(JitProgram &&) noexcept;
  ~JitProgram();

  const Program &getProgram() const { return compiled.program; }

private:
  explicit JitProgram(CompiledProgram compiled);
  llvm::Error link();

  CompiledProgram compiled;
  /// What the JIT reported before a lookup failed, such as a missing symbol.
  std::shared_ptr<std::string> causes = std::make_shared<std::string>();
  std::unique_ptr<llvm::orc::LLJIT> jit;
};

} // namespace opforge::npu

#endif // OPFORGE_OPS_HOST_JIT_H
