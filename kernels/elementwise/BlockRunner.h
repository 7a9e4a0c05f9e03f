// One thread's way through the blocks of a map-reduce nest.

#ifndef OPFORGE_KERNELS_ELEMENTWISE_BLOCKRUNNER_H
#define OPFORGE_KERNELS_ELEMENTWISE_BLOCKRUNNER_H

#include "opforge/kernels/Kernel.h"
#include "opforge/kernels/elementwise/BlockProgram.h"

namespace opforge::map_reduce {

class BlockRunner {
public:
  /// `scratch` is aligned for pointers.
  BlockRunner(const BlockProgram &program, const KernelArgs &args,
              std::byte *scratch);

  /// The error of the first instruction that failed, if one did.
  const std::string *getFault() const { return fault; }

  void runTile(const Box &tile);

  /// For a program that was compiled for ranges. Positions count row-major.
  void runRange(Range positions);
  /// `count` ranges of `length`, which start `stride` apart.
  void runRanges(int64_t first, int64_t length, int64_t stride, int64_t count);

  /// From now on, the buffer of the one output holds only what follows these
  /// bytes of it.
  void startOutputAt(int64_t bytes) { outputStart = bytes; }

private:
  using Kind = BlockProgram::Slot::Kind;
  using Position = std::array<int64_t, kMaxAxes>;

  std::byte *startOf(const BlockProgram::Slot &slot) const;
  void runBlock(const Position &at, int64_t positions);
  Upcoming findUpcoming() const;

  const BlockProgram &program;
  const KernelArgs &args;
  std::byte **slots;
  int64_t outputStart = 0;
  /// The size of the block that the invariant values were computed for.
  int64_t invariantPositions = 0;
  const std::string *fault = nullptr;
};

} // namespace opforge::map_reduce

#endif // OPFORGE_KERNELS_ELEMENTWISE_BLOCKRUNNER_H
