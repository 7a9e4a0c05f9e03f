// The kernels that turn each line into one of the same length, where lines may
// lie side by side: running sums, and a softmax over an outer axis.

#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/reduce/LineRoutines.h"
#include "opforge/tiling/common/MapReduce.h"
#include "opforge/tiling/ops/math/Cumsum.h"

namespace opforge {
namespace {

class LineKernel : public Kernel {
public:
  LineKernel(const Plan &plan, Lines lines, DType dtype,
             std::function<void(LineBlock)> loop)
      : Kernel(plan), lines(lines), width(storageBytes(dtype, 1)),
        loop(std::move(loop)) {}

  Status run(const KernelArgs &args) const override {
    auto runFrom = [&](int64_t outer, int64_t inner, int64_t count) {
      int64_t offset = (outer * lines.size * lines.inner + inner) * width;
      loop({args.outputs[0] + offset, args.inputs[0] + offset, lines.size,
            lines.inner, count});
    };
    forEachTile(args, [&](size_t, const Box &box) {
      if (lines.inner == 1)
        return runFrom(box[0].begin, 0, box[0].size());
      for (int64_t outer = box[0].begin; outer < box[0].end; ++outer)
        runFrom(outer, box[1].begin, box[1].size());
    });
    return {};
  }

private:
  Lines lines;
  int64_t width;
  std::function<void(LineBlock)> loop;
};

} // namespace

std::unique_ptr<Kernel> makeStridedRowsKernel(const Plan &plan) {
  // Such rows never fuse, and only a softmax has them.
  const auto &nest = plan.loops.get<MapReduceLoops>();
  DType dtype = nest.reads.front().dtype;
  bool takesLog = nest.program.routines.front().routine == Routine::LogSoftmax;
  Lines lines{nest.axes.front().size, nest.rowLength(), nest.axes.back().size};
  return std::make_unique<LineKernel>(
      plan, lines, dtype,
      [takesLog, softmax = selectSoftmaxLoop(dtype)](LineBlock block) {
        softmax(block, takesLog);
      });
}

std::unique_ptr<Kernel> makeCumsumKernel(const Plan &plan) {
  const auto &nest = plan.loops.get<CumsumLoops>();
  return std::make_unique<LineKernel>(
      plan, nest.lines, nest.dtype,
      [&nest, cumsum = selectCumsumLoop(nest.dtype)](LineBlock block) {
        cumsum(block, nest.isExclusive, nest.isReversed);
      });
}

} // namespace opforge
