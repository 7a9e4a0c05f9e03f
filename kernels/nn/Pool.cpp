// Runs pool loops in f32, which holds every type that they take. Each window is
// folded in row-major order, so that tiling cannot change a bit.

#include "opforge/tiling/ops/nn/Pool.h"

#include "opforge/kernels/elementwise/F32Conversion.h"
#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/nn/Tuning.h"
#include "opforge/kernels/simd/Unaligned.h"

#include <cmath>

namespace opforge {
namespace {

constexpr int64_t kFloatBytes = sizeof(float);

struct Sum {
  static constexpr float kIdentity = 0;
  static float combine(float total, float term) { return total + term; }
};

struct Max {
  static constexpr float kIdentity = -std::numeric_limits<float>::infinity();
  static float combine(float most, float term) {
    return std::isnan(term) ? term : std::max(most, term);
  }
};

/// The i in `among` for which `start + i * step` is from 0 to below `size`.
Range stepsInside(int64_t start, int64_t step, int64_t size, Range among) {
  auto stepsTo = [&](int64_t position) -> int64_t {
    if (start + among.begin * step >= position)
      return among.begin;
    if (start + (among.end - 1) * step < position)
      return among.end;
    return divideCeil(position - start, step);
  };
  return {stepsTo(0), stepsTo(size)};
}

/// The positions of a window that are not padding.
struct Taps {
  int64_t first;
  int64_t step;
  int64_t count;

  Taps(const WindowAxis &axis, int64_t window) : step(axis.dilation) {
    int64_t start = window * axis.stride - axis.low;
    Range inside = stepsInside(start, step, axis.positions, {0, axis.taps});
    first = start + inside.begin * step;
    count = inside.size();
  }
  int64_t operator[](int64_t tap) const { return first + tap * step; }
};

/// `kStride` is `stride`, for those that are worth a vector loop, or else 0.
template <typename Fold, int64_t kStride>
void foldTap(float *__restrict totals, const std::byte *__restrict terms,
             int64_t count, int64_t stride) {
#pragma omp simd
  for (int64_t at = 0; at < count; ++at)
    totals[at] = Fold::combine(
        totals[at],
        loadAt<float>(terms, at * (kStride == 0 ? stride : kStride)));
}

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
      int64_t step = nn_tuning::kPoolStripLength / loops.lanes;
      for (int64_t first = box[3].begin; first < box[3].end; first += step)
        poolStrips(args, x, box, box[3].intersect({first, first + step}));
    });
    return {};
  }

private:
  using Kind = PoolLoops::Kind;

  /// Neighbouring windows along the width.
  struct Windows {
    const std::byte *x;
    int64_t plane;
    Taps layers;
    Taps rows;
    Range columns;
  };

  /// The windows of a tile in these columns.
  void poolStrips(const KernelArgs &args, const std::byte *x, const Box &box,
                  Range columns) const {
    std::array<float, nn_tuning::kPoolStripLength> buffer;
    std::array<float, nn_tuning::kPoolStripLength> widths;
    std::span results = std::span(buffer).first(columns.size() * loops.lanes);
    for (int64_t column = columns.begin; column < columns.end; ++column)
      std::fill_n(&widths[(column - columns.begin) * loops.lanes], loops.lanes,
                  countTerms(width, column));
    for (int64_t plane = box[0].begin; plane < box[0].end; ++plane)
      for (int64_t layer = box[1].begin; layer < box[1].end; ++layer)
        for (int64_t row = box[2].begin; row < box[2].end; ++row) {
          Windows windows{x, plane, {depth, layer}, {height, row}, columns};
          int64_t offset =
              ((plane * depth.windows + layer) * height.windows + row) *
                  width.windows +
              columns.begin;
          if (loops.kind >= Kind::Argmax) {
            findMaxima(windows, results,
                       args.outputs[1] + offset * sizeof(int64_t));
          } else if (loops.kind == Kind::Max) {
            fold<Max>(windows, results);
          } else {
            fold<Sum>(windows, results);
            float rows = countTerms(depth, layer) * countTerms(height, row);
            for (size_t at = 0; at < results.size(); ++at)
              results[at] /= rows * widths[at];
          }
          narrow.run(args.outputs[0] + offset * loops.lanes * elementBytes,
                     std::as_bytes(results).data(), std::ssize(results));
        }
  }

  /// One axis's factor of the divisor of a mean.
  float countTerms(WindowAxis axis, int64_t window) const {
    if (loops.kind == Kind::MeanWithPadding) {
      axis.positions += axis.low + axis.high;
      axis.low = 0;
    }
    return static_cast<float>(Taps(axis, window).count);
  }

  /// Calls `visit(offset in x)` for each row of the input under the windows.
  template <typename Visitor>
  void forEachRow(const Windows &windows, const Visitor &visit) const {
    for (int64_t layer = 0; layer < windows.layers.count; ++layer)
      for (int64_t row = 0; row < windows.rows.count; ++row)
        visit(windows.plane * planeSize +
              (windows.layers[layer] * height.positions + windows.rows[row]) *
                  width.positions);
  }

  template <typename Visitor>
  void forEachTap(const Windows &windows, int64_t column,
                  const Visitor &visit) const {
    Taps taps(width, column);
    forEachRow(windows, [&](int64_t row) {
      for (int64_t tap = 0; tap < taps.count; ++tap)
        visit(row + taps[tap]);
    });
  }

  /// `kLanes` is `loops.lanes`, for those worth keeping in registers, or else
  /// 0.
  template <typename Fold, int64_t kLanes>
  void foldLanes(const Windows &windows, float *results) const {
    const int64_t lanes = kLanes == 0 ? loops.lanes : kLanes;
    for (int64_t column = windows.columns.begin; column < windows.columns.end;
         ++column, results += lanes) {
      std::array<float, kLanes == 0 ? kMaxC0 : kLanes> totals;
      totals.fill(Fold::kIdentity);
      forEachTap(windows, column, [&](int64_t at) {
        foldTap<Fold, 1>(totals.data(), windows.x + at * lanes * kFloatBytes,
                         lanes, 1);
      });
      std::copy_n(totals.begin(), lanes, results);
    }
  }

  template <typename Fold>
  void fold(const Windows &windows, std::span<float> results) const {
    if (loops.lanes == 16)
      return foldLanes<Fold, 16>(windows, results.data());
    if (loops.lanes == 8)
      return foldLanes<Fold, 8>(windows, results.data());
    if (loops.lanes > 1)
      return foldLanes<Fold, 0>(windows, results.data());

    Range columns = windows.columns;
    // Taps that are mostly padding would each be visited for nothing.
    if (columns.size() < nn_tuning::kShortPoolStrip ||
        width.taps > width.positions) {
      for (int64_t column = columns.begin; column < columns.end; ++column) {
        float total = Fold::kIdentity;
        forEachTap(windows, column, [&](int64_t at) {
          total = Fold::combine(total, loadAt<float>(windows.x, at));
        });
        results[column - columns.begin] = total;
      }
      return;
    }
    static constexpr std::array kLoops{foldTap<Fold, 0>, foldTap<Fold, 1>,
                                       foldTap<Fold, 2>};
    auto loop = kLoops[width.stride < std::ssize(kLoops) ? width.stride : 0];
    std::ranges::fill(results, Fold::kIdentity);
    forEachRow(windows, [&](int64_t row) {
      for (int64_t tap = 0; tap < width.taps; ++tap) {
        int64_t start = tap * width.dilation - width.low;
        Range inside =
            stepsInside(start, width.stride, width.positions, columns);
        if (!inside.empty())
          loop(&results[inside.begin - columns.begin],
               windows.x +
                   (row + start + inside.begin * width.stride) * kFloatBytes,
               inside.size(), width.stride);
      }
    });
  }

  void findMaxima(const Windows &windows, std::span<float> results,
                  std::byte *indices) const {
    for (int64_t at = 0; at < std::ssize(results); ++at) {
      float most = Max::kIdentity;
      int64_t index = -1;
      forEachTap(windows, windows.columns.begin + at, [&](int64_t position) {
        auto term = loadAt<float>(windows.x, position);
        if (index < 0 || (!std::isnan(most) && !(term <= most))) {
          most = term;
          index = position;
        }
      });
      if (loops.kind == Kind::ColumnMajorArgmax && index >= 0)
        index = toColumnMajor(index);
      results[at] = most;
      storeAt<int64_t>(indices, at, index);
    }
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
};

} // namespace

std::unique_ptr<Kernel> makePoolKernel(const Plan &plan) {
  return std::make_unique<PoolKernel>(plan);
}

} // namespace opforge
