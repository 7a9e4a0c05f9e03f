// From the ops in an `npu.fused` to the steps of a launch.

#ifndef OPFORGE_OPS_IR_FUSED_H
#define OPFORGE_OPS_IR_FUSED_H

#include "opforge/infershape/common/Fusion.h"
#include "opforge/ops/Ops.h"
#include "opforge/ops/ir/LaunchOps.h"

namespace opforge::npu {

/// Puts the ops of every `npu.fused` under `root` in its place. False if there
/// was none.
bool dissolveFusions(mlir::Operation *root);

struct FusedLaunch {
  llvm::SmallVector<mlir::Value> inputs;
  /// Of StepAttr.
  mlir::ArrayAttr steps;

  /// For operators in the order that they run in. `outputs` are among their
  /// results.
  static FusedLaunch of(llvm::ArrayRef<mlir::Operation *> ops,
                        mlir::ValueRange outputs);
};

/// `steps` may be null.
Result<std::vector<FusedStep>> readSteps(mlir::ArrayAttr steps);

} // namespace opforge::npu

#endif // OPFORGE_OPS_IR_FUSED_H
