// From a plan to calls of a vector core's kernels. The compiler does this for a
// launch of fixed sizes, and the runtime for any other.

#ifndef OPFORGE_TILING_CHIP_SCHEDULE_H
#define OPFORGE_TILING_CHIP_SCHEDULE_H

#include "opforge/tiling/Plan.h"
#include "opforge/tiling/chip/Kernels.h"

namespace opforge::chip {

/// One of a launch's tensors.
struct Operand {
  DType dtype;
  int64_t elements = 0;
  /// Its bits, if it is one element that the compiler knows.
  std::optional<uint64_t> constant;
  /// False for one that holds only axes or amounts.
  bool isData = true;
};

struct KernelCall {
  struct Grid {
    Ints extents;
    Ints tile;
  };

  KernelClass kernel;
  /// Its inputs and then its outputs, among the schedule's tensors.
  std::vector<size_t> tensors;
  Block block;
  /// For reports.
  std::vector<Grid> grids;
  int64_t tiles = 0;
  int64_t bufferBytes = 0;
};

/// No calls, if nothing needs to run.
struct Schedule {
  /// The launch's inputs, its outputs, and then workspace.
  std::vector<Operand> tensors;
  std::vector<KernelCall> calls;
};

struct Launch {
  const Plan &plan;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
};

/// The seconds that the tile program of a call is estimated to take.
using Estimator = std::function<double(const KernelCall &, const Schedule &)>;

/// Lists ways to run the launch, and takes the one with the least estimate. Its
/// kernels are made to measure, or else are among `open`. An error is the
/// reason why the chip cannot run it.
Result<Schedule> scheduleLaunch(const Launch &launch, const Target &target,
                                const Estimator &estimate,
                                const std::vector<KernelClass> *open = nullptr);

/// The kernels of open sizes that run this launch, and the same operator on
/// tensors of other sizes.
Result<std::vector<KernelClass>> listOpenKernels(const Launch &launch,
                                                 const Target &target);

} // namespace opforge::chip

#endif // OPFORGE_TILING_CHIP_SCHEDULE_H
