// A graph's tile programs, on the simulator as an executor's device.

#ifndef OPFORGE_OPS_DRIVER_SIMULATEDCHIP_H
#define OPFORGE_OPS_DRIVER_SIMULATEDCHIP_H

#include "opforge/kernels/runtime/Executor.h"
#include "opforge/ops/pto/lowering/Lowering.h"
#include "opforge/ops/pto/sim/SimulatedDevice.h"

namespace opforge::driver {

/// It holds IR, and so must go before the function's context does.
class SimulatedChip {
public:
  /// For a tiled function, and a target that `checkRunsTiles` accepts. Null
  /// after a diagnostic.
  static std::unique_ptr<SimulatedChip> create(mlir::func::FuncOp function,
                                               const Target &target);

  /// It must outlive the executor's last run.
  Status attachTo(Executor &executor,
                  pto::SimulatedDevice::Listener listener = nullptr,
                  bool traces = false);

  const pto::TilePrograms &getPrograms() const { return programs; }

private:
  SimulatedChip(mlir::func::FuncOp function, Target chip)
      : target(std::move(chip)), programs(function, target) {}

  Target target;
  pto::TilePrograms programs;
  ChipProgram table;
  std::optional<pto::SimulatedDevice> device;
};

} // namespace opforge::driver

#endif // OPFORGE_OPS_DRIVER_SIMULATEDCHIP_H
