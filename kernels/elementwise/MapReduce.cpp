// Runs a map-reduce plan, one block at a time.

#include "opforge/kernels/elementwise/BlockProgram.h"
#include "opforge/kernels/elementwise/Tuning.h"
#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/launch/Workspace.h"
#include "opforge/kernels/move/Rows.h"

#include <atomic>

namespace opforge {
namespace map_reduce {
namespace {

/// One thread's way through its tiles.
class BlockRunner {
public:
  /// `scratch` is aligned for pointers.
  BlockRunner(const BlockProgram &program, const KernelArgs &args,
              std::byte *scratch)
      : program(program), args(args),
        slots(reinterpret_cast<std::byte **>(scratch)) {
    for (size_t index = 0; index < program.slots.size(); ++index) {
      const BlockProgram::Slot &slot = program.slots[index];
      slots[index] =
          slot.kind == Kind::Scratch ? scratch + slot.offset : startOf(slot);
    }
  }

  /// The error of the first instruction that failed, if one did.
  const std::string *getFault() const { return fault; }

  void runTile(const Box &tile) {
    size_t cut = program.cutAxis;
    Position at;
    for (size_t axis = 0; axis <= cut; ++axis)
      at[axis] = tile[axis].begin;
    while (at[0] < tile[0].end) {
      runBlock(at, std::min(program.blockSize, tile[cut].end - at[cut]));
      at[cut] += program.blockSize;
      for (size_t axis = cut; axis > 0 && at[axis] >= tile[axis].end; --axis) {
        at[axis] = tile[axis].begin;
        ++at[axis - 1];
      }
    }
  }

private:
  using Kind = BlockProgram::Slot::Kind;
  using Position = std::array<int64_t, kMaxAxes>;

  /// One table holds all slots. No instruction writes an input or a constant.
  std::byte *startOf(const BlockProgram::Slot &slot) const {
    if (slot.kind == Kind::Output)
      return args.outputs[slot.index];
    return const_cast<std::byte *>(slot.kind == Kind::Input
                                       ? args.inputs[slot.index]
                                       : program.constants[slot.index].data());
  }

  void runBlock(const Position &at, int64_t positions) {
    bool invariantsAreStale = positions > invariantPositions;
    for (size_t index = 0; index < program.numTensors; ++index) {
      const BlockProgram::Slot &slot = program.slots[index];
      std::byte *data = startOf(slot) + slot.offset;
      for (size_t axis = 0; axis <= program.cutAxis; ++axis)
        data += at[axis] * slot.strides[axis];
      invariantsAreStale |= slot.strides.back() == 0 && data != slots[index];
      slots[index] = data;
    }
    if (invariantsAreStale)
      invariantPositions = positions;
    for (const BlockProgram::Instruction &instruction : program.instructions) {
      bool isDue = invariantsAreStale || !instruction.isInvariant;
      if (isDue && !fault && !instruction.run({positions, slots}))
        fault = instruction.fault;
    }
  }

  const BlockProgram &program;
  const KernelArgs &args;
  std::byte **slots;
  /// The size of the block that the invariant values were computed for.
  int64_t invariantPositions = 0;
  const std::string *fault = nullptr;
};

class MapReduceKernel : public Kernel, public SizesOwnWorkspace {
public:
  explicit MapReduceKernel(const Plan &plan)
      : Kernel(plan),
        program(BlockProgram::compile(plan.loops.get<MapReduceLoops>(),
                                      plan.grids.front())) {}

  int64_t workspaceBytes() const override {
    return fitsStack()
               ? 0
               : getPlan().blockDim() * program.scratchBytes + kLineBytes;
  }

  Status run(const KernelArgs &args) const override {
    std::atomic<const std::string *> fault = nullptr;
    parallelFor(
        getPlan().blockDim(), args.threads, [&](int64_t begin, int64_t end) {
          alignas(kLineBytes) std::array<std::byte, kStackScratchBytes> stack;
          BlockRunner runner(program, args,
                             fitsStack() ? stack.data()
                                         : scratchOf(begin, args.workspace));
          getPlan().forEachTile({begin, end}, [&](size_t, const Box &tile) {
            runner.runTile(tile);
          });
          if (runner.getFault())
            fault = runner.getFault();
        });
    return fault ? Error{*fault} : Status();
  }

private:
  bool fitsStack() const { return program.scratchBytes <= kStackScratchBytes; }

  std::byte *scratchOf(int64_t core, void *workspace) const {
    size_t room = workspaceBytes();
    std::align(kLineBytes, 1, workspace, room);
    return static_cast<std::byte *>(workspace) + core * program.scratchBytes;
  }

  BlockProgram program;
};

} // namespace
} // namespace map_reduce

std::unique_ptr<Kernel> makeMapReduceKernel(const Plan &plan) {
  if (plan.loops.get<MapReduceLoops>().hasStridedRows())
    return makeStridedRowsKernel(plan);
  return std::make_unique<map_reduce::MapReduceKernel>(plan);
}

} // namespace opforge
