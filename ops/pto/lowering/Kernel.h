// One kernel: its tile program, and a simulator for it.

#ifndef OPFORGE_OPS_PTO_LOWERING_KERNEL_H
#define OPFORGE_OPS_PTO_LOWERING_KERNEL_H

#include "opforge/ops/pto/sim/Simulator.h"
#include "opforge/tiling/chip/Schedule.h"

namespace opforge::pto {

class Kernel {
public:
  /// Made to measure for one call. The target must outlive it.
  static std::unique_ptr<Kernel> forCall(const chip::KernelCall &call,
                                         const chip::Schedule &schedule,
                                         mlir::Location loc,
                                         const Target &target);
  /// Takes an argument block after its tensors: its words, and its tables.
  static std::unique_ptr<Kernel> forClass(const chip::KernelClass &open,
                                          mlir::Location loc,
                                          const Target &target);

  mlir::func::FuncOp getFunction() const { return *function; }
  Simulator &getSimulator();

  /// With no data in its tensors. The call must outlive the result.
  static Invocation bind(const chip::KernelCall &call,
                         const chip::Schedule &schedule);
  /// Fails with a diagnostic.
  mlir::FailureOr<Estimate> estimate(const chip::KernelCall &call,
                                     const chip::Schedule &schedule);

private:
  Kernel(const chip::KernelClass &signature, llvm::ArrayRef<int64_t> sizes,
         const chip::Block *known, mlir::Location loc, const Target &target);

  const Target &target;
  mlir::OwningOpRef<mlir::func::FuncOp> function;
  std::optional<Simulator> simulator;
  /// Only a kernel of fixed sizes is estimated, and it has one call.
  mlir::FailureOr<Estimate> lastEstimate;
};

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_LOWERING_KERNEL_H
