// Determinants by Gaussian elimination with partial pivoting, in f64.

#include "opforge/tiling/ops/math/Determinant.h"

#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/simd/Unaligned.h"

#include <cmath>

namespace opforge {
namespace {

/// Uses the matrix up.
double eliminate(std::span<double> matrix, int64_t order) {
  auto row = [&](int64_t index) {
    return matrix.subspan(index * order, order);
  };
  // The exponent is kept apart, so that only the result can overflow.
  double fraction = 1;
  int exponent = 0;
  for (int64_t column = 0; column < order; ++column) {
    int64_t best = column;
    for (int64_t below = column + 1; below < order; ++below)
      if (std::isnan(row(below)[column]) ||
          std::abs(row(below)[column]) > std::abs(row(best)[column]))
        best = below;
    std::span<double> top = row(column);
    if (best != column) {
      std::ranges::swap_ranges(top, row(best));
      fraction = -fraction;
    }
    int gained = 0;
    fraction = std::frexp(fraction * top[column], &gained);
    exponent += std::isfinite(fraction) ? gained : 0;
    for (int64_t below = column + 1; top[column] != 0 && below < order;
         ++below) {
      std::span<double> other = row(below);
      double factor = other[column] / top[column];
      for (int64_t at = column + 1; at < order; ++at)
        other[at] -= factor * top[at];
    }
  }
  return std::ldexp(fraction, exponent);
}

template <typename Real>
class DeterminantKernel : public Kernel {
public:
  using Kernel::Kernel;

  Status run(const KernelArgs &args) const override {
    int64_t size = order * order;
    forEachTile(args, [&](size_t, const Box &box) {
      std::vector<double> matrix(size);
      for (int64_t item = box[0].begin; item < box[0].end; ++item) {
        for (int64_t at = 0; at < size; ++at)
          matrix[at] = loadAt<Real>(args.inputs[0], item * size + at);
        storeAt<Real>(args.outputs[0], item,
                      static_cast<Real>(eliminate(matrix, order)));
      }
    });
    return {};
  }

private:
  int64_t order = getPlan().loops.template get<DeterminantLoops>().order;
};

} // namespace

std::unique_ptr<Kernel> makeDeterminantKernel(const Plan &plan) {
  if (plan.loops.get<DeterminantLoops>().dtype == DType::F64)
    return std::make_unique<DeterminantKernel<double>>(plan);
  return std::make_unique<DeterminantKernel<float>>(plan);
}

} // namespace opforge
