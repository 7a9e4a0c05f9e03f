// From a plan to calls of a chip's kernels. The compiler does this for a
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

/// The kernel traps unless all of a call's second tensor lies in this range.
struct IndexRange {
  DType dtype;
  int64_t least;
  int64_t most;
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
  /// On a cube: those that its result needs.
  double multiplications = 0;
  std::optional<IndexRange> indices;
};

/// No calls, if nothing needs to run.
struct Schedule {
  /// The launch's inputs, its outputs, and then workspace.
  std::vector<Operand> tensors;
  std::vector<KernelCall> calls;
  /// By the tilers' own formulas, which need no tile program.
  double roughCycles = 0;
};

struct Launch {
  const Plan &plan;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;

  /// With the sizes of these tensors.
  Launch sizedAs(std::span<const TensorDesc> given,
                 std::span<const TensorDesc> results) &&;
};

/// The seconds that the tile program of a call is estimated to take.
using Estimator = std::function<double(const KernelCall &, const Schedule &)>;

/// Lists ways to run the launch with kernels that are made to measure, and
/// takes the one with the least estimate. An error is why the chip cannot run
/// it.
Result<Schedule> scheduleFixed(const Launch &launch, const Target &target,
                               const Estimator &estimate);

/// The same with the kernels of open sizes that there are. A deployed graph has
/// no tile programs to estimate, so this goes by `roughCycles`.
Result<Schedule>
scheduleOpen(const Launch &launch, const Target &target,
             const std::function<bool(const KernelClass &)> &hasKernel);

/// The kernels of open sizes that run this launch, and the same operator on
/// tensors of other sizes.
Result<std::vector<KernelClass>> listOpenKernels(const Launch &launch,
                                                 const Target &target);

} // namespace opforge::chip

#endif // OPFORGE_TILING_CHIP_SCHEDULE_H
