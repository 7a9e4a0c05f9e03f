#include "opforge/kernels/nn/VectorPool.h"

#include "opforge/kernels/nn/Tuning.h"
#include "opforge/kernels/nn/WindowLoops.h"

namespace opforge {

RealTaps::RealTaps(const WindowAxis &axis, int64_t window)
    : step(axis.dilation) {
  int64_t start = window * axis.stride - axis.low;
  auto tapsBefore = [&](int64_t position) -> int64_t {
    if (start >= position)
      return 0;
    if (start + (axis.taps - 1) * step < position)
      return axis.taps;
    return divideCeil(position - start, step);
  };
  first = start + tapsBefore(0) * step;
  count = tapsBefore(axis.positions) - tapsBefore(0);
}

float countTerms(PoolLoops::Kind kind, WindowAxis axis, int64_t window) {
  if (kind == PoolLoops::Kind::MeanWithPadding) {
    axis.positions += axis.low + axis.high;
    axis.low = 0;
  }
  return static_cast<float>(RealTaps(axis, window).count);
}

/// The same windows of any number of planes, which share its tables.
class VectorPool::Block {
public:
  Block(const VectorPool &pool, const WindowBlock &windows, int64_t layer)
      : pool(pool), windows(windows), layer(layer) {
    band.pad(windows, isMean ? 0 : -INFINITY, copy.data());
    listVectors();
  }

  void run(const std::byte *x, std::byte *out, int64_t plane) {
    const auto &[depth, height, width] = loops.axes;
    int64_t layerBytes = height.positions * width.positions * band.pixelBytes();
    const std::byte *in =
        layers.count == 0
            ? x
            : band.read(windows,
                        x + (plane * depth.positions + layers.first) *
                                layerBytes,
                        layers.count, copy.data());
    int64_t firstRow =
        (plane * depth.windows + layer) * height.windows + windows.rows.begin;
    int64_t pixelBytes = storageBytes(loops.dtype, loops.lanes);
    out += (firstRow * width.windows + windows.columns.begin) * pixelBytes;
    loop.run({.out = narrows ? wide.data() : out,
              .outputs = std::span(outputs).first(count),
              .in = in,
              .windows = std::span(inputs).first(count),
              .taps = std::span(pool.taps).first(layers.count * height.taps *
                                                 width.taps),
              .divisors = divisors.data()});
    for (int64_t row = 0; narrows && row < windows.rows.size(); ++row)
      pool.narrow.run(out + row * width.windows * pixelBytes,
                      wide.data() + row * rowLength * kFloatBytes, rowLength);
  }

private:
  static constexpr int64_t kMostElements = nn_tuning::kMostPoolElements;

  /// A vector is some lanes of a pixel, or else some pixels of a row, where the
  /// last overlaps the one before.
  void listVectors() {
    const auto &[depth, height, width] = loops.axes;
    int64_t outStride =
        (narrows ? rowLength : width.windows * loops.lanes) * kFloatBytes;
    int64_t perRow = divideCeil(rowLength, loop.lanes);
    for (; count < perRow; ++count) {
      int64_t first = std::min(count * loop.lanes, rowLength - loop.lanes);
      auto [column, lane] = std::div(first, loops.lanes);
      inputs[count] = band.windowOffset(0, column) + lane * kFloatBytes;
      outputs[count] = first * kFloatBytes;
      for (int64_t at = 0; isMean && at < loop.lanes; ++at)
        divisors[count * loop.lanes + at] = countTerms(
            loops.kind, width,
            windows.columns.begin + (loops.lanes == 1 ? column + at : column));
    }
    // Backwards, since each row is made from the first.
    count *= windows.rows.size();
    for (int64_t row = windows.rows.size(); row-- > 0;) {
      int64_t inOffset = band.windowOffset(row, 0);
      for (int64_t index = 0; index < perRow; ++index) {
        inputs[row * perRow + index] = inputs[index] + inOffset;
        outputs[row * perRow + index] = outputs[index] + row * outStride;
      }
      if (!isMean)
        continue;
      float terms = countTerms(loops.kind, depth, layer) *
                    countTerms(loops.kind, height, windows.rows.begin + row);
      std::span first = std::span(divisors).first(perRow * loop.lanes);
      std::ranges::transform(first, &divisors[row * first.size()],
                             [terms](float own) { return terms * own; });
    }
  }

  const VectorPool &pool;
  const PoolLoops &loops = pool.loops;
  const Band &band = pool.band;
  WindowBlock windows;
  int64_t layer;
  RealTaps layers{loops.axes[0], layer};
  bool isMean = loops.kind != PoolLoops::Kind::Max;
  bool narrows = loops.dtype != DType::F32;
  int64_t rowLength = windows.columns.size() * loops.lanes;
  WindowLoop loop = selectWindowLoop(
      isMean ? WindowFold::Mean : WindowFold::Max,
      loops.lanes == 1 ? rowLength : loops.lanes & -loops.lanes);

  int64_t count = 0;
  std::array<int64_t, kMostElements> inputs;
  std::array<int64_t, kMostElements> outputs;
  /// Overlaps can nearly double them.
  std::array<float, 2 * kMostElements> divisors;
  alignas(kLineBytes) std::array<std::byte, kMostElements * kFloatBytes> wide;
  alignas(kLineBytes) std::array<std::byte, nn_tuning::kMostPoolBandBytes> copy;
};

VectorPool::VectorPool(const PoolLoops &loops, const Band &band)
    : loops(loops), band(band) {
  Ints inPlane = band.listTaps();
  for (int64_t layer = 0; layer < band.image.planes; ++layer)
    for (int64_t tap : inPlane)
      taps.push_back(layer * band.planeStride + tap);
}

std::optional<VectorPool> VectorPool::create(const PoolLoops &loops) {
  using namespace nn_tuning;
  const auto &[depth, height, width] = loops.axes;
  if (loops.kind >= PoolLoops::Kind::Argmax ||
      depth.positions * height.positions * width.positions == 0 ||
      !(Dim(depth.taps) * height.taps * width.taps <= kMostPoolTaps).isProven())
    return std::nullopt;
  int64_t layerBytes =
      height.positions * width.positions * loops.lanes * kFloatBytes;
  std::optional<Band> band =
      Band::fit({height, width, loops.lanes, depth.taps,
                 std::min(depth.dilation, depth.positions) * layerBytes,
                 /*needsAdjacentWindows=*/loops.lanes == 1},
                {kBandBytes, kLeastBandWindows, kMostPoolElements / loops.lanes,
                 kMostPoolBandBytes});
  return band ? std::optional(VectorPool(loops, *band)) : std::nullopt;
}

void VectorPool::runTile(const std::byte *x, std::byte *out,
                         const Box &tile) const {
  for (int64_t layer = tile[1].begin; layer < tile[1].end; ++layer)
    band.forEachBlock({tile[2], tile[3]}, [&](const WindowBlock &windows) {
      Block block(*this, windows, layer);
      for (int64_t plane = tile[0].begin; plane < tile[0].end; ++plane)
        block.run(x, out, plane);
    });
}

} // namespace opforge
