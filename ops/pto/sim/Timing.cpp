#include "opforge/ops/pto/sim/Timing.h"

#include "opforge/registry/Math.h"

using namespace mlir;

namespace opforge::pto {
namespace {

/// Whether pto-isa has the scalar pipe take part in it on A2/A3.
bool needsScalarPipe(Instruction instruction, DType dtype) {
  return instruction == Instruction::RepeatRows ||
         instruction == Instruction::ProductOfRows ||
         (infoOf(instruction).form == Form::OfRows &&
          kindOf(dtype) != DTypeKind::Float);
}

void timeOnVectorPipe(Timeline &timeline, const Issued &issued,
                      const Target &target) {
  auto [op, pipe, known, operands] = issued;
  Instruction instruction = known.value();
  // A mask or a reduction is less than what it is made of.
  const Tile &result = operands[0]->tile;
  const Tile &source = operands[1]->tile;
  bool isPacedBySource =
      source.op && (instruction == Instruction::Transpose ||
                    (instruction != Instruction::Gather &&
                     instruction != Instruction::GatherBlocks &&
                     source.lines() * source.lineBytes() >
                         result.lines() * result.lineBytes()));
  const Tile &tile = isPacedBySource ? source : result;
  timeline.run(op, pipe,
               cyclesOf(instruction,
                        {tile.dtype, tile.lines(), tile.length(),
                         tile.lineBytes() == tile.pitch},
                        target.speeds));
  if (target.isa == Isa::A2A3 && needsScalarPipe(instruction, tile.dtype))
    timeline.holdIssue(pipe);
}

/// A cube's transfer of memory that has no gaps is not slowed by short bursts.
Transfer describeCubeTransfer(const GlobalView &view, int64_t width,
                              const Speeds::Path &path, const Speeds &speeds) {
  int64_t bursts = view.rows;
  int64_t length = view.columns;
  bool isDense = view.rowStride == length;
  if (view.lanes > 0) {
    length *= view.lanes;
    bool joinsRows = view.rows == 1 || view.rowStride == length;
    length *= joinsRows ? view.rows : 1;
    bursts = view.blocks * (joinsRows ? 1 : view.rows);
    isDense = joinsRows && view.blockStride == length;
  }
  int64_t bytes = length * width;
  return {bursts, bursts * bytes,
          isDense ? chip::flatCycles(path, bursts * bytes, speeds)
                  : chip::cyclesOf(path, bursts, bytes, speeds)};
}

Transfer describeTransfer(const Issued &issued, const Speeds &speeds) {
  bool loads = issued.pipe == Pipe::MTE2;
  const Tile &tile = issued.operands[loads ? 0 : 1]->tile;
  const GlobalView &view = issued.operands[loads ? 1 : 0]->view;
  if (!tile.type.isOnCube())
    return {tile.lines(), tile.lines() * tile.lineBytes(),
            chip::cyclesOf(loads ? speeds.gmToUb : speeds.ubToGm, tile.lines(),
                           tile.lineBytes(), speeds)};
  if (loads)
    return describeCubeTransfer(view, tile.width(), speeds.gmToL1, speeds);
  return describeCubeTransfer(
      view, chip::widthOf(storedTypeOf(cast<StoreOp>(issued.op))),
      speeds.l0cToGm, speeds);
}

/// It moves whole fractals.
double cyclesToL0(const Tile &result, const Speeds &speeds) {
  bool isRight = result.type.getKind() == TileKind::Right;
  auto [kept, terms] = isRight ? std::pair(result.columns, result.rows)
                               : std::pair(result.rows, result.columns);
  if (result.type.getKind() != TileKind::Bias)
    kept = alignUp(kept, chip::kFractalRows);
  return chip::flatCycles(isRight ? speeds.l1ToL0b : speeds.l1ToL0a,
                          kept * alignUp(terms * result.width(), kBlockBytes),
                          speeds);
}

} // namespace

void timeInstruction(Timeline &timeline, const Issued &issued,
                     const Target &target) {
  auto [op, pipe, instruction, operands] = issued;
  const Tile &result = operands[0]->tile;
  if (isa<LoadOp, StoreOp>(op))
    return timeline.transfer(op, pipe, describeTransfer(issued, target.speeds));
  if (pipe == Pipe::MTE1)
    return timeline.run(op, pipe, cyclesToL0(result, target.speeds));
  if (const Tile &left = operands[1]->tile; pipe == Pipe::M)
    return timeline.run(op, pipe,
                        chip::productCycles(left.dtype, left.rows, left.columns,
                                            result.columns));
  if (instruction)
    return timeOnVectorPipe(timeline, issued, target);
  timeline.run(op, pipe, 1);
}

} // namespace opforge::pto
