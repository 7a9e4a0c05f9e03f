// `opforge run --simulate`: a graph's launches, or one kernel, as tile
// programs.

#ifndef OPFORGE_TOOLS_CLI_SIMULATION_H
#define OPFORGE_TOOLS_CLI_SIMULATION_H

#include "opforge/ops/driver/SimulatedChip.h"
#include "opforge/tools/cli/Arguments.h"
#include "opforge/tools/report/KernelRuns.h"
#include "opforge/tools/report/ProgressBar.h"

namespace opforge::tools {

/// An error with no message has been printed already.
class Simulation {
public:
  /// For a tiled function, or a kernel. The target must outlive it. With
  /// `traces`, it keeps each instruction's time.
  static Result<std::unique_ptr<Simulation>>
  create(mlir::func::FuncOp function, const Target &target, bool traces);

  /// Makes the simulator the executor's device. It must outlive the executor's
  /// last run.
  Status attachTo(Executor &executor);
  /// Before the graph runs again.
  void forgetRuns();
  /// Takes the progress bar off the terminal.
  void finishRuns() { progress.clear(); }

  /// The inputs and the outputs' names of a kernel that was written by hand.
  static std::vector<Parameter> parametersOf(mlir::func::FuncOp kernel);
  static std::vector<std::string> resultNamesOf(mlir::func::FuncOp kernel);
  /// Runs that kernel. Its outputs start as zeros.
  Result<std::vector<Tensor>> runKernel(llvm::ArrayRef<TensorView> inputs);

  const KernelRuns &getRuns() const { return runs; }
  void printTrace(llvm::raw_ostream &stream) const {
    runs.printTrace(stream, *target);
  }

private:
  Simulation(const Target &target, bool traces)
      : target(&target), traces(traces) {}

  void noteKernel(const OpforgeKernelCall &call, pto::Outcome outcome,
                  std::vector<pto::TraceEvent> trace);
  void noteHostLaunch(size_t index, const std::string &reason);

  const Target *target;
  bool traces;
  mlir::func::FuncOp handwritten;
  std::unique_ptr<driver::SimulatedChip> chip;
  ProgressBar progress;
  /// By launch, as the host would be named for running it.
  std::vector<HostRun> launches;
  size_t numForeignOps = 0;
  KernelRuns runs;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_CLI_SIMULATION_H
