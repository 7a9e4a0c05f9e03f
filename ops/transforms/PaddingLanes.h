// Tracks whether padding lanes are zero, and cleans them where they must be.

#ifndef OPFORGE_OPS_TRANSFORMS_PADDINGLANES_H
#define OPFORGE_OPS_TRANSFORMS_PADDINGLANES_H

#include <llvm/ADT/DenseSet.h>
#include <mlir/IR/Operation.h>

namespace opforge::npu {

/// Inserts a TransData to the same layout before each use that needs zeros and
/// might not get them. Those uses are: an op whose format rule says so; an op
/// that has no format rule, or a return, if an op that has one made the lanes
/// dirty; and `alsoNeeded`.
void cleanLanes(mlir::Operation *root,
                const llvm::DenseSet<mlir::OpOperand *> &alsoNeeded = {});

} // namespace opforge::npu

#endif // OPFORGE_OPS_TRANSFORMS_PADDINGLANES_H
