// Products of f64, and of 32- and 64-bit integers, which oneDNN lacks.

#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/simd/Unaligned.h"
#include "opforge/tiling/ops/nn/MatMul.h"

#include <cstring>

namespace opforge {
namespace {

/// Integers are unsigned here, so that they wrap.
template <typename Number>
class WideMatMulKernel : public Kernel {
public:
  explicit WideMatMulKernel(const Plan &plan)
      : Kernel(plan), loops(plan.loops.get<MatMulLoops>()) {}

  Status run(const KernelArgs &args) const override {
    forEachTile(args, [&](size_t, const Box &tile) {
      for (int64_t batch = tile[0].begin; batch < tile[0].end; ++batch)
        for (int64_t row = tile[1].begin; row < tile[1].end; ++row)
          multiplyRow(args, batch, row, tile[2]);
    });
    return {};
  }

private:
  void multiplyRow(const KernelArgs &args, int64_t batch, int64_t row,
                   Range columns) const {
    int64_t left =
        (loops.findMatrix(loops.left, batch) * loops.rows + row) * loops.depth;
    int64_t right =
        loops.findMatrix(loops.right, batch) * loops.depth * loops.columns +
        columns.begin;
    std::byte *sums =
        args.outputs[0] +
        ((batch * loops.rows + row) * loops.columns + columns.begin) *
            sizeof(Number);
    std::memset(sums, 0, columns.size() * sizeof(Number));
    for (int64_t term = 0; term < loops.depth; ++term, right += loops.columns) {
      auto factor = loadAt<Number>(args.inputs[0], left + term);
      for (int64_t column = 0; column < columns.size(); ++column) {
        Number sum = loadAt<Number>(sums, column) +
                     factor * loadAt<Number>(args.inputs[1], right + column);
        storeAt<Number>(sums, column, sum);
      }
    }
  }

  const MatMulLoops &loops;
};

} // namespace

std::unique_ptr<Kernel> makeWideMatMulKernel(const Plan &plan) {
  DType dtype = plan.loops.get<MatMulLoops>().dtype;
  if (dtype == DType::F64)
    return std::make_unique<WideMatMulKernel<double>>(plan);
  if (storageBits(dtype) == 32)
    return std::make_unique<WideMatMulKernel<uint32_t>>(plan);
  return std::make_unique<WideMatMulKernel<uint64_t>>(plan);
}

} // namespace opforge
