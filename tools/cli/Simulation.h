// `opforge run --simulate`: a graph's launches, or one kernel, as tile
// programs.

#ifndef OPFORGE_TOOLS_CLI_SIMULATION_H
#define OPFORGE_TOOLS_CLI_SIMULATION_H

#include "opforge/ops/pto/lowering/Lowering.h"
#include "opforge/ops/pto/sim/Simulator.h"
#include "opforge/tools/cli/Arguments.h"
#include "opforge/tools/report/Json.h"

namespace opforge::tools {

/// An error with no message has been printed already.
class Simulation {
public:
  /// For a tiled function, or a kernel. The target must outlive it.
  static Result<Simulation> create(mlir::func::FuncOp function,
                                   const Target &target);

  /// For `Executor::setDevice`.
  Status runLaunch(size_t index, const KernelArgs &args);

  /// The inputs and the outputs' names of a kernel that was written by hand.
  static std::vector<Parameter> parametersOf(mlir::func::FuncOp kernel);
  static std::vector<std::string> resultNamesOf(mlir::func::FuncOp kernel);
  /// Runs that kernel. Its outputs start as zeros.
  Result<std::vector<Tensor>> runKernel(llvm::ArrayRef<TensorView> inputs);

  /// The traffic of each kernel's last run.
  void print(llvm::raw_ostream &stream) const;
  json::Value toJson() const;

private:
  explicit Simulation(const Target &target) : target(&target) {}
  Status run(size_t index, llvm::ArrayRef<std::byte *> arguments);

  const Target *target;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::vector<pto::LoweredLaunch> kernels;
  /// By kernel and core.
  std::vector<std::vector<pto::Traffic>> traffic;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_CLI_SIMULATION_H
