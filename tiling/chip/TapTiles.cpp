#include "opforge/tiling/chip/TapTiles.h"

#include <cmath>

namespace opforge::chip {
namespace {

/// Each sweep has a record and perhaps a table, so they are kept few.
constexpr size_t kMostSweeps = 4096;

Error tooIrregular() {
  return makeError("its tiles are of over {} kinds", kMostSweeps);
}

/// Walks an axis from its start, a tile at a time where bands meet, and a run
/// of them at a time inside a long band.
class AxisCutter {
public:
  AxisCutter(const TapAxis &axis, int64_t extent, Reach reach, bool keepsTails)
      : bands(axis.bands), extent(extent), reach(reach),
        keepsTails(keepsTails) {}

  Result<std::vector<Run>> cut() && {
    while (band < bands.size()) {
      if (runs.size() == kMostSweeps)
        return tooIrregular();
      if (!takeRun())
        takeTile();
    }
    return std::move(runs);
  }

private:
  int64_t left() const { return bands[band].length - taken; }

  void advance(int64_t count) {
    position += count;
    taken += count;
    if (left() == 0) {
      ++band;
      taken = 0;
    }
  }

  Run start(std::vector<Band> parts, int64_t begin) const {
    Range read = rangeRead(parts);
    Run run{.begin = begin,
            .cut = {TapAxis{1, parts}.size()},
            .bands = std::move(parts),
            .inputOffset = read.begin,
            .reach = {reach.unit, divideCeil(read.size(), reach.unit)}};
    for (Band &part : run.bands)
      for (Source &source : part.sources)
        source.offset -= read.begin;
    return run;
  }

  bool takeRun() {
    const std::vector<Source> &sources = bands[band].sources;
    int64_t step = sources.empty() ? 0 : sources.front().step;
    bool movesAsOne = std::ranges::all_of(
        sources, [&](const Source &source) { return source.step == step; });
    if (left() <= extent || !movesAsOne)
      return false;
    bool takesTail = keepsTails && step >= 0 && band + 1 == bands.size();
    int64_t count = takesTail ? left() : left() - left() % extent;
    Run run = start({bands[band].slice(taken, extent)}, position);
    run.cut = Cut::of(count, extent);
    run.inputStride = extent * step;
    runs.push_back(std::move(run));
    advance(count);
    return true;
  }

  /// Takes positions until the tile, or the window that it reads, is full.
  void takeTile() {
    int64_t begin = position;
    std::vector<Band> parts;
    Range read{0, 0};
    auto widened = [&](int64_t count) {
      Band part = bands[band].slice(taken, count);
      Range more = rangeRead({&part, 1});
      if (read.empty() || more.empty())
        return read.empty() ? more : read;
      return Range{std::min(read.begin, more.begin),
                   std::max(read.end, more.end)};
    };
    auto fits = [&](int64_t count) {
      return widened(count).size() <= reach.span() + 1;
    };
    while (band < bands.size() && position < begin + extent) {
      auto counts = std::views::iota(
          int64_t{1}, std::min(left(), begin + extent - position) + 1);
      int64_t count =
          std::ranges::partition_point(counts, fits) - counts.begin();
      if (count == 0)
        break;
      read = widened(count);
      parts.push_back(bands[band].slice(taken, count));
      advance(count);
    }
    append(start(std::move(parts), begin));
  }

  /// A periodic axis, such as one that is resized by a whole factor, repeats
  /// its tiles.
  void append(Run run) {
    if (!runs.empty() && runs.back().bands == run.bands) {
      Run &last = runs.back();
      if (last.cut.trips == 1)
        last.inputStride = run.inputOffset - last.inputOffset;
      if (run.inputOffset ==
          last.inputOffset + last.cut.trips * last.inputStride) {
        ++last.cut.trips;
        return;
      }
    }
    runs.push_back(std::move(run));
  }

  const std::vector<Band> &bands;
  int64_t extent;
  Reach reach;
  bool keepsTails;
  std::vector<Run> runs;
  size_t band = 0;
  /// The positions that are behind: in that band, and in all.
  int64_t taken = 0;
  int64_t position = 0;
};

/// Gives each trip a run of its own.
std::vector<Run> unroll(const std::vector<Run> &runs) {
  std::vector<Run> singles;
  for (const Run &run : runs) {
    for (int64_t trip = 0; trip < run.cut.trips; ++trip) {
      Run &single = singles.emplace_back(run);
      single.begin += trip * run.cut.extent;
      single.inputOffset += trip * run.inputStride;
      single.cut.trips = 1;
    }
  }
  return singles;
}

/// The one or two ways to move a tile in a single transfer.
std::vector<Placement> listPlacements(std::span<const Reach> reaches,
                                      int64_t elementBytes, Sizes sizes) {
  std::vector<Placement> all{
      *place(reaches, std::nullopt, elementBytes, sizes)};
  if (std::optional<size_t> axis = findRowAxis(reaches))
    if (auto inRows = place(reaches, axis, elementBytes, sizes))
      all.push_back(*std::move(inRows));
  return all;
}

class ReadLister {
public:
  ReadLister(const TapSweep &sweep, int64_t windowStart)
      : sweep(sweep), levels(sweep.runs.size() + 1) {
    levels.front() = {{windowStart, 1}};
  }

  TileReads list() && {
    visit(0, 0, 1);
    return std::move(reads);
  }

private:
  struct Term {
    int64_t place;
    double weight;
  };

  void visit(size_t axis, int64_t index, double divisor) {
    if (axis == sweep.runs.size())
      return addOutput(index, divisor);
    for (const Band &band : sweep.runs[axis].bands) {
      for (int64_t position = 0; position < band.length; ++position) {
        extendTerms(axis, band, position);
        visit(axis + 1, index, divisor * band.divisor);
        index += sweep.storePlacement.strides[axis];
      }
    }
  }

  void extendTerms(size_t axis, const Band &band, int64_t position) {
    const Placement &window = sweep.loadPlacement;
    std::vector<Term> &terms = levels[axis + 1];
    terms.clear();
    for (const Term &outer : levels[axis]) {
      for (const Source &source : band.sources) {
        for (int64_t more = 0; more < source.count; ++more) {
          int64_t offset =
              source.offset + position * source.step + more * source.spacing;
          if (axis == window.rowAxis)
            offset = offset / window.pitch * window.bufferPitch;
          terms.push_back({outer.place + offset, outer.weight * source.weight});
        }
      }
    }
  }

  void addOutput(int64_t index, double divisor) {
    reads.outputs.push_back({static_cast<int32_t>(index),
                             static_cast<int32_t>(reads.places.size()),
                             static_cast<int32_t>(levels.back().size()),
                             static_cast<float>(divisor)});
    for (const Term &term : levels.back()) {
      reads.places.push_back(static_cast<int32_t>(term.place));
      reads.weights.push_back(static_cast<float>(term.weight));
    }
  }

  const TapSweep &sweep;
  /// The sources that the axes before each one give together.
  std::vector<std::vector<Term>> levels;
  TileReads reads;
};

} // namespace

bool TapSweep::readsNothing() const {
  return std::ranges::any_of(
      runs, [](const Run &run) { return run.reach.count == 0; });
}

bool TapSweep::keepsPlaces() const {
  for (size_t axis = 0; axis < runs.size(); ++axis) {
    const Run &run = runs[axis];
    const Band &band = run.bands.front();
    if (run.bands.size() > 1 || band.numSources() != 1)
      return false;
    if (band.length > 1 &&
        (band.sources.front().step != run.reach.unit ||
         loadPlacement.strides[axis] != storePlacement.strides[axis]))
      return false;
  }
  return true;
}

PieceTiler::Outline PieceTiler::Outline::of(const TapAxis &axis) {
  Range read = rangeRead(axis.bands);
  Outline outline{.size = axis.size(),
                  .span = std::max<int64_t>(read.size() - 1, 0)};
  for (const Band &band : axis.bands) {
    for (const Source &source : band.sources) {
      int64_t step = band.length > 1 ? std::abs(source.step) : 0;
      for (int64_t distance : {source.offset - read.begin, step,
                               source.count > 1 ? source.spacing : 0})
        outline.unit = std::gcd(outline.unit, distance);
      outline.slope = std::max(outline.slope, static_cast<double>(step));
    }
    std::array ends{band.slice(0, 1), band.slice(band.length - 1, 1)};
    for (const Band &end : ends)
      outline.spread =
          std::max(outline.spread, rangeRead({&end, 1}).size() - 1);
    outline.sources += band.length * band.numSources();
    outline.mostSources = std::max(outline.mostSources, band.numSources());
    outline.singlePositions += band.numSources() == 1 ? band.length : 0;
  }
  outline.unit = std::max<int64_t>(outline.unit, 1);
  outline.slope = std::max(outline.slope,
                           static_cast<double>(outline.span - outline.spread) /
                               static_cast<double>(outline.size));
  return outline;
}

Reach PieceTiler::Outline::reach(int64_t extent) const {
  auto moved = static_cast<int64_t>(
      std::min(std::ceil(static_cast<double>(extent - 1) * slope),
               static_cast<double>(span)));
  int64_t covered = extent == size ? span : std::min(span, moved + spread);
  return {unit, divideCeil(covered, unit) + 1};
}

PieceTiler::PieceTiler(const TapPiece &piece, int64_t elementBytes, Sizes sizes,
                       const Target &target)
    : piece(piece), elementBytes(elementBytes), sizes(sizes), target(target),
      outlines(piece.axes.size()) {
  std::ranges::transform(piece.axes, outlines.begin(), Outline::of);
}

void PieceTiler::countSources(TapTile &tile) const {
  // Far more than fit, and small enough to multiply again.
  auto times = [](int64_t a, int64_t b) {
    constexpr int64_t kPlenty = int64_t{1} << 30;
    return std::min(a * std::min(b, kPlenty), kPlenty);
  };
  tile.sources = tile.mostSources = tile.singleOutputs = 1;
  for (size_t axis = 0; axis < outlines.size(); ++axis) {
    const Outline &outline = outlines[axis];
    int64_t extent = tile.extents[axis];
    int64_t singles =
        std::max<int64_t>(extent - (outline.size - outline.singlePositions), 0);
    tile.sources =
        times(tile.sources,
              std::min(outline.sources,
                       singles + times(extent - singles, outline.mostSources)));
    tile.mostSources = times(tile.mostSources, outline.mostSources);
    tile.singleOutputs *= singles;
  }
}

std::vector<Reach> PieceTiler::outputReaches(const Ints &extents) const {
  std::vector<Reach> reaches(extents.size());
  for (size_t axis = 0; axis < extents.size(); ++axis)
    reaches[axis] = {piece.axes[axis].outputStride, extents[axis]};
  return reaches;
}

/// Short bursts waste memory that all cores share, even behind a slower pipe.
static double handicapOf(const Placement &transfer, int64_t elementBytes,
                         const Speeds &speeds) {
  constexpr double kShortBurstHandicap = 1.15;
  bool hasShortBursts = transfer.rows > 1 && transfer.columns * elementBytes <
                                                 speeds.leastBurstBytes;
  return hasShortBursts ? kShortBurstHandicap : 1;
}

std::optional<TapTile> PieceTiler::choose(int64_t cores,
                                          const Judge &judge) const {
  TileSpace space{.sizes = piece.sizes(),
                  .mostElements = target.bufferBytes / 2 / elementBytes};
  int64_t contiguous = 1;
  for (size_t axis = piece.axes.size(); axis-- > 0;) {
    space.rowAxes.push_back(axis);
    if (piece.axes[axis].outputStride == contiguous) {
      space.columnAxes.push_back(axis);
      contiguous *= space.sizes[axis];
    }
  }

  const Speeds &speeds = target.speeds;
  bool loads = !piece.readsNothing();
  std::optional<TapTile> best;
  auto tryTile = [&](const TapTile &tile, std::optional<double> &own) {
    std::optional<double> vector = judge(tile);
    if (!vector)
      return;
    double cycles =
        TileCycles{
            loads ? cyclesOf(speeds.gmToUb, tile.load, elementBytes, speeds)
                  : 0,
            *vector, cyclesOf(speeds.ubToGm, tile.store, elementBytes, speeds)}
            .total(countTiles(space.sizes, tile.extents), cores);
    cycles *= handicapOf(tile.load, elementBytes, speeds) *
              handicapOf(tile.store, elementBytes, speeds);
    own = std::min(own.value_or(cycles), cycles);
    if (!best || cycles < best->cycles) {
      best = tile;
      best->cycles = cycles;
    }
  };
  searchTiles(space, [&](const Ints &extents, std::optional<size_t>) {
    std::vector<Reach> read(extents.size(), {1, 1});
    for (size_t axis = 0; loads && axis < extents.size(); ++axis)
      read[axis] = outlines[axis].reach(extents[axis]);
    std::vector<Reach> written = outputReaches(extents);
    TapTile tile{extents};
    countSources(tile);
    std::optional<double> cycles;
    for (Placement &store : listPlacements(written, elementBytes, sizes)) {
      if (hasGaps(store, written))
        continue;
      tile.store = std::move(store);
      for (Placement &load : listPlacements(read, elementBytes, sizes)) {
        tile.load = std::move(load);
        if (tile.load.elements() <= space.mostElements)
          tryTile(tile, cycles);
      }
    }
    return cycles;
  });
  return best;
}

bool PieceTiler::movesBlocks(const TapTile &tile) const {
  int64_t block = kBlockBytes / elementBytes;
  size_t last = piece.axes.size() - 1;
  auto isInBlocks = [&](const Band &band) {
    return band.length % block == 0 &&
           std::ranges::all_of(band.sources, [&](const Source &source) {
             return source.step == 1 && source.offset % block == 0;
           });
  };
  if (tile.extents[last] % block != 0 || tile.store.strides[last] != 1 ||
      tile.load.strides[last] != 1 ||
      !std::ranges::all_of(piece.axes[last].bands, isInBlocks))
    return false;
  for (size_t axis = 0; axis < last; ++axis)
    if (outlines[axis].reach(tile.extents[axis]).count > 1 &&
        tile.load.strides[axis] % block != 0)
      return false;
  return true;
}

TapSweep PieceTiler::join(std::vector<Run> runs, const TapTile &tile) const {
  TapSweep result{std::move(runs)};
  bool loads = !result.readsNothing();
  std::vector<Reach> read;
  Ints extents;
  int64_t inputOffset = piece.inputOffset;
  int64_t outputOffset = piece.outputOffset;
  size_t loop = kTileLoops - std::ranges::count_if(result.runs, [](auto &run) {
                  return run.cut.trips > 1;
                });
  for (Run &run : result.runs) {
    inputOffset += run.inputOffset;
    outputOffset += run.begin * piece.axes[read.size()].outputStride;
    read.push_back(loads ? run.reach : Reach{1, 1});
    extents.push_back(run.cut.extent);
    if (run.cut.trips > 1)
      result.sweep.trips[run.cut.loop = loop++] = run.cut.trips;
  }
  // No part of a tile needs more room than the whole.
  result.loadPlacement = *place(read, tile.load.rowAxis, elementBytes, sizes,
                                tile.load.bufferPitch);
  result.storePlacement = *place(outputReaches(extents), tile.store.rowAxis,
                                 elementBytes, sizes, tile.store.bufferPitch);
  result.load = toPatch(result.loadPlacement, 0, inputOffset);
  result.store = toPatch(result.storePlacement, 0, outputOffset);
  for (size_t axis = 0; axis < result.runs.size(); ++axis) {
    const Run &run = result.runs[axis];
    int64_t stride = piece.axes[axis].outputStride;
    follow(result.load, result.loadPlacement, axis, run.cut,
           run.inputStride / run.cut.extent, run.inputStride);
    follow(result.store, result.storePlacement, axis, run.cut, stride,
           stride * run.cut.extent);
  }
  return result;
}

Result<std::vector<TapSweep>> PieceTiler::cut(const TapTile &tile,
                                              bool keepsTails) const {
  Ints tiles;
  std::vector<size_t> looped;
  for (size_t axis = 0; axis < outlines.size(); ++axis) {
    tiles.push_back(divideCeil(outlines[axis].size, tile.extents[axis]));
    if (tiles.back() > 1)
      looped.push_back(axis);
  }
  // The shortest loops that a nest has no room for are unrolled.
  std::ranges::sort(looped, {},
                    [&](size_t axis) { return std::pair(tiles[axis], axis); });
  looped.resize(std::max(looped.size(), kTileLoops) - kTileLoops);

  std::vector<std::vector<Run>> combinations{{}};
  for (size_t axis = 0; axis < outlines.size(); ++axis) {
    bool unrolls = std::ranges::count(looped, axis) > 0;
    if (unrolls && std::cmp_greater(tiles[axis], kMostSweeps))
      return tooIrregular();
    int64_t extent = tile.extents[axis];
    OPFORGE_ASSIGN(std::vector<Run> runs,
                   AxisCutter(piece.axes[axis], extent,
                              outlines[axis].reach(extent),
                              keepsTails && !unrolls)
                       .cut());
    if (unrolls)
      runs = unroll(runs);
    if (combinations.size() * runs.size() > kMostSweeps)
      return tooIrregular();
    std::vector<std::vector<Run>> longer;
    for (const std::vector<Run> &outer : combinations)
      for (const Run &run : runs)
        longer.emplace_back(outer).push_back(run);
    combinations = std::move(longer);
  }
  std::vector<TapSweep> sweeps;
  sweeps.reserve(combinations.size());
  for (std::vector<Run> &runs : combinations)
    sweeps.push_back(join(std::move(runs), tile));
  return sweeps;
}

TileReads TileReads::of(const TapSweep &sweep, int64_t windowStart) {
  return ReadLister(sweep, windowStart).list();
}

std::vector<int32_t> toElementTable(std::vector<int32_t> places) {
  std::ranges::replace(places, kUnused, 0);
  places.resize(alignUp(std::ssize(places), kBlockBytes / sizeof(int32_t)));
  return places;
}

std::optional<std::vector<int32_t>>
toBlockTable(std::span<const int32_t> places, int64_t elementBytes,
             bool hasFill) {
  int64_t block = kBlockBytes / elementBytes;
  std::vector<int32_t> offsets;
  for (int64_t first = 0; first < std::ssize(places); first += block) {
    int32_t start = std::max(places[first], 0);
    bool isFill = hasFill && start * elementBytes < kFillBytes;
    if (start % block != 0)
      return std::nullopt;
    for (int64_t lane = 0; lane < block && first + lane < std::ssize(places);
         ++lane)
      if (int32_t place = places[first + lane];
          place != kUnused && place != start + (isFill ? 0 : lane))
        return std::nullopt;
    offsets.push_back(static_cast<int32_t>(start * elementBytes));
  }
  return toElementTable(std::move(offsets));
}

} // namespace opforge::chip
