#include "opforge/ops/pto/ir/Hazards.h"

#include "opforge/registry/Math.h"

using namespace mlir;

namespace opforge::pto {

static std::string_view nameOf(Pipe pipe) { return stringifyPipe(pipe); }

static std::string_view nameOf(Operation *op) {
  return op->getName().getStringRef();
}

Hazards::Stamp Hazards::start(Operation *op, Pipe pipe) {
  return current = {op, pipe, ++issued[indexOf(pipe)]};
}

bool Hazards::isDone(const Stamp &earlier) const {
  return earlier.number <= done[indexOf(current.pipe)][indexOf(earlier.pipe)] ||
         (earlier.pipe == current.pipe && earlier.number == current.number);
}

Fault Hazards::describeRace(const Stamp &earlier, bool isWrite, bool wasWrite,
                            std::string_view memory) const {
  std::string cure =
      earlier.pipe == current.pipe
          ? fmt::format("a barrier on {}", nameOf(current.pipe))
          : fmt::format("a flag from {} to {}", nameOf(earlier.pipe),
                        nameOf(current.pipe));
  return {
      fmt::format("on {} {} {} that '{}' on {} may still be {}, expected {} "
                  "between them",
                  nameOf(current.pipe), isWrite ? "writes" : "reads", memory,
                  nameOf(earlier.op), nameOf(earlier.pipe),
                  wasWrite ? "writing" : "reading", cure),
      earlier.op, "the earlier instruction"};
}

void Hazards::requireDone(const Stamp &earlier, bool isWrite, bool wasWrite,
                          AssignOp tile) const {
  bool overtakesItself =
      current.pipe == Pipe::M || (current.pipe == Pipe::V && isa == Isa::A2A3);
  if (isDone(earlier) || (earlier.pipe == current.pipe && !overtakesItself))
    return;
  throw describeRace(earlier, isWrite, wasWrite,
                     fmt::format("bytes of '{}'", tile.getBuffer().str()));
}

void Hazards::access(AssignOp tile, int64_t address, int64_t bytes,
                     bool isWrite) {
  TileKind kind = bufferOf(tile.getType().getKind());
  std::vector<Block> &blocks = buffers[static_cast<size_t>(kind)];
  int64_t blockBytes = alignmentOf(kind);
  size_t end = divideCeil(address + bytes, blockBytes);
  blocks.resize(std::max(blocks.size(), end));
  StringAttr buffer = tile.getBufferAttr();
  for (size_t index = address / blockBytes; index < end; ++index) {
    Block &block = blocks[index];
    requireDone(block.write, isWrite, /*wasWrite=*/true, tile);
    if (isWrite) {
      for (const Stamp &read : block.reads)
        requireDone(read, isWrite, /*wasWrite=*/false, tile);
      block = {current, buffer, tile};
      continue;
    }
    if (block.buffer && block.buffer != buffer)
      throw Fault{
          fmt::format("reads '{}' at byte {}, which '{}' last wrote as '{}'; "
                      "expected live tiles to be disjoint, or to have one name",
                      buffer.str(), index * blockBytes, nameOf(block.write.op),
                      block.buffer.str()),
          block.tile, "the other tile"};
    block.reads[indexOf(current.pipe)] = current;
  }
}

Hazards::Flag &Hazards::flagOf(Pipe from, Pipe to, int64_t id) {
  if (id < 0 || id >= kFlagIds)
    throw Fault{
        fmt::format("has the id {}, expected 0 to {}", id, kFlagIds - 1)};
  return flags[numberOf(from, to, id)];
}

void Hazards::set(SetFlagOp op, int64_t id) {
  Flag &flag = flagOf(op.getFrom(), op.getTo(), id);
  if (flag.setBy)
    throw Fault{fmt::format("sets flag {} from {} to {} again, expected a "
                            "'pto.wait_flag' since the last 'pto.set_flag'",
                            id, nameOf(op.getFrom()), nameOf(op.getTo())),
                flag.setBy, "it was set here"};
  size_t from = indexOf(op.getFrom());
  flag.setBy = op;
  flag.clock = done[from];
  flag.clock[from] = issued[from];
}

void Hazards::wait(WaitFlagOp op, int64_t id) {
  Flag &flag = flagOf(op.getFrom(), op.getTo(), id);
  if (!flag.setBy)
    throw Fault{fmt::format("waits for ever: flag {} from {} to {} is clear, "
                            "expected a 'pto.set_flag' before it",
                            id, nameOf(op.getFrom()), nameOf(op.getTo())),
                flag.clearedBy, "it was cleared here"};
  for (auto [known, carried] :
       llvm::zip_equal(done[indexOf(op.getTo())], flag.clock))
    known = std::max(known, carried);
  flag = {nullptr, op};
}

void Hazards::barrier(Pipe pipe) {
  if (pipe == Pipe::ALL)
    done.fill(issued);
  else
    done[indexOf(pipe)][indexOf(pipe)] = issued[indexOf(pipe)];
}

void Hazards::requireScalarFlagsClear() const {
  for (size_t number :
       {numberOf(Pipe::V, Pipe::S, 0), numberOf(Pipe::S, Pipe::V, 0)})
    if (isa == Isa::A2A3 && flags[number].setBy)
      throw Fault{
          "uses flag 0 between V and S inside, expected no 'pto.set_flag' "
          "to hold it here",
          flags[number].setBy, "it was set here"};
}

Operation *Hazards::findSetFlag() const {
  const auto *set =
      llvm::find_if(flags, [](const Flag &flag) { return flag.setBy; });
  return set == flags.end() ? nullptr : set->setBy;
}

} // namespace opforge::pto
