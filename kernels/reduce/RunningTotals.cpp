// Running products, and running sums of exponentials.

#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/simd/Unaligned.h"
#include "opforge/tiling/ops/math/Cumsum.h"

#include <cmath>

namespace opforge {
namespace {

/// An unsigned `T` serves signed integers too, since they wrap.
template <typename T>
struct RunningProduct {
  T total = 1;
  void add(T x) { total *= x; }
};

struct RunningLogSum {
  double total = -std::numeric_limits<double>::infinity();
  void add(double x) {
    // Two equal infinities have no difference.
    double gap = x == total ? 0 : std::abs(x - total);
    total = std::max(total, x) + std::log1p(std::exp(-gap));
  }
};

template <typename T, typename Running>
class RunningKernel : public Kernel {
public:
  RunningKernel(const Plan &plan, const CumsumLoops &loops)
      : Kernel(plan), loops(loops) {}

  Status run(const KernelArgs &args) const override {
    forEachTile(args, [&](size_t, const Box &box) {
      std::vector<Running> totals(box[1].size());
      for (int64_t outer = box[0].begin; outer < box[0].end; ++outer) {
        std::ranges::fill(totals, Running());
        runAlongLines(args, outer, box[1].begin, totals);
      }
    });
    return {};
  }

private:
  /// Those that lie side by side from `inner` on, one for each total.
  void runAlongLines(const KernelArgs &args, int64_t outer, int64_t inner,
                     std::span<Running> totals) const {
    const Lines &lines = loops.lines;
    for (int64_t step = 0; step < lines.size; ++step) {
      int64_t along = loops.isReversed ? lines.size - 1 - step : step;
      int64_t at = (outer * lines.size + along) * lines.inner + inner;
      for (Running &running : totals) {
        Running before = running;
        running.add(loadAt<T>(args.inputs[0], at));
        storeAt<T>(
            args.outputs[0], at++,
            static_cast<T>((loops.isExclusive ? before : running).total));
      }
    }
  }

  const CumsumLoops &loops;
};

template <typename T>
using CumprodKernel = RunningKernel<T, RunningProduct<T>>;

} // namespace

std::unique_ptr<Kernel> makeCumprodKernel(const Plan &plan) {
  const auto &loops = plan.loops.get<CumprodLoops>();
  if (loops.dtype == DType::F32)
    return std::make_unique<CumprodKernel<float>>(plan, loops);
  if (loops.dtype == DType::F64)
    return std::make_unique<CumprodKernel<double>>(plan, loops);
  if (storageBits(loops.dtype) == 32)
    return std::make_unique<CumprodKernel<uint32_t>>(plan, loops);
  return std::make_unique<CumprodKernel<uint64_t>>(plan, loops);
}

std::unique_ptr<Kernel> makeLogCumsumKernel(const Plan &plan) {
  const auto &loops = plan.loops.get<LogCumsumLoops>();
  if (loops.dtype == DType::F32)
    return std::make_unique<RunningKernel<float, RunningLogSum>>(plan, loops);
  return std::make_unique<RunningKernel<double, RunningLogSum>>(plan, loops);
}

} // namespace opforge
