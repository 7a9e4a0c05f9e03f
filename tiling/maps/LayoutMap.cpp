// Each layout places an origin axis by a function that is linear within a
// block. So each axis is cut into stretches on which both are linear, and the
// map's pieces are the product of the axes' stretches. Groups repeat that for
// each place on a slab's diagonal.

#include "opforge/tiling/maps/LayoutMap.h"

#include "opforge/tiling/TileGrid.h"

#include <map>
#include <numeric>
#include <set>

namespace opforge {
namespace {

using Part = Factor::Part;

/// Where one layout puts the indices of one axis.
struct AxisPlace {
  int64_t block = 1;
  int64_t blockStride = 0;
  int64_t laneStride = 0;
  /// The indices there is room for, padding included.
  int64_t room = 1;
  /// The lanes lie on the diagonal of a square.
  bool isDiagonal = false;

  int64_t offset(int64_t index) const {
    return index / block * blockStride + index % block * laneStride;
  }
  int64_t step() const { return block == 1 ? blockStride : laneStride; }
  /// How many indices from `index` on are evenly spaced, up to `most`.
  int64_t evenlySpaced(int64_t index, int64_t most) const {
    return block == 1 ? most : std::min(most, block - index % block);
  }
};

/// An origin axis by its number. One that a short rank lacks has size 1, and
/// goes by its name.
using AxisId = int64_t;

/// One layout's places for all axes.
struct Side {
  std::map<AxisId, AxisPlace> axes;
  // Only with groups.
  std::optional<AxisId> filters;
  std::optional<AxisId> channels;
  int64_t filtersPerGroup = 0;
  int64_t groupsPerSlab = 1;
  int64_t slabStride = 0;

  AxisPlace operator[](AxisId id) const {
    return axes.contains(id) ? axes.at(id) : AxisPlace();
  }
};

Result<Side> makeSide(const Shape &origin, const Layout &layout) {
  OPFORGE_ASSIGN(Placement placement, place(origin, layout));
  Ints strides = denseStrides(placement.unfoldedShape().toSizes());
  Side side{.filtersPerGroup = placement.filtersPerGroup.value(),
            .groupsPerSlab = placement.groupsPerSlab.value()};
  for (size_t index = 0; index < strides.size(); ++index) {
    const StorageAxis &axis = placement.axes[index];
    if (axis.factor.part == Part::Slab) {
      side.slabStride = strides[index];
      continue;
    }
    AxisId id = axis.originAxis ? static_cast<AxisId>(*axis.originAxis)
                                : -axis.factor.axis();
    AxisPlace &where = side.axes[id];
    if (axis.factor.part == Part::Whole || axis.factor.part == Part::Block)
      where = {axis.block, strides[index], 0, axis.size.value() * axis.block};
    else
      where.laneStride += strides[index];
    where.isDiagonal |= axis.factor.part == Part::Diagonal;
    if (layout.groups > 1 && axis.factor.part == Part::Block)
      (axis.factor.axis() == 'N' ? side.filters : side.channels) = id;
  }
  return side;
}

/// `length` indices of an axis, and the padding that is written with them.
struct Stretch {
  int64_t length;
  /// The first index, in each layout.
  int64_t from = 0;
  int64_t to = 0;
  /// The result's indices to write: the stretch, and any padding around it.
  Range written;
};

/// Cuts one stretch into pieces of one or more axes each.
class AxisCutter {
public:
  AxisCutter(const AxisPlace &source, const AxisPlace &result,
             const Stretch &stretch)
      : source(source), result(result), stretch(stretch) {}

  std::vector<MapPiece> cut() && {
    // Up to the first block boundary, then whole periods, which repeat, then
    // the rest.
    int64_t period = std::lcm(source.block, result.block);
    int64_t head = std::min(stretch.length,
                            alignUp(stretch.to, result.block) - stretch.to);
    int64_t periods = period == 1 ? 0 : (stretch.length - head) / period;
    addRuns({0, head}, 1);
    if (periods > 0)
      addRuns({head, head + period}, periods);
    addRuns({head + periods * period, stretch.length}, 1);

    // Padding that shares a block with data went with it. Whole blocks of it
    // remain.
    addPaddingBlocks(
        {stretch.written.begin, stretch.to / result.block * result.block});
    addPaddingBlocks({alignUp(stretch.to + stretch.length, result.block),
                      stretch.written.end});
    if (result.isDiagonal && result.block > 1)
      pieces.push_back(
          {.outputOffset = 1,
           .axes = {fillAxis(result.room / result.block, result.blockStride),
                    fillAxis(result.block - 1, result.laneStride),
                    fillAxis(result.block, 1)}});
    return std::move(pieces);
  }

private:
  static MapAxis fillAxis(int64_t length, int64_t stride) {
    return {stride, {Segment::fill(length)}};
  }

  /// The axis that takes a run from `index` to the same place `distance`
  /// further on, `count` times.
  MapAxis repeatAxis(int64_t index, int64_t distance, int64_t count) const {
    auto stride = [&](const AxisPlace &where, int64_t first) {
      return where.offset(first + index + distance) -
             where.offset(first + index);
    };
    return {stride(result, stretch.to),
            {{count, 0, stride(source, stretch.from)}}};
  }

  void addRuns(Range range, int64_t repeats) {
    for (int64_t index = range.begin; index < range.end;) {
      int64_t from = stretch.from + index;
      int64_t to = stretch.to + index;
      int64_t length =
          source.evenlySpaced(from, result.evenlySpaced(to, range.end - index));
      // Small blocks of one layout inside a large block of the other are one
      // more axis.
      int64_t count = 1;
      if (length > 1 && length == std::min(source.block, result.block) &&
          std::max(source.block, result.block) % length == 0) {
        int64_t inLarge = source.block > length
                              ? source.evenlySpaced(from, range.end - index)
                              : result.evenlySpaced(to, range.end - index);
        count = inLarge / length;
      }
      Range block = Range{to / result.block * result.block,
                          alignUp(to + length, result.block)}
                        .intersect(stretch.written);
      int64_t before = index == 0 ? to - block.begin : 0;
      // A run with padding stands alone.
      if (before > 0)
        count = 1;
      else if (count > 1 && index + count * length == stretch.length &&
               block.end > stretch.to + stretch.length)
        --count;
      int64_t after =
          index + length == stretch.length ? block.end - to - length : 0;
      MapAxis run{result.step(),
                  {Segment::fill(before),
                   {length, 0, source.step()},
                   Segment::fill(after)}};
      pieces.push_back({.inputOffset = source.offset(from),
                        .outputOffset = result.offset(to - before),
                        .axes = {repeatAxis(index, range.size(), repeats),
                                 repeatAxis(index, length, count), run}});
      index += count * length;
    }
  }

  void addPaddingBlocks(Range range) {
    if (!range.empty())
      pieces.push_back(
          {.outputOffset = result.offset(range.begin),
           .axes = {fillAxis(range.size() / result.block, result.blockStride),
                    fillAxis(result.block, result.laneStride)}});
  }

  const AxisPlace &source;
  const AxisPlace &result;
  const Stretch &stretch;
  std::vector<MapPiece> pieces;
};

/// Each piece of `left` together with each of `right`.
std::vector<MapPiece> combine(const std::vector<MapPiece> &left,
                              const std::vector<MapPiece> &right) {
  std::vector<MapPiece> pieces;
  for (const MapPiece &a : left) {
    for (const MapPiece &b : right) {
      MapPiece &both = pieces.emplace_back(a);
      both.inputOffset += b.inputOffset;
      both.outputOffset += b.outputOffset;
      std::ranges::copy_if(
          b.axes, std::back_inserter(both.axes), [](const MapAxis &axis) {
            return axis.size() > 1 || axis.segments.back() == Segment::fill(1);
          });
    }
  }
  return pieces;
}

class MapBuilder {
public:
  MapBuilder(const Shape &origin, Side from, Side to)
      : sizes(origin.toSizes()), source(std::move(from)),
        result(std::move(to)) {
    for (const Side *side : {&source, &result})
      for (const auto &entry : side->axes)
        ids.insert(entry.first);
  }

  std::vector<MapPiece> build() && {
    std::optional<AxisId> filters =
        source.filters ? source.filters : result.filters;
    if (!filters) {
      addBand({}, {});
      return std::move(pieces);
    }
    // A band is the filters that are in one group in both layouts. Bands a
    // period apart differ only in their offsets.
    int64_t period =
        std::lcm(slabPeriod(source, *filters), slabPeriod(result, *filters));
    int64_t total = sizeOf(*filters);
    int64_t periods = total / period;
    auto stride = [&](const Side &side) {
      return side.filters ? period / filtersPerSlab(side) * side.slabStride
                          : side[*filters].offset(period);
    };
    if (periods > 0)
      addBands(*filters, {0, period},
               {.axes = {{stride(result), {{periods, 0, stride(source)}}}}});
    addBands(*filters, {periods * period, total}, {});
    return std::move(pieces);
  }

private:
  struct Band {
    std::optional<AxisId> axis;
    Range filters;
  };

  static int64_t filtersPerSlab(const Side &side) {
    return side.groupsPerSlab * side.filtersPerGroup;
  }
  static int64_t slabPeriod(const Side &side, AxisId filters) {
    return side.filters ? filtersPerSlab(side) : side[filters].block;
  }
  int64_t sizeOf(AxisId id) const { return id < 0 ? 1 : sizes[id]; }

  void addBands(AxisId axis, Range filters, const MapPiece &repeats) {
    while (!filters.empty()) {
      Range band = filters;
      for (const Side *side : {&source, &result})
        if (side->filters)
          band.end = std::min(band.end,
                              alignUp(band.begin + 1, side->filtersPerGroup));
      addBand({axis, band}, repeats);
      filters.begin = band.end;
    }
  }

  /// The index that `side` gives to the first of an axis's indices in this
  /// band.
  int64_t firstIndex(const Side &side, AxisId id, const Band &band) const {
    if (id == side.filters)
      return band.filters.begin % filtersPerSlab(side);
    if (id == side.channels)
      return band.filters.begin / side.filtersPerGroup % side.groupsPerSlab *
             sizeOf(id);
    return id == band.axis ? band.filters.begin : 0;
  }

  void addBand(const Band &band, MapPiece start) {
    auto slabOffset = [&](const Side &side) {
      return side.filters
                 ? band.filters.begin / filtersPerSlab(side) * side.slabStride
                 : 0;
    };
    start.inputOffset = slabOffset(source);
    start.outputOffset = slabOffset(result);
    std::vector<MapPiece> product{std::move(start)};
    for (AxisId id : ids) {
      Stretch stretch{sizeOf(id),
                      firstIndex(source, id, band),
                      firstIndex(result, id, band),
                      {0, result[id].room}};
      if (id == band.axis) {
        // The last band of a slab, or of all, also writes the padding rows
        // after it.
        bool isLast =
            band.filters.end == sizeOf(id) ||
            (result.filters && band.filters.end % filtersPerSlab(result) == 0);
        stretch.length = band.filters.size();
        stretch.written = {stretch.to, isLast ? result[id].room
                                              : stretch.to + stretch.length};
      }
      product =
          combine(product, AxisCutter(source[id], result[id], stretch).cut());
    }
    for (MapPiece &piece : product) {
      std::ranges::sort(piece.axes, std::greater<>(), &MapAxis::outputStride);
      pieces.push_back(std::move(piece));
    }
  }

  Ints sizes;
  Side source;
  Side result;
  std::set<AxisId> ids;
  std::vector<MapPiece> pieces;
};

} // namespace

Result<StridedMap> makeLayoutMap(DType dtype, const Shape &origin,
                                 const Layout &from, const Layout &to) {
  if (origin.numElements().is(0))
    return StridedMap{dtype};
  OPFORGE_ASSIGN(Side source, makeSide(origin, from));
  OPFORGE_ASSIGN(Side result, makeSide(origin, to));
  return StridedMap{
      dtype, MapBuilder(origin, std::move(source), std::move(result)).build()};
}

} // namespace opforge
