// The passes of the npu dialect, and the pipeline made of them.

#ifndef OPFORGE_OPS_PASSES_H
#define OPFORGE_OPS_PASSES_H

#include "opforge/ops/Precision.h"
#include "opforge/tiling/Target.h"

#include <mlir/Pass/Pass.h>

namespace opforge::npu {

enum class LayoutChoice : uint8_t { Best, Greedy, Local, None };

#define GEN_PASS_DECL
#include "opforge/ops/Passes.h.inc"

// For a target that is already loaded.
std::unique_ptr<mlir::Pass>
createDecomposePass(Target target, const DecomposePassOptions &options);
std::unique_ptr<mlir::Pass>
createAdaptToChipPass(Target target, const AdaptToChipPassOptions &options);
std::unique_ptr<mlir::Pass>
createAssignFormatsPass(Target target, const AssignFormatsPassOptions &options);
std::unique_ptr<mlir::Pass> createFusePass(Target target,
                                           const FusePassOptions &options);
std::unique_ptr<mlir::Pass> createTilePass(Target target);

struct Optimizations {
  LayoutChoice layout = LayoutChoice::Best;
  bool fuses = true;
  /// As the passes' `release-weights`.
  bool releasesWeights = false;
  Precision precision = Precision::F32;
};

/// Inlines calls and infers shapes, as `--npu-compile` starts by doing.
void buildGraphPipeline(mlir::OpPassManager &manager);

/// What follows that, up to launches: composites, folds, precision, formats,
/// fusion and tiling.
void buildLaunchPipeline(mlir::OpPassManager &manager, const Target &target,
                         Optimizations optimizations = {});

/// All of `--npu-compile`.
void buildCompilePipeline(mlir::OpPassManager &manager,
                          const TilePassOptions &options = {},
                          Optimizations optimizations = {});

} // namespace opforge::npu

#endif // OPFORGE_OPS_PASSES_H
