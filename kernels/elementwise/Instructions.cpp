#include "opforge/kernels/elementwise/Instructions.h"

#include "opforge/kernels/simd/Unaligned.h"

#include <cmath>

namespace opforge::map_reduce {

bool MapInstruction::operator()(const Block &block) const {
  Strip strip{.out = block.slots[out],
              .length = length.in(block.positions),
              .rows = rows.in(block.positions),
              .upcoming = block.upcoming};
  for (size_t index = 0; index < inputs.size(); ++index) {
    const auto &[slot, rowStride, step] = inputs[index];
    strip.inputs[index] = {block.slots[slot], rowStride, step};
  }
  return loop.run(strip);
}

bool SplatInstruction::operator()(const Block &block) const {
  moves.repeat({block.slots[out], block.slots[in.slot], kMaxStepBytes,
                in.rowStride, rows.in(block.positions)},
               kMaxStepBytes);
  return true;
}

void GatherInstruction::copy(size_t axis, int64_t positions,
                             const Rows &rows) const {
  const auto &[extent, inStride, outStride] = axes[axis];
  int64_t size = extent.in(positions);
  if (axis + 1 == axes.size()) {
    if (inStride != 0 && inStride != width)
      return moves.strided(rows, size, width, inStride);
    return (inStride == 0 ? moves.repeat : moves.copy)(rows, size * width);
  }
  if (axis == rowsAxis)
    return copy(axis + 1, positions,
                {rows.out, rows.in, outStride, inStride, size});
  for (int64_t index = 0; index < size; ++index)
    copy(axis + 1, positions,
         rows.shifted(index * outStride, index * inStride));
}

bool GatherInstruction::operator()(const Block &block) const {
  copy(0, block.positions, {block.slots[out], block.slots[in]});
  return true;
}

bool FoldInstruction::operator()(const Block &block) const {
  int64_t count = rows.in(block.positions);
  std::byte *totals = block.slots[accumulators];
  loops.start(totals, count);
  loops.rows(totals,
             {block.slots[in.slot], length, count, in.rowStride, loops.flip});
  loops.finish(block.slots[out], totals, count, length, loops.flip);
  return true;
}

bool SoftmaxInstruction::operator()(const Block &block) const {
  call.loop({block.slots[out], block.slots[in], length, 1,
             rows.in(block.positions), block.upcoming},
            call.takesLog);
  return true;
}

bool StandardizeInstruction::operator()(const Block &block) const {
  int64_t partBytes = storageBytes(dtype, length);
  std::byte *y = block.slots[results[0]];
  Upcoming upcoming = block.upcoming;
  for (int64_t row = 0; row < rows.in(block.positions); ++row) {
    const std::byte *in = block.slots[x.slot] + row * x.rowStride;
    auto [mean, variance] = call.loops.measure(in, parts * length);
    double rstd = 1 / std::sqrt(variance + call.epsilon);
    std::array statistics{mean, variance, rstd};
    for (size_t index = 0; index < statistics.size(); ++index) {
      std::byte *column = block.slots[results[1 + index]];
      if (dtype == DType::F64)
        storeAt<double>(column, row, statistics[index]);
      else
        storeAt<float>(column, row, static_cast<float>(statistics[index]));
    }
    for (int64_t part = 0; part < parts; ++part, y += partBytes) {
      auto at = [&](const Parameter &parameter) {
        const auto &[slot, rowStride, step] = parameter.rows;
        return Affine::Operand{block.slots[slot] + row * rowStride +
                                   part * parameter.partStride,
                               step};
      };
      call.loops.apply(y, in + part * partBytes, length,
                       {mean, rstd, at(gamma), at(beta)}, upcoming);
      upcoming.skip(length);
    }
  }
  return true;
}

} // namespace opforge::map_reduce
