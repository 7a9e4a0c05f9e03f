// What a tool calls to gain opforge's dialects and passes.

#ifndef OPFORGE_OPS_INIT_H
#define OPFORGE_OPS_INIT_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace opforge {

/// Adds the npu dialect, and the upstream dialects that its passes read and
/// write.
void registerDialects(mlir::DialectRegistry &registry);

/// Adds the `--npu-*` passes and the `--npu-compile` pipeline to MLIR's global
/// pass registry.
void registerPasses();

} // namespace opforge

#endif // OPFORGE_OPS_INIT_H
