// The passes of the npu dialect, and the pipeline made of them.

#ifndef OPFORGE_OPS_PASSES_H
#define OPFORGE_OPS_PASSES_H

#include "opforge/tiling/Target.h"

#include <mlir/Pass/Pass.h>

namespace opforge::npu {

#define GEN_PASS_DECL
#include "opforge/ops/Passes.h.inc"

/// For a target that is already loaded.
std::unique_ptr<mlir::Pass> createTilePass(Target target);

/// Inlines calls and infers shapes: all of `--npu-compile` that comes before
/// tiling.
void buildGraphPipeline(mlir::OpPassManager &manager);

/// All of `--npu-compile`.
void buildCompilePipeline(mlir::OpPassManager &manager,
                          const TilePassOptions &options = {});

} // namespace opforge::npu

#endif // OPFORGE_OPS_PASSES_H
