// Runs a kernel on the host: as strictly as a device would, and with a model of
// how long it would take.

#ifndef OPFORGE_OPS_PTO_SIM_SIMULATOR_H
#define OPFORGE_OPS_PTO_SIM_SIMULATOR_H

#include "opforge/ops/pto/sim/Core.h"
#include "opforge/ops/pto/sim/Timeline.h"

namespace opforge::pto {

struct Estimate {
  /// Of the slowest core, without the cost of launching.
  double seconds = 0;
  /// That core's busiest pipe.
  Pipe bound = Pipe::S;
  /// Over all cores.
  TransferCounts transfers;

  /// Adds a kernel that runs after this one.
  void append(const Estimate &next);
};

/// One launch of a kernel.
struct Invocation {
  struct Memory {
    /// Null for a tensor whose values are not needed, which reads as zeros.
    std::byte *data;
    int64_t elements;
  };

  /// For a kernel whose sizes are fixed, with no data.
  static Invocation of(mlir::func::FuncOp kernel);

  llvm::SmallVector<Memory> arguments;
  int64_t cores;
};

struct Outcome {
  Unit unit = Unit::Vector;
  Estimate estimate;
  /// By core.
  std::vector<Traffic> traffic;
  /// Whether the data failed a `pto.require`, which ended the run.
  bool trapped = false;
};

class Interpreter;

/// A failure comes with a diagnostic.
class Simulator {
public:
  /// For a kernel that `checkChipRules` accepts. It and the target must outlive
  /// the simulator.
  Simulator(mlir::func::FuncOp kernel, const Target &target);
  Simulator(Simulator &&) noexcept;
  ~Simulator();

  /// Runs each core in turn, and checks every rule. Only outputs are written.
  mlir::FailureOr<Outcome> run(const Invocation &call,
                               std::vector<TraceEvent> *trace = nullptr);

  /// These two take a few trips of each uniform loop for all, and so take no
  /// longer for a large tensor than for a small one.
  mlir::FailureOr<Estimate> estimate(const Invocation &call);
  mlir::LogicalResult verify(const Invocation &call);

private:
  mlir::func::FuncOp kernel;
  const Target &target;
  std::unique_ptr<Interpreter> interpreter;
};

/// Checks the chip's rules. If its sizes are fixed, also runs it on zeros.
mlir::LogicalResult verifyKernel(mlir::func::FuncOp kernel,
                                 const Target &target);

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_SIM_SIMULATOR_H
