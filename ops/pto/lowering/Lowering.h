// From a tiled function to one kernel for each of its launches.

#ifndef OPFORGE_OPS_PTO_LOWERING_LOWERING_H
#define OPFORGE_OPS_PTO_LOWERING_LOWERING_H

#include "opforge/ops/ir/LaunchOps.h"
#include "opforge/ops/pto/ir/Dialect.h"
#include "opforge/tiling/Target.h"

namespace opforge::pto {

struct LoweredLaunch {
  mlir::func::FuncOp kernel;
  /// The launch's operands that are the kernel's first arguments. Its results
  /// are the rest.
  llvm::SmallVector<size_t> inputs;
};

/// Fails unless the target runs tile programs.
Status checkRunsTiles(const Target &target);

/// Adds the kernels to `module`, in the order of the launches. Their arguments'
/// locations have the tensors' names. What is not covered gets a diagnostic.
mlir::FailureOr<std::vector<LoweredLaunch>>
lowerLaunches(mlir::func::FuncOp function, const Target &target,
              mlir::ModuleOp module);

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_LOWERING_LOWERING_H
