#include "opforge/tiling/maps/GatherMap.h"

#include <set>

namespace opforge {

/// The positions that a segment reads.
static Range rangeRead(const Segment &segment) {
  int64_t last = segment.offset + (segment.length - 1) * segment.stride;
  return {std::min(segment.offset, last), std::max(segment.offset, last) + 1};
}

static bool readsAnything(const Segment &segment) {
  return !segment.isFill && segment.length > 0;
}

static std::vector<Tap> findTaps(const std::vector<Segment> &forward,
                                 Range zone) {
  std::vector<Tap> taps;
  int64_t start = 0;
  for (const Segment &segment : forward) {
    if (readsAnything(segment) && !rangeRead(segment).intersect(zone).empty())
      taps.push_back(
          segment.stride == 0
              ? Tap{start, 1, segment.length}
              : Tap{start + (zone.begin - segment.offset) * segment.stride,
                    segment.stride});
    start += segment.length;
  }
  return taps;
}

GatherAxis GatherAxis::transposing(const std::vector<Segment> &forward,
                                   int64_t size) {
  GatherAxis axis{.outputSize = size};
  std::set<int64_t> cuts{0, size};
  for (const Segment &segment : forward) {
    axis.inputSize += segment.length;
    if (readsAnything(segment))
      cuts.insert({rangeRead(segment).begin, rangeRead(segment).end});
  }
  int64_t begin = 0;
  for (int64_t end : cuts) {
    if (end > begin)
      axis.zones.push_back({{begin, end}, findTaps(forward, {begin, end})});
    begin = end;
  }
  return axis;
}

bool GatherAxis::isIdentity() const {
  return inputSize == outputSize && zones.size() == 1 &&
         zones.front().hasOneSource() && zones.front().taps.front().first == 0;
}

std::vector<std::string> GatherMap::describeAxes(size_t /*grid*/) const {
  std::vector<std::string> lines(axes.size());
  std::ranges::transform(axes, lines.begin(),
                         [](const GatherAxis &axis) { return toString(axis); });
  return lines;
}

GatherMap simplify(GatherMap map) {
  auto identity = [](int64_t size) {
    return GatherAxis::transposing({{size, 0, 1}}, size);
  };
  std::vector<GatherAxis> kept;
  for (GatherAxis &axis : map.axes) {
    if (axis.isIdentity() && !kept.empty() && kept.back().isIdentity())
      kept.back() = identity(kept.back().outputSize * axis.outputSize);
    else if (!axis.isIdentity() || axis.outputSize != 1)
      kept.push_back(std::move(axis));
  }
  if (kept.empty())
    kept.push_back(identity(1));
  map.axes = std::move(kept);
  return map;
}

std::string toString(const GatherAxis &axis) {
  std::vector<std::string> zones;
  for (const Zone &zone : axis.zones) {
    std::vector<std::string> taps;
    for (const Tap &tap : zone.taps) {
      if (tap.count > 1)
        taps.push_back(
            fmt::format("{}..{}", tap.first, tap.first + tap.count - 1));
      else
        taps.push_back(
            fmt::format("{}{}", tap.first,
                        tap.step < 0 && zone.range.size() > 1 ? " down" : ""));
    }
    zones.push_back(taps.empty() ? fmt::format("{} zero", zone.range.size())
                                 : fmt::format("{} from {}", zone.range.size(),
                                               fmt::join(taps, " + ")));
  }
  return fmt::to_string(fmt::join(zones, ", "));
}

} // namespace opforge
