// Runs norm loops: each line is measured, and then rescaled while it is still
// in the cache.

#include "opforge/tiling/ops/math/Norm.h"

#include "opforge/kernels/elementwise/StripLoop.h"
#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/reduce/LineRoutines.h"

#include <cmath>
#include <cstring>

namespace opforge {
namespace {

using enum NormLoops::Statistics;

class NormKernel : public Kernel {
public:
  explicit NormKernel(const Plan &plan)
      : Kernel(plan), nest(plan.loops.get<NormLoops>()),
        loops(selectNormLoops(nest.dtype)),
        widen(findStripLoop("Widen", nest.dtype)),
        width(storageBytes(nest.dtype, 1)),
        wideWidth(storageBytes(accumulatorOf(nest.dtype), 1)) {}

  Status run(const KernelArgs &args) const override {
    Affine whole = loadParameters(args);
    forEachTile(args, [&](size_t, const Box &box) {
      for (int64_t line = box[0].begin; line < box[0].end; ++line)
        runLine(args, line, whole);
    });
    return {};
  }

private:
  Affine loadParameters(const KernelArgs &args) const {
    std::array<const std::byte *, 4> wide{};
    for (size_t index = 0; index < nest.parameters.size(); ++index) {
      auto [size, offset] = nest.parameters[index];
      wide[index] = offset ? args.workspace + *offset : args.inputs[index + 1];
      if (offset)
        widen.run(
            {args.workspace + *offset, {{{args.inputs[index + 1]}}}, size});
    }
    auto [gamma, beta, mean, variance] = wide;
    const Ints &steps = nest.within.back().inputStrides;
    Affine affine{.gamma = {gamma, steps[0]},
                  .beta = {beta, beta ? steps[1] : 0}};
    if (nest.statistics == Given) {
      loops.foldVariance(args.workspace, gamma, variance,
                         nest.parameters[0].size, nest.epsilon);
      affine.gamma.data = args.workspace;
      affine.mean = {mean, steps[0]};
    }
    return affine;
  }

  /// Moves the parameters to position `index` of `axes`.
  Affine advance(Affine affine, std::span<const ElementwiseLoops::Axis> axes,
                 int64_t index) const {
    for (size_t axis = axes.size(); axis-- > 0 && index != 0;) {
      const auto &[size, strides] = axes[axis];
      // A division costs as much as a short line.
      int64_t outer = index < size ? 0 : index / size;
      int64_t bytes = (index - outer * size) * wideWidth;
      index = outer;
      affine.gamma.data += bytes * strides[0];
      if (affine.beta.data)
        affine.beta.data += bytes * strides[1];
      if (nest.statistics == Given)
        affine.mean.data += bytes * strides[0];
    }
    return affine;
  }

  const std::byte *storeStatistic(std::byte *output, int64_t line,
                                  double value) const {
    std::byte *place = output + line * wideWidth;
    auto narrow = static_cast<float>(value);
    if (nest.dtype == DType::F64)
      std::memcpy(place, &value, sizeof(value));
    else
      std::memcpy(place, &narrow, sizeof(narrow));
    return place;
  }

  void runLine(const KernelArgs &args, int64_t line, Affine affine) const {
    int64_t size = nest.lines.size;
    const std::byte *x = args.inputs[0] + line * size * width;
    std::byte *y = args.outputs[0] + line * size * width;
    if (nest.statistics != Given) {
      bool centres = nest.statistics != Rstd;
      auto [mean, variance] = loops.measure(x, size, centres);
      affine.rstd = 1 / std::sqrt(variance + nest.epsilon);
      if (centres)
        affine.mean = {storeStatistic(args.outputs[1], line, mean)};
      storeStatistic(args.outputs.back(), line,
                     nest.statistics == MeanAndVariance ? variance
                                                        : affine.rstd);
    }
    if (size == 0)
      return;
    affine = advance(affine, nest.across, line);
    int64_t length = nest.within.back().size;
    std::span outerAxes(nest.within.begin(), nest.within.end() - 1);
    for (int64_t row = 0; row * length < size; ++row)
      loops.apply(y + row * length * width, x + row * length * width, length,
                  advance(affine, outerAxes, row));
  }

  const NormLoops &nest;
  NormLineLoops loops;
  StripLoop widen;
  int64_t width;
  int64_t wideWidth;
};

} // namespace

std::unique_ptr<Kernel> makeNormKernel(const Plan &plan) {
  return std::make_unique<NormKernel>(plan);
}

} // namespace opforge
