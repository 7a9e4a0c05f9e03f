// Chooses the ops of a function that run as one launch.

#ifndef OPFORGE_OPS_TRANSFORMS_FUSION_FUSIONGROUPS_H
#define OPFORGE_OPS_TRANSFORMS_FUSION_FUSIONGROUPS_H

#include "opforge/tiling/Target.h"

#include <mlir/Interfaces/FunctionInterfaces.h>

namespace opforge::npu {

struct FusionGroup {
  /// In the order that they run in. The launch takes the place of the last.
  llvm::SmallVector<mlir::Operation *> ops;

  /// The results that other ops use, starting with those of the last op.
  llvm::SmallVector<mlir::Value> findOutputs() const;
};

/// Each saves a launch at least.
std::vector<FusionGroup> findFusionGroups(mlir::FunctionOpInterface function,
                                          const Target &target);

} // namespace opforge::npu

#endif // OPFORGE_OPS_TRANSFORMS_FUSION_FUSIONGROUPS_H
