// Runs pool loops in f32, which holds every type that they take. Each window is
// folded in row-major order, so that tiling cannot change a bit.

#include "opforge/tiling/ops/nn/Pool.h"

#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/nn/VectorPool.h"
#include "opforge/kernels/simd/Unaligned.h"

#include <cmath>

namespace opforge {
namespace {

class PoolKernel : public Kernel {
public:
  explicit PoolKernel(const Plan &plan)
      : Kernel(plan), loops(plan.loops.get<PoolLoops>()) {}

  Status run(const KernelArgs &args) const override {
    const std::byte *x = args.inputs[0];
    if (loops.dtype != DType::F32) {
      widen.run(args.workspace, x, loops.planes * planeSize * loops.lanes,
                args.threads);
      x = args.workspace;
    }
    forEachTile(args, [&](size_t, const Box &box) {
      if (vectors)
        return vectors->runTile(x, args.outputs[0], box);
      for (int64_t plane = box[0].begin; plane < box[0].end; ++plane)
        for (int64_t layer = box[1].begin; layer < box[1].end; ++layer)
          for (int64_t row = box[2].begin; row < box[2].end; ++row)
            for (int64_t column = box[3].begin; column < box[3].end; ++column)
              poolWindow(args, x, {plane, layer, row, column});
    });
    return {};
  }

private:
  using Kind = PoolLoops::Kind;

  struct Window {
    int64_t plane;
    int64_t layer;
    int64_t row;
    int64_t column;
  };

  /// Calls `visit(pixel of x)` for each tap that is not padding.
  void forEachTap(const Window &window, const auto &visit) const {
    RealTaps layers(depth, window.layer);
    RealTaps rows(height, window.row);
    RealTaps columns(width, window.column);
    for (int64_t layer = 0; layer < layers.count; ++layer)
      for (int64_t row = 0; row < rows.count; ++row)
        for (int64_t column = 0; column < columns.count; ++column)
          visit(window.plane * planeSize +
                (layers[layer] * height.positions + rows[row]) *
                    width.positions +
                columns[column]);
  }

  float findMean(const std::byte *x, const Window &window, int64_t lane) const {
    float sum = 0;
    forEachTap(window, [&](int64_t pixel) {
      sum += loadAt<float>(x, pixel * loops.lanes + lane);
    });
    return sum / (countTerms(loops.kind, depth, window.layer) *
                  countTerms(loops.kind, height, window.row) *
                  countTerms(loops.kind, width, window.column));
  }

  /// With its pixel, which is -1 if the window holds only padding.
  std::pair<float, int64_t>
  findMaximum(const std::byte *x, const Window &window, int64_t lane) const {
    float most = -INFINITY;
    int64_t index = -1;
    forEachTap(window, [&](int64_t pixel) {
      auto term = loadAt<float>(x, pixel * loops.lanes + lane);
      if (index < 0 || (!std::isnan(most) && !(term <= most))) {
        most = term;
        index = pixel;
      }
    });
    return {most, index};
  }

  void poolWindow(const KernelArgs &args, const std::byte *x,
                  const Window &window) const {
    int64_t offset =
        ((window.plane * depth.windows + window.layer) * height.windows +
         window.row) *
            width.windows +
        window.column;
    std::array<float, kMaxC0> results;
    for (int64_t lane = 0; lane < loops.lanes; ++lane) {
      if (loops.kind < Kind::Max) {
        results[lane] = findMean(x, window, lane);
        continue;
      }
      auto [most, index] = findMaximum(x, window, lane);
      results[lane] = most;
      if (loops.kind == Kind::ColumnMajorArgmax && index >= 0)
        index = toColumnMajor(index);
      if (loops.kind >= Kind::Argmax)
        storeAt<int64_t>(args.outputs[1], offset, index);
    }
    narrow.run(args.outputs[0] + offset * loops.lanes * elementBytes,
               std::as_bytes(std::span(results)).data(), loops.lanes);
  }

  int64_t toColumnMajor(int64_t index) const {
    int64_t within = 0;
    for (const WindowAxis *axis : {&width, &height, &depth}) {
      within = within * axis->positions + index % axis->positions;
      index /= axis->positions;
    }
    return index * planeSize + within;
  }

  const PoolLoops &loops;
  const WindowAxis &depth = loops.axes[0];
  const WindowAxis &height = loops.axes[1];
  const WindowAxis &width = loops.axes[2];
  int64_t planeSize = depth.positions * height.positions * width.positions;
  int64_t elementBytes = storageBytes(loops.dtype, 1);
  F32Conversion widen = F32Conversion::toF32(loops.dtype);
  F32Conversion narrow = F32Conversion::fromF32(loops.dtype);
  std::optional<VectorPool> vectors = VectorPool::create(loops);
};

} // namespace

std::unique_ptr<Kernel> makePoolKernel(const Plan &plan) {
  return std::make_unique<PoolKernel>(plan);
}

} // namespace opforge
