#include "opforge/tiling/common/ResizeTable.h"

#include <cmath>

namespace opforge {
namespace {

using Axis = ResizeLoops::Axis;

/// Where an output lies in the input.
template <typename Real>
Real locate(std::string_view transformation, const Axis &axis, int64_t output) {
  constexpr Real kHalf = 0.5;
  auto at = static_cast<Real>(output);
  auto from = static_cast<Real>(axis.from);
  auto to = static_cast<Real>(axis.to);
  Real scale = axis.scale ? *axis.scale : to / from;
  if (transformation == "asymmetric")
    return at / scale;
  if (transformation == "tf_half_pixel_for_nn")
    return (at + kHalf) / scale;
  if (transformation == "align_corners")
    return axis.to == 1 ? 0 : at * (from - 1) / (to - 1);
  if (transformation == "tf_crop_and_resize") {
    auto start = static_cast<Real>(axis.start);
    auto end = static_cast<Real>(axis.end);
    return axis.to == 1 ? kHalf * (start + end) * (from - 1)
                        : start * (from - 1) +
                              at * (end - start) * (from - 1) / (to - 1);
  }
  if (transformation == "half_pixel_symmetric") {
    Real offset = from / 2 * (1 - to / (scale * from));
    return static_cast<Real>(offset + (at + 0.5) / scale - 0.5);
  }
  if (transformation == "pytorch_half_pixel" && axis.to == 1)
    return 0;
  return (at + kHalf) / scale - kHalf;
}

/// In f32, as onnxruntime, so that both choose the same neighbours. That would
/// be too coarse for a long axis, or to interpolate f64.
double locate(const ResizeLoops &loops, const Axis &axis, int64_t output) {
  constexpr int64_t kLongAxis = 1 << 22;
  bool needsDouble = std::max(axis.from, axis.to) > kLongAxis ||
                     (loops.interpolates() && loops.dtype == DType::F64);
  return needsDouble ? locate<double>(loops.transformation, axis, output)
                     : locate<float>(loops.transformation, axis, output);
}

double roundToNearest(std::string_view rounding, const Axis &axis,
                      double place) {
  if (rounding == "ceil" || (rounding == "simple" && axis.getScale() < 1))
    return std::ceil(place);
  if (rounding == "floor" || rounding == "simple")
    return std::floor(place);
  // A tie may have been missed by a rounding error.
  constexpr double kHalf = 0.5 + 1e-6;
  return rounding == "round_prefer_ceil" ? std::floor(place + kHalf)
                                         : std::ceil(place - kHalf);
}

double weigh(const ResizeLoops &loops, double distance) {
  if (loops.mode == "linear")
    return std::max(1 - distance, 0.0);
  double a = loops.cubicA;
  if (distance <= 1)
    return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4)
                      : 0;
}

/// The weights of the inputs from `first` on, which add up to 1.
void weighTaps(const ResizeLoops &loops, const Axis &axis, double place,
               int64_t first, std::span<double> weights) {
  double total = 0;
  for (int64_t source = first; double &weight : weights) {
    bool isExcluded =
        loops.excludesOutside && (source < 0 || source >= axis.from);
    double distance = std::abs(static_cast<double>(source++) - place);
    weight = isExcluded ? 0 : weigh(loops, distance * loops.filterScale(axis));
    total += weight;
  }
  for (double &weight : weights)
    weight /= total;
}

} // namespace

ResizeTable ResizeTable::make(const ResizeLoops &loops, const Axis &axis,
                              Range outputs) {
  Range positions{outputs.begin / axis.lanes,
                  divideCeil(outputs.end, axis.lanes)};
  ResizeTable table{loops.taps(axis), positions.begin * axis.lanes};
  if (axis.isKept)
    return table;
  std::vector<double> weights(loops.interpolates() ? table.taps : 0);
  table.sources.reserve(positions.size() * axis.lanes * table.taps);
  for (int64_t output = positions.begin; output < positions.end; ++output) {
    double place = locate(loops, axis, output);
    bool isInside = place >= 0 && place <= static_cast<double>(axis.from - 1);
    if (!isInside && loops.transformation == "tf_crop_and_resize") {
      table.isOutside.resize(positions.size() * axis.lanes);
      std::fill_n(table.isOutside.begin() + (output * axis.lanes - table.first),
                  axis.lanes, true);
      place = 0;
    }
    int64_t first =
        loops.interpolates()
            ? static_cast<int64_t>(std::floor(place)) + 1 - table.taps / 2
            : static_cast<int64_t>(roundToNearest(loops.rounding, axis, place));
    weighTaps(loops, axis, place, first, weights);
    for (int64_t lane = 0; lane < axis.lanes; ++lane) {
      for (int64_t source = first; source < first + table.taps; ++source)
        table.sources.push_back(
            std::clamp<int64_t>(source, 0, axis.from - 1) * axis.lanes + lane);
      table.weights.insert(table.weights.end(), weights.begin(), weights.end());
    }
  }
  return table;
}

} // namespace opforge
