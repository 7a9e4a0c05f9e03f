// Runs a kernel on the host, as strictly as a device would.

#ifndef OPFORGE_OPS_PTO_SIM_SIMULATOR_H
#define OPFORGE_OPS_PTO_SIM_SIMULATOR_H

#include "opforge/ops/pto/sim/Core.h"

namespace opforge::pto {

/// Checks the chip's rules, and runs each core in turn. Returns their traffic,
/// or fails with a diagnostic. Only the outputs among `arguments` are written.
mlir::FailureOr<std::vector<Traffic>>
simulate(mlir::func::FuncOp kernel, const Target &target,
         llvm::ArrayRef<std::byte *> arguments);

/// The same on inputs of zero. A kernel's path does not depend on its data, so
/// this checks every rule on every path.
mlir::LogicalResult verifyKernel(mlir::func::FuncOp kernel,
                                 const Target &target);

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_SIM_SIMULATOR_H
