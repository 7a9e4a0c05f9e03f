#include "opforge/ops/driver/SimulatedChip.h"

namespace opforge::driver {

std::unique_ptr<SimulatedChip>
SimulatedChip::create(mlir::func::FuncOp function, const Target &target) {
  std::unique_ptr<SimulatedChip> chip(new SimulatedChip(function, target));
  if (mlir::failed(chip->programs.checkRules()))
    return nullptr;
  chip->table = chip->programs.describe();
  return chip;
}

Status SimulatedChip::attachTo(Executor &executor,
                               pto::SimulatedDevice::Listener listener,
                               bool traces) {
  auto kernels = llvm::map_to_vector(
      programs.getKernels(), [](const std::unique_ptr<pto::Kernel> &kernel) {
        return kernel->getFunction();
      });
  device.emplace(kernels, target, std::move(listener), traces);
  return executor.useDevice(table, device->getFunctions());
}

} // namespace opforge::driver
