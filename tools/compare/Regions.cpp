// Bad elements that keep to one part of a tensor, as those of a kernel's edge
// cases do.

#include "opforge/tools/compare/BadSpread.h"
#include "opforge/tools/compare/Patterns.h"

namespace opforge::tools {
namespace {

/// From the first to the last of the indices that it has seen.
struct Extent {
  void include(int64_t index) {
    first = std::min(first, index);
    last = std::max(last, index);
  }
  int64_t size() const { return first > last ? 0 : last - first + 1; }

  int64_t first = std::numeric_limits<int64_t>::max();
  int64_t last = 0;
};

class RegionSearch {
public:
  explicit RegionSearch(const Evidence &evidence)
      : evidence(evidence), comparison(evidence.comparison),
        sizes(comparison.sizes),
        plane(findPlane(evidence.axisNames, sizes.size())),
        alongAxes(sizes.size()) {
    Shape origin = Shape::fromSizes(sizes);
    Placement placement = *place(origin, evidence.layout);
    storedElements = placement.storageShape().numElements().value();
    forEachBad(comparison, [&](int64_t index, const Ints &position) {
      for (auto [extent, at] : llvm::zip_equal(alongAxes, position))
        extent.include(at);
      inOrigin.include(index);
      inStorage.include(evidence.layout.isIdentity()
                            ? index
                            : storageIndex(placement, origin, position));
      noteRun(index);
      if (plane)
        noteInPlane(position, (*plane)[0], (*plane)[1]);
    });
  }

  std::optional<Pattern> run() const {
    if (comparison.bad < kLeastBad)
      return std::nullopt;
    for (auto find : {&RegionSearch::findLastChannels,
                      &RegionSearch::findBorder, &RegionSearch::findStretch,
                      &RegionSearch::findSlab, &RegionSearch::findTurns})
      if (std::optional<Pattern> pattern = (this->*find)())
        return pattern;
    return std::nullopt;
  }

private:
  static constexpr int64_t kLeastBad = 3;
  /// Right elements in a row that end a run of bad ones.
  static constexpr int64_t kLeastGap = 32;
  static constexpr size_t kMostRuns = 1 << 16;

  int64_t toEdge(const Ints &position, size_t axis) const {
    return std::min(position[axis], sizes[axis] - 1 - position[axis]);
  }

  void noteInPlane(const Ints &position, size_t down, size_t across) {
    int64_t toRim = toEdge(position, down);
    int64_t toSide = toEdge(position, across);
    borderWidth = std::max(borderWidth, 1 + std::min(toRim, toSide));
    if (toRim == 0)
      alongTopOrBottom.include(position[across]);
    if (toSide == 0)
      alongSides.include(position[down]);
  }

  void noteRun(int64_t index) {
    if (runs.empty() ||
        (index - runs.back().last > kLeastGap && runs.size() < kMostRuns))
      runs.emplace_back();
    runs.back().include(index);
  }

  /// Whether the bad elements fill `part` of `whole` of the tensor well enough.
  /// Some are right by chance, as the zeros after a Relu are.
  bool fills(int64_t part, int64_t whole) const {
    constexpr double kLeastDensity = 0.25;
    return static_cast<double>(comparison.bad) /
               static_cast<double>(comparison.elements) >=
           kLeastDensity * static_cast<double>(part) /
               static_cast<double>(whole);
  }

  std::optional<Pattern> findLastChannels() const {
    if (sizes.size() < 2)
      return std::nullopt;
    size_t axis = evidence.axisNames.find('C');
    if (axis == std::string::npos ||
        evidence.layout.storage == Format::FRACTAL_NZ)
      axis = sizes.size() - 1;
    int64_t channels = sizes[axis];
    for (int64_t c0 : isBlocked(evidence.layout.storage)
                          ? Ints{evidence.layout.c0}
                          : Ints{16, 32}) {
      int64_t start = (channels - 1) / c0 * c0;
      if (start > 0 && alongAxes[axis].first == start &&
          fills(channels - start, channels))
        return Pattern{"last_channel_block",
                       fmt::format("only the last block of channels: {} from "
                                   "{} to {}, with C0 = {}",
                                   evidence.nameOf(axis), start, channels - 1,
                                   c0)};
    }
    return std::nullopt;
  }

  std::optional<Pattern> findBorder() const {
    if (!plane)
      return std::nullopt;
    auto [down, across] = *plane;
    int64_t area = sizes[down] * sizes[across];
    int64_t innerHeight = sizes[down] - 2 * borderWidth;
    int64_t innerWidth = sizes[across] - 2 * borderWidth;
    bool isThin = std::min(innerHeight, innerWidth) >= borderWidth;
    // The last rows or columns alone are a tail.
    bool isTail = llvm::any_of(*plane, [&](size_t axis) {
      return alongAxes[axis].first >= sizes[axis] - borderWidth;
    });
    int64_t shortestSide = std::min(sizes[down], sizes[across]) * borderWidth;
    // A band further in only crosses the edges.
    bool followsAnEdge = 2 * alongTopOrBottom.size() > sizes[across] ||
                         2 * alongSides.size() > sizes[down];
    if (!isThin || isTail || !followsAnEdge || !fills(shortestSide, area))
      return std::nullopt;
    return Pattern{"border",
                   fmt::format("only the border of {} and {}, {} wide",
                               evidence.nameOf(down), evidence.nameOf(across),
                               borderWidth)};
  }

  /// Whether `extent` is a small part of `whole`, and mostly bad.
  bool isCompact(Extent extent, int64_t whole) const {
    return 2 * extent.size() <= whole && fills(extent.size(), whole);
  }

  static Pattern describePart(const std::string &where, Extent extent,
                              int64_t whole) {
    std::string range = fmt::format("{} {} to {} of {}", where, extent.first,
                                    extent.last, whole);
    int64_t slack = extent.size() / 8;
    if (extent.last >= whole - 1 - slack)
      return {"tail_tile", "only a tail tile: " + range};
    int64_t parts = (whole + extent.size() / 2) / extent.size();
    int64_t part = (extent.first + extent.size() / 2) / extent.size();
    if (std::abs(extent.first - part * (whole / parts)) <= slack &&
        std::abs(extent.size() - whole / parts) <= slack)
      return {"core_share",
              fmt::format("only one core's share: {}, which is part {} of {}",
                          range, part + 1, parts)};
    return {"core_share", "only one tile, or one core's share: " + range};
  }

  std::optional<Pattern> findStretch() const {
    if (isCompact(inStorage, storedElements))
      return describePart(evidence.layout.isIdentity() ? "elements"
                                                       : "stored elements",
                          inStorage, storedElements);
    if (isCompact(inOrigin, comparison.elements))
      return describePart("elements", inOrigin, comparison.elements);
    return std::nullopt;
  }

  std::optional<Pattern> findSlab() const {
    for (size_t axis = 0; axis < sizes.size(); ++axis)
      if (isCompact(alongAxes[axis], sizes[axis]))
        return describePart(evidence.nameOf(axis) + " from", alongAxes[axis],
                            sizes[axis]);
    return std::nullopt;
  }

  /// Cores that take tiles in turn leave runs of one length, evenly spaced.
  std::optional<Pattern> findTurns() const {
    if (runs.size() < 2)
      return std::nullopt;
    int64_t length = runs[0].size();
    int64_t period = runs[1].first - runs[0].first;
    int64_t slack = length / 4;
    for (size_t index = 1; index < runs.size(); ++index)
      if (std::abs(runs[index].first - runs[index - 1].first - period) >
              slack ||
          runs[index].size() > length + slack)
        return std::nullopt;
    if (length < kLeastGap || period + slack < 2 * length ||
        !fills(length, period))
      return std::nullopt;
    return Pattern{
        "core_share",
        fmt::format(
            "only one core's share: one tile in {}, of about {} elements each",
            (period + length / 2) / length, length)};
  }

  const Evidence &evidence;
  const Comparison &comparison;
  const Ints &sizes;
  std::optional<std::array<size_t, 2>> plane;
  std::vector<Extent> alongAxes;
  Extent inOrigin;
  Extent inStorage;
  int64_t storedElements = 0;
  std::vector<Extent> runs;
  /// How far into the plane the bad elements reach.
  int64_t borderWidth = 0;
  Extent alongTopOrBottom;
  Extent alongSides;
};

} // namespace

std::optional<Pattern> findRegion(const Evidence &evidence) {
  return RegionSearch(evidence).run();
}

} // namespace opforge::tools
