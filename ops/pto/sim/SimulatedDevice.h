// The simulator as an executor's device.

#ifndef OPFORGE_OPS_PTO_SIM_SIMULATEDDEVICE_H
#define OPFORGE_OPS_PTO_SIM_SIMULATEDDEVICE_H

#include "opforge/kernels/DeviceApi.h"
#include "opforge/ops/pto/sim/Simulator.h"

namespace opforge::pto {

class SimulatedDevice {
public:
  /// Told of each kernel that has run, with its trace if `traces` is set.
  using Listener = std::function<void(const OpforgeKernelCall &, Outcome,
                                      std::vector<TraceEvent>)>;

  /// For kernels that `checkChipRules` accepts, in the order of their numbers.
  /// They and the target must outlive it.
  SimulatedDevice(llvm::ArrayRef<mlir::func::FuncOp> kernels,
                  const Target &target, Listener listener = nullptr,
                  bool traces = false);

  /// It is the one stream of these.
  OpforgeDevice getFunctions();
  /// Null, or what went wrong. A broken rule also gets a diagnostic.
  const char *launch(const OpforgeKernelCall &call);

private:
  std::vector<mlir::func::FuncOp> kernels;
  std::vector<Simulator> simulators;
  Listener listener;
  bool traces;
};

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_SIM_SIMULATEDDEVICE_H
