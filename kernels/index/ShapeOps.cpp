// Writes the results of Shape and Range.

#include "opforge/tiling/ops/index/ShapeOps.h"

#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/simd/Unaligned.h"

namespace opforge {
namespace {

class ShapeKernel : public Kernel {
public:
  using Kernel::Kernel;

  Status run(const KernelArgs &args) const override {
    const auto &loops = getPlan().loops.get<ShapeLoops>();
    forEachTile(args, [&](size_t, const Box &box) {
      for (int64_t axis = box[0].begin; axis < box[0].end; ++axis)
        storeElement(args.outputs[0], axis, loops.dtype, loops.sizes[axis]);
    });
    return {};
  }
};

/// Computes each element on its own in `Wide`, so that no error builds up.
template <typename T, typename Wide>
class RangeKernel : public Kernel {
public:
  using Kernel::Kernel;

  Status run(const KernelArgs &args) const override {
    forEachTile(args, [&](size_t, const Box &box) {
      write(args.outputs[0], box[0], loadAt<T>(args.inputs[0], 0),
            loadAt<T>(args.inputs[2], 0));
    });
    return {};
  }

private:
  static void write(std::byte *out, Range range, Wide start, Wide delta) {
    for (int64_t index = range.begin; index < range.end; ++index)
      storeAt<T>(out, index,
                 static_cast<T>(start + static_cast<Wide>(index) * delta));
  }
};

} // namespace

std::unique_ptr<Kernel> makeShapeKernel(const Plan &plan) {
  return std::make_unique<ShapeKernel>(plan);
}

std::unique_ptr<Kernel> makeRangeKernel(const Plan &plan) {
  // Unsigned, because the product may wrap on the way to a result that fits.
  switch (plan.loops.get<RangeLoops>().dtype) {
  case DType::I32:
    return std::make_unique<RangeKernel<uint32_t, uint32_t>>(plan);
  case DType::I64:
    return std::make_unique<RangeKernel<uint64_t, uint64_t>>(plan);
  case DType::F32:
    return std::make_unique<RangeKernel<float, double>>(plan);
  default:
    return std::make_unique<RangeKernel<double, double>>(plan);
  }
}

} // namespace opforge
