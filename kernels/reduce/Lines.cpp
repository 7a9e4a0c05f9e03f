// The kernels that turn each line into one of the same length.

#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/reduce/LineRoutines.h"
#include "opforge/tiling/ops/math/Softmax.h"
#include "opforge/tiling/ops/math/TopK.h"

namespace opforge {
namespace {

/// Calls `Loop` with each block of lines, and the nest.
template <typename Nest, typename Loop>
class LineKernel : public Kernel {
public:
  LineKernel(const Plan &plan, Loop loop)
      : Kernel(plan), nest(plan.loops.get<Nest>()), loop(loop) {}

  Status run(const KernelArgs &args) const override {
    const Lines &lines = nest.lines;
    int64_t width = storageBytes(nest.dtype, 1);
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
  const Nest &nest;
  Loop loop;
};

} // namespace

std::unique_ptr<Kernel> makeSoftmaxKernel(const Plan &plan) {
  const auto &nest = plan.loops.get<SoftmaxLoops>();
  auto loop = [&nest, softmax = selectSoftmaxLoop(nest.dtype)](
                  LineBlock block) { softmax(block, nest.takesLog); };
  return std::make_unique<LineKernel<SoftmaxLoops, decltype(loop)>>(plan, loop);
}

std::unique_ptr<Kernel> makeCumsumKernel(const Plan &plan) {
  const auto &nest = plan.loops.get<CumsumLoops>();
  auto loop = [&nest, cumsum = selectCumsumLoop(nest.dtype)](LineBlock block) {
    cumsum(block, nest.isExclusive, nest.isReversed);
  };
  return std::make_unique<LineKernel<CumsumLoops, decltype(loop)>>(plan, loop);
}

} // namespace opforge
