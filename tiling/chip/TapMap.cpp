#include "opforge/tiling/chip/TapMap.h"

#include "opforge/tiling/common/ResizeTable.h"

#include <limits>

namespace opforge::chip {
namespace {

/// The most sources that an axis lists one by one.
constexpr int64_t kMostListed = 1 << 18;

Status checkListed(int64_t positions, int64_t taps) {
  if (positions > kMostListed / taps)
    return makeError("it has {} positions of {} taps each along one axis, and "
                     "a kernel's tables hold {} taps",
                     positions, taps, kMostListed);
  return {};
}

TapAxis keptAxis(int64_t size, int64_t inputStride) {
  return {.bands = {{size, {{0, inputStride}}}}};
}

/// For a dense output. Drops the axes that do nothing.
TapPiece inOrder(std::vector<TapAxis> axes) {
  int64_t stride = 1;
  for (TapAxis &axis : std::views::reverse(axes)) {
    axis.outputStride = stride;
    stride *= axis.size();
  }
  std::erase_if(axes, [](const TapAxis &axis) {
    const Band &band = axis.bands.front();
    return axis.size() == 1 && band.numSources() == 1 && band.divisor == 1 &&
           band.sources.front().offset == 0 && band.sources.front().weight == 1;
  });
  if (axes.empty())
    axes.push_back(keptAxis(1, 1));
  return {.axes = std::move(axes)};
}

/// The taps of a window that lie within `inside`.
Range tapsWithin(const WindowAxis &axis, int64_t window, Range inside) {
  int64_t first = window * axis.stride - axis.low;
  auto tapsBefore = [&](int64_t position) {
    return std::min(
        divideCeil(std::max<int64_t>(position - first, 0), axis.dilation),
        axis.taps);
  };
  return {tapsBefore(inside.begin), tapsBefore(inside.end)};
}

Result<TapAxis> toAxis(const WindowAxis &axis, int64_t inputStride,
                       PoolLoops::Kind kind) {
  TapAxis result;
  for (int64_t window = 0; window < axis.windows;
       window += result.bands.back().length) {
    OPFORGE_TRY(checkListed(std::ssize(result.bands) + 1, 1));
    Range taps = tapsWithin(axis, window, {0, axis.positions});
    int64_t first = window * axis.stride - axis.low;
    Band band{1};
    // The windows that have all their taps differ only in their place.
    if (taps.size() == axis.taps)
      band.length =
          std::min(axis.windows - window,
                   (axis.positions - first - axis.span()) / axis.stride + 1);
    if (!taps.empty())
      band.sources.push_back(
          {.offset = (first + taps.begin * axis.dilation) * inputStride,
           .step = axis.stride * inputStride,
           .count = taps.size(),
           .spacing = axis.dilation * inputStride});
    if (kind == PoolLoops::Kind::MeanWithPadding)
      taps = tapsWithin(axis, window, {-axis.low, axis.positions + axis.high});
    if (kind != PoolLoops::Kind::Max)
      band.divisor = static_cast<double>(taps.size());
    result.bands.push_back(std::move(band));
  }
  return result;
}

Result<TapAxis> toAxis(const ResizeLoops &resize, ResizeLoops::Axis axis,
                       int64_t inputStride) {
  if (axis.isKept)
    return keptAxis(axis.to, inputStride);
  OPFORGE_TRY(checkListed(axis.to, resize.taps(axis)));
  axis.lanes = 1;
  ResizeTable table = ResizeTable::make(resize, axis, {0, axis.to});
  TapAxis result;
  for (int64_t output = 0; output < axis.to; ++output) {
    Band &band = result.bands.emplace_back(1);
    if (!table.isOutside.empty() && table.isOutside[output])
      continue;
    for (int64_t tap = output * table.taps; tap < (output + 1) * table.taps;
         ++tap)
      band.sources.push_back(
          {.offset = table.sources[tap] * inputStride,
           .weight = resize.interpolates() ? table.weights[tap] : 1});
  }
  return result;
}

} // namespace

int64_t Band::numSources() const {
  int64_t total = 0;
  for (const Source &source : sources)
    total += source.count;
  return total;
}

Band Band::slice(int64_t first, int64_t count) const {
  Band part{count, sources, divisor};
  for (Source &source : part.sources)
    source.offset += first * source.step;
  return part;
}

Range rangeRead(std::span<const Band> bands) {
  Range range{std::numeric_limits<int64_t>::max(),
              std::numeric_limits<int64_t>::min()};
  for (const Band &band : bands) {
    for (const Source &source : band.sources) {
      int64_t last = source.offset + (band.length - 1) * source.step;
      range.begin = std::min({range.begin, source.offset, last});
      range.end =
          std::max(range.end, std::max(source.offset, last) +
                                  (source.count - 1) * source.spacing + 1);
    }
  }
  return range.empty() ? Range{0, 0} : range;
}

int64_t TapAxis::size() const {
  int64_t total = 0;
  for (const Band &band : bands)
    total += band.length;
  return total;
}

Ints TapPiece::sizes() const {
  Ints all(axes.size());
  std::ranges::transform(axes, all.begin(), &TapAxis::size);
  return all;
}

bool TapPiece::hasFill() const {
  return std::ranges::any_of(axes, [](const TapAxis &axis) {
    return std::ranges::count(axis.bands, 0, &Band::numSources) > 0;
  });
}

bool TapPiece::readsNothing() const {
  return std::ranges::any_of(
      axes, [](const TapAxis &axis) { return rangeRead(axis.bands).empty(); });
}

TapPiece toTaps(const MapPiece &piece, int64_t lanes) {
  MapPiece wide = piece;
  wide.inputOffset *= lanes;
  wide.outputOffset *= lanes;
  for (MapAxis &axis : wide.axes) {
    axis.outputStride *= lanes;
    for (Segment &segment : axis.segments) {
      segment.offset *= lanes;
      segment.stride *= lanes;
    }
  }
  std::ranges::sort(wide.axes, std::greater<>(), &MapAxis::outputStride);
  wide.axes.push_back({1, {{lanes, 0, 1}}});
  wide = std::move(simplify(StridedMap{.pieces = {wide}}).pieces.front());

  TapPiece taps{wide.inputOffset, wide.outputOffset};
  for (const MapAxis &axis : wide.axes) {
    std::vector<Band> &bands = taps.axes.emplace_back(axis.outputStride).bands;
    for (const Segment &segment : axis.segments) {
      bands.emplace_back(segment.length);
      if (!segment.isFill)
        bands.back().sources = {{segment.offset, segment.stride}};
    }
  }
  return taps;
}

TapPiece toTaps(const GatherMap &map) {
  std::vector<TapAxis> axes(map.axes.size());
  int64_t stride = 1;
  for (size_t index = axes.size(); index-- > 0;) {
    for (const Zone &zone : map.axes[index].zones) {
      Band &band = axes[index].bands.emplace_back(zone.range.size());
      for (const Tap &tap : zone.taps) {
        Source *last = band.sources.empty() ? nullptr : &band.sources.back();
        // An edge's border and the edge itself are one run of the input.
        if (last && band.length == 1 &&
            last->offset + last->count * stride == tap.first * stride)
          last->count += tap.count;
        else
          band.sources.push_back(
              {tap.first * stride, tap.step * stride, 1, tap.count, stride});
      }
    }
    stride *= map.axes[index].inputSize;
  }
  return inOrder(std::move(axes));
}

Result<TapPiece> toTaps(const PoolLoops &pool) {
  std::vector<TapAxis> axes{keptAxis(pool.lanes, 1)};
  int64_t stride = pool.lanes;
  for (const WindowAxis &window : std::views::reverse(pool.axes)) {
    OPFORGE_ASSIGN(axes.emplace_back(), toAxis(window, stride, pool.kind));
    stride *= window.positions;
  }
  axes.push_back(keptAxis(pool.planes, stride));
  std::ranges::reverse(axes);
  return inOrder(std::move(axes));
}

Result<TapPiece> toTaps(const ResizeLoops &resize, int64_t lanes) {
  std::vector<TapAxis> axes{keptAxis(resize.axes.back().lanes * lanes, 1)};
  int64_t stride = axes.front().size();
  for (const ResizeLoops::Axis &axis : std::views::reverse(resize.axes)) {
    OPFORGE_ASSIGN(axes.emplace_back(), toAxis(resize, axis, stride));
    stride *= axis.from;
  }
  std::ranges::reverse(axes);
  return inOrder(std::move(axes));
}

} // namespace opforge::chip
