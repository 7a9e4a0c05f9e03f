// For each kind of plan, its candidates and its kernels of open sizes.

#ifndef OPFORGE_TILING_CHIP_SCHEMES_H
#define OPFORGE_TILING_CHIP_SCHEMES_H

#include "opforge/tiling/chip/Schedule.h"
#include "opforge/tiling/chip/TapMap.h"
#include "opforge/tiling/common/MapReduce.h"
#include "opforge/tiling/ops/index/Gather.h"

namespace opforge::chip {

/// A plan's place in a schedule.
struct Task {
  const Target &target;
  Sizes sizes;
  /// The schedule's, and the plan's among them.
  std::vector<Operand> tensors;
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;

  const Operand &input(size_t index) const { return tensors[inputs[index]]; }
  const Operand &output(size_t index) const { return tensors[outputs[index]]; }
  /// As many as its traffic is worth.
  int64_t countCores() const;
};

/// Each has the task's tensors, and may add workspace.
using Candidates = std::vector<Schedule>;

inline Error bufferIsTooSmall(const Target &target) {
  return makeError("no tile of it fits the {} bytes of {}'s buffer",
                   target.bufferBytes, target.name);
}

/// A strided map, as taps.
struct Move {
  struct Piece {
    TapPiece taps;
    size_t input = 0;
    size_t output = 0;
    bool fillsZero = false;
  };

  static Result<Move> of(const StridedMap &map);
  static Result<Move> of(const ResizeLoops &nearest);

  DType dtype;
  std::vector<Piece> pieces;
  std::optional<size_t> fillInput;
  uint64_t fillBits = 0;
};

Result<Candidates> listCandidates(const Move &move, const Task &task);
KernelClass openMoveKernel(const Task &task);

struct Fold {
  static Result<Fold> of(const GatherMap &map);
  static Result<Fold> of(const PoolLoops &pool);
  static Result<Fold> of(const ResizeLoops &resize);

  DType dtype;
  TapPiece taps;
  /// What does not depend on its tiles.
  FoldKernel kernel;
  /// For a kernel of open sizes: the inputs, and the entries of tables, that it
  /// has room for with each output.
  int64_t inputsEach;
  int64_t entriesEach;
};

Result<Candidates> listCandidates(const Fold &fold, const Task &task);
KernelClass openKernel(const Fold &fold, const Task &task);

Result<Candidates> listCandidates(const IndexLoops &loops, const Task &task);
Result<KernelClass> openKernel(const IndexLoops &loops, const Task &task);

/// The reduced axes need not be adjacent.
Result<Candidates> listCandidates(MapReduceLoops loops, const Task &task);
Result<std::vector<KernelClass>> openKernels(MapReduceLoops loops,
                                             const Task &task);

} // namespace opforge::chip

#endif // OPFORGE_TILING_CHIP_SCHEMES_H
