// Running products.

#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/simd/Unaligned.h"
#include "opforge/tiling/ops/math/Cumsum.h"

namespace opforge {
namespace {

/// An unsigned `T` serves signed integers too, since they wrap.
template <typename T>
class CumprodKernel : public Kernel {
public:
  explicit CumprodKernel(const Plan &plan)
      : Kernel(plan), loops(plan.loops.get<CumprodLoops>()) {}

  Status run(const KernelArgs &args) const override {
    forEachTile(args, [&](size_t, const Box &box) {
      std::vector<T> products(box[1].size());
      for (int64_t outer = box[0].begin; outer < box[0].end; ++outer) {
        std::ranges::fill(products, T{1});
        multiplyLines(args, outer, box[1].begin, products);
      }
    });
    return {};
  }

private:
  /// Those that lie side by side from `inner` on, one for each product.
  void multiplyLines(const KernelArgs &args, int64_t outer, int64_t inner,
                     std::span<T> products) const {
    const Lines &lines = loops.lines;
    for (int64_t step = 0; step < lines.size; ++step) {
      int64_t along = loops.isReversed ? lines.size - 1 - step : step;
      int64_t at = (outer * lines.size + along) * lines.inner + inner;
      for (T &running : products) {
        T next = running * loadAt<T>(args.inputs[0], at);
        storeAt<T>(args.outputs[0], at++, loops.isExclusive ? running : next);
        running = next;
      }
    }
  }

  const CumprodLoops &loops;
};

} // namespace

std::unique_ptr<Kernel> makeCumprodKernel(const Plan &plan) {
  DType dtype = plan.loops.get<CumprodLoops>().dtype;
  if (dtype == DType::F32)
    return std::make_unique<CumprodKernel<float>>(plan);
  if (dtype == DType::F64)
    return std::make_unique<CumprodKernel<double>>(plan);
  if (storageBits(dtype) == 32)
    return std::make_unique<CumprodKernel<uint32_t>>(plan);
  return std::make_unique<CumprodKernel<uint64_t>>(plan);
}

} // namespace opforge
