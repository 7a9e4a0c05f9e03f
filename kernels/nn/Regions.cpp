// Pools over regions of interest. A region is cut into cells, and each axis of
// a cell is worked out once for all channels.

#include "opforge/tiling/ops/nn/Regions.h"

#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/simd/Unaligned.h"

#include <cmath>
#include <limits>

namespace opforge {
namespace {

/// Bounds the corners of a region, and with them its samples.
constexpr double kLongestRegion = 0x1p24;

template <typename Real>
class RegionKernel : public Kernel {
public:
  explicit RegionKernel(const Plan &plan)
      : Kernel(plan), loops(plan.loops.get<RegionLoops>()),
        height(loops.features[2]), width(loops.features[3]),
        isSampled(loops.pooling != RegionLoops::Pooling::PixelMax) {}

  Status run(const KernelArgs &args) const override {
    const Plan &plan = getPlan();
    int64_t count = plan.grids.empty() ? 0 : plan.grids.front().extents[0];
    for (int64_t index = 0; index < count; ++index)
      OPFORGE_TRY(check(readRegion(args, index), index));
    forEachTile(args, [&](size_t, const Box &box) {
      for (int64_t index = box[0].begin; index < box[0].end; ++index)
        pool(args, index);
    });
    return {};
  }

private:
  struct Region {
    double image;
    /// x1, y1, x2, y2, in pixels of the features.
    std::array<Real, 4> corners;
  };
  /// A pixel along one axis, and its weight in a sample.
  struct Tap {
    int64_t at;
    Real weight;
  };
  /// One axis of a cell. Samples outside the image have no taps.
  struct Cell {
    std::vector<Tap> taps;
    int64_t samples = 0;
  };

  Region readRegion(const KernelArgs &args, int64_t index) const {
    Region region{};
    if (isSampled)
      region.image = toDouble(
          decodeScalar(loadElement(args.inputs[2], index, loops.imageIndexType),
                       loops.imageIndexType));
    else
      region.image = std::trunc(loadAt<Real>(args.inputs[1], 5 * index));
    int64_t at = isSampled ? 4 * index : 5 * index + 1;
    for (Real &corner : region.corners)
      corner =
          loadAt<Real>(args.inputs[1], at++) * static_cast<Real>(loops.scale);
    return region;
  }

  Status check(const Region &region, int64_t index) const {
    bool hasImage = region.image >= 0 &&
                    region.image < static_cast<double>(loops.features[0]);
    if (!hasImage)
      return makeError("region {} is in image {}, expected 0 to {}", index,
                       region.image, loops.features[0] - 1);
    for (Real corner : region.corners)
      if (std::isnan(corner) || std::abs(corner) > kLongestRegion)
        return makeError("region {} has a corner at {}, expected one within "
                         "2^24 pixels of the origin",
                         index, corner);
    return {};
  }

  /// Each sample is interpolated between two pixels.
  std::vector<Cell> sampleAxis(Real from, Real to, int64_t count,
                               int64_t size) const {
    Real shift = loops.isAligned ? 0.5 : 0;
    Real start = from - shift;
    Real extent = (to - shift) - start;
    if (!loops.isAligned)
      extent = std::max<Real>(extent, 1);
    Real step = extent / static_cast<Real>(count);
    int64_t samples =
        loops.samples > 0
            ? loops.samples
            : std::max<int64_t>(static_cast<int64_t>(std::ceil(step)), 0);
    std::vector<Cell> cells(count, {{}, samples});
    for (int64_t cell = 0; size > 0 && cell < count; ++cell) {
      for (int64_t sample = 0; sample < samples; ++sample) {
        Real at = start + static_cast<Real>(cell) * step +
                  (static_cast<Real>(sample) + Real{0.5}) * step /
                      static_cast<Real>(samples);
        if (at < -1 || at > static_cast<Real>(size))
          continue;
        at = std::clamp<Real>(at, 0, static_cast<Real>(size - 1));
        int64_t low = std::min(static_cast<int64_t>(at), size - 1);
        Real past = at - static_cast<Real>(low);
        cells[cell].taps.push_back({low, 1 - past});
        cells[cell].taps.push_back({std::min(low + 1, size - 1), past});
      }
    }
    return cells;
  }

  /// Cells are rounded outwards to whole pixels.
  static std::vector<Cell> coverAxis(Real from, Real to, int64_t count,
                                     int64_t size) {
    int64_t start = std::llround(from);
    int64_t extent = std::max<int64_t>(std::llround(to) - start + 1, 1);
    Real step = static_cast<Real>(extent) / static_cast<Real>(count);
    std::vector<Cell> cells(count);
    for (int64_t cell = 0; cell < count; ++cell) {
      Real low = std::floor(static_cast<Real>(cell) * step);
      Real high = std::ceil(static_cast<Real>(cell + 1) * step);
      Range pixels = Range{start + static_cast<int64_t>(low),
                           start + static_cast<int64_t>(high)}
                         .intersect({0, size});
      for (int64_t at = pixels.begin; at < pixels.end; ++at)
        cells[cell].taps.push_back({at, 1});
    }
    return cells;
  }

  Real poolCell(const std::byte *plane, const Cell &down,
                const Cell &across) const {
    if (down.taps.empty() || across.taps.empty())
      return 0;
    bool isMean = loops.pooling == RegionLoops::Pooling::SampledMean;
    // A sample outside the image is 0.
    bool leavesImage = std::ssize(down.taps) < 2 * down.samples ||
                       std::ssize(across.taps) < 2 * across.samples;
    Real result =
        isMean || leavesImage ? 0 : -std::numeric_limits<Real>::infinity();
    for (const Tap &row : down.taps) {
      for (const Tap &column : across.taps) {
        Real term = row.weight * column.weight *
                    loadAt<Real>(plane, row.at * width + column.at);
        result = isMean ? result + term : std::max(result, term);
      }
    }
    return isMean ? result / (static_cast<Real>(down.samples) *
                              static_cast<Real>(across.samples))
                  : result;
  }

  void pool(const KernelArgs &args, int64_t index) const {
    Region region = readRegion(args, index);
    auto [left, top, right, bottom] = region.corners;
    auto cut = [&](Real from, Real to, int64_t count, int64_t size) {
      return isSampled ? sampleAxis(from, to, count, size)
                       : coverAxis(from, to, count, size);
    };
    std::vector<Cell> rows = cut(top, bottom, loops.rows, height);
    std::vector<Cell> columns = cut(left, right, loops.columns, width);
    int64_t channels = loops.features[1];
    int64_t planeBytes = height * width * int64_t{sizeof(Real)};
    int64_t first = static_cast<int64_t>(region.image) * channels;
    int64_t next = index * channels * loops.rows * loops.columns;
    for (int64_t plane = first; plane < first + channels; ++plane)
      for (const Cell &down : rows)
        for (const Cell &across : columns)
          storeAt<Real>(
              args.outputs[0], next++,
              poolCell(args.inputs[0] + plane * planeBytes, down, across));
  }

  const RegionLoops &loops;
  int64_t height;
  int64_t width;
  bool isSampled;
};

} // namespace

std::unique_ptr<Kernel> makeRegionKernel(const Plan &plan) {
  if (plan.loops.get<RegionLoops>().dtype == DType::F64)
    return std::make_unique<RegionKernel<double>>(plan);
  return std::make_unique<RegionKernel<float>>(plan);
}

} // namespace opforge
