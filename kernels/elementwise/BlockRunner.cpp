#include "opforge/kernels/elementwise/BlockRunner.h"

namespace opforge::map_reduce {

BlockRunner::BlockRunner(const BlockProgram &program, const KernelArgs &args,
                         std::byte *scratch)
    : program(program), args(args),
      slots(reinterpret_cast<std::byte **>(scratch)) {
  for (size_t index = 0; index < program.slots.size(); ++index) {
    const BlockProgram::Slot &slot = program.slots[index];
    slots[index] =
        slot.kind == Kind::Scratch ? scratch + slot.offset : startOf(slot);
  }
}

void BlockRunner::runTile(const Box &tile) {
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

void BlockRunner::runRange(Range positions) {
  size_t cut = program.cutAxis;
  Position at;
  int64_t rest = positions.begin / program.positionsInside;
  for (size_t axis = cut; axis > 0; --axis) {
    at[axis] = rest % program.sizes[axis];
    rest /= program.sizes[axis];
  }
  at[0] = rest;
  for (int64_t left = positions.size() / program.positionsInside; left > 0;) {
    int64_t count =
        std::min({program.blockSize, program.sizes[cut] - at[cut], left});
    runBlock(at, count);
    left -= count;
    at[cut] += count;
    for (size_t axis = cut; axis > 0 && at[axis] == program.sizes[axis];
         --axis) {
      at[axis] = 0;
      ++at[axis - 1];
    }
  }
}

void BlockRunner::runRanges(int64_t first, int64_t length, int64_t stride,
                            int64_t count) {
  if (length == stride)
    return runRange({first, first + count * length});
  for (; count > 0; --count, first += stride)
    runRange({first, first + length});
}

/// One table holds all slots. No instruction writes an input or a constant.
std::byte *BlockRunner::startOf(const BlockProgram::Slot &slot) const {
  if (slot.kind == Kind::Output)
    return args.outputs[slot.index];
  return const_cast<std::byte *>(slot.kind == Kind::Input
                                     ? args.inputs[slot.index]
                                     : program.constants[slot.index].data());
}

void BlockRunner::runBlock(const Position &at, int64_t positions) {
  bool invariantsAreStale = positions > invariantPositions;
  for (size_t index = 0; index < program.numTensors; ++index) {
    const BlockProgram::Slot &slot = program.slots[index];
    int64_t offset =
        slot.offset - (slot.kind == Kind::Output ? outputStart : 0);
    for (size_t axis = 0; axis <= program.cutAxis; ++axis)
      offset += at[axis] * slot.strides[axis];
    std::byte *data = startOf(slot) + offset;
    invariantsAreStale |= slot.strides.back() == 0 && data != slots[index];
    slots[index] = data;
  }
  if (invariantsAreStale)
    invariantPositions = positions;
  for (size_t index = 0; index < program.instructions.size(); ++index) {
    const BlockProgram::Instruction &instruction = program.instructions[index];
    if (fault || (instruction.isInvariant && !invariantsAreStale))
      continue;
    if (!instruction.run(
            {positions, slots,
             index == program.fetcher ? findUpcoming() : Upcoming()}))
      fault = instruction.fault;
  }
}

Upcoming BlockRunner::findUpcoming() const {
  Upcoming upcoming;
  for (auto [slot, width, distance] : program.streams)
    upcoming.streams[upcoming.count++] = {slots[slot] + distance, width};
  return upcoming;
}

} // namespace opforge::map_reduce
