// Runs reduce loops: each strip of outputs is summed in an accumulator, and
// rounded once.

#include "opforge/kernels/Engines.h"
#include "opforge/kernels/SumLoops.h"

#include <cstring>

namespace opforge {
namespace {

class ReduceSumKernel : public Kernel {
public:
  explicit ReduceSumKernel(const Plan &plan)
      : Kernel(plan), nest(plan.loops.get<ReduceLoops>()),
        loops(selectSumLoops(nest.dtype)),
        partLoops(selectSumLoops(accumulatorOf(nest.dtype))),
        width(storageBits(nest.dtype) / 8),
        sumWidth(storageBits(accumulatorOf(nest.dtype)) / 8) {
    for (const ReduceLoops::Axis &axis : nest.kept)
      numOutputs *= axis.size;
  }

  Status run(const KernelArgs &args) const override {
    forEachTile(args, [&](size_t, const Box &box) {
      for (int64_t part = box[0].begin; part < box[0].end; ++part)
        reduceKept(args, box, part, 0, 0, args.inputs[0]);
    });
    if (nest.parts == 1)
      return {};
    partLoops.addRows(args.workspace, args.workspace + numOutputs * sumWidth,
                      numOutputs, nest.parts - 1, numOutputs * sumWidth);
    loops.store(args.outputs[0], args.workspace, numOutputs);
    return {};
  }

private:
  /// `row` is the output's index over the kept axes before `axis`.
  void reduceKept(const KernelArgs &args, const Box &box, int64_t part,
                  size_t axis, int64_t row, const std::byte *in) const {
    auto [size, stride] = nest.kept[axis];
    Range range = box[axis + 1];
    if (axis + 1 < nest.kept.size()) {
      for (int64_t index = range.begin; index < range.end; ++index)
        reduceKept(args, box, part, axis + 1, row * size + index,
                   in + index * stride * width);
      return;
    }
    int64_t terms = nest.reduced.front().size;
    Range share{terms * part / nest.parts, terms * (part + 1) / nest.parts};
    int64_t stripLength = kAccumulatorBytes / sumWidth;
    alignas(64) std::array<std::byte, kAccumulatorBytes> sums;
    for (int64_t first = range.begin; first < range.end; first += stripLength) {
      int64_t length = std::min(stripLength, range.end - first);
      int64_t output = row * size + first;
      std::memset(sums.data(), 0, length * sumWidth);
      addTerms(0, share, sums.data(), length, in + first * stride * width);
      if (nest.parts == 1)
        loops.store(args.outputs[0] + output * width, sums.data(), length);
      else
        std::memcpy(args.workspace + (part * numOutputs + output) * sumWidth,
                    sums.data(), length * sumWidth);
    }
  }

  /// Adds `range` of the reduced `axis`, and all of those after it, to `length`
  /// sums.
  void addTerms(size_t axis, Range range, std::byte *sums, int64_t length,
                const std::byte *in) const {
    int64_t stride = nest.reduced[axis].inputStride * width;
    if (axis + 1 < nest.reduced.size()) {
      for (int64_t index = range.begin; index < range.end; ++index)
        addTerms(axis + 1, {0, nest.reduced[axis + 1].size}, sums, length,
                 in + index * stride);
    } else if (stride == width) {
      loops.addTotals(sums, in + range.begin * stride, range.size(), length,
                      nest.kept.back().inputStride * width);
    } else {
      loops.addRows(sums, in + range.begin * stride, length, range.size(),
                    stride);
    }
  }

  const ReduceLoops &nest;
  SumLoops loops;
  SumLoops partLoops;
  int64_t width;
  int64_t sumWidth;
  int64_t numOutputs = 1;
};

} // namespace

std::unique_ptr<Kernel> makeReduceSumKernel(const Plan &plan) {
  return std::make_unique<ReduceSumKernel>(plan);
}

} // namespace opforge
