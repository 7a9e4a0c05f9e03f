// Runs a gather map. Most outputs have one source and are passed through like a
// move; only the borders are summed.

#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/move/RowSums.h"
#include "opforge/kernels/move/Tuning.h"
#include "opforge/kernels/simd/Staging.h"

#include <cstring>

namespace opforge {
namespace {

/// A gather axis, with its strides in bytes.
struct SummedAxis {
  const GatherAxis *map;
  int64_t outStride;
  int64_t inStride;
};

TableAxis toTableAxis(const SummedAxis &axis, int64_t width, bool isWhole) {
  int64_t stride = axis.inStride / width;
  TableAxis result{axis.map->outputSize, axis.outStride / width, isWhole};
  for (const Zone &zone : axis.map->zones) {
    if (zone.hasOneSource() && zone.range.size() > result.mainLength) {
      result.mainLength = zone.range.size();
      result.mainStride = zone.taps.front().step * stride;
    }
  }
  result.sourcesAt = [map = axis.map, stride](int64_t position, Ints &sources) {
    const Zone *zone = map->zones.data();
    while (position >= zone->range.end)
      ++zone;
    for (const Tap &tap : zone->taps)
      for (int64_t index = 0;
           index < tap.count && sources.size() <= kMaxTableSources; ++index)
        sources.push_back(
            (tap.first + (position - zone->range.begin) * tap.step + index) *
            stride);
  };
  return result;
}

/// What the walk needs that is the same for every tile.
struct PlacedMap {
  std::vector<SummedAxis> axes;
  std::optional<BlockTable> table;
  /// The same axes with a period of 1, for rows that are few or have several
  /// sources.
  std::optional<BlockTable> rowTable;
  std::optional<Staging> staging;
  SumLoops loops;
  int64_t width;
  int64_t sumWidth;
};

/// Computes one tile.
class TileSummer {
public:
  TileSummer(const PlacedMap &map, const Box &box)
      : map(map), box(box), last(map.axes.size() - 1) {}

  /// Computes `rows`, each of which is `axis` and the axes after it, and has
  /// one source on the axes before.
  void pass(size_t axis, const Rows &rows) {
    const std::optional<BlockTable> &table = map.table;
    if (table && axis == table->firstAxis && table->suits(rows))
      return table->forBlocks(
          rows, [&](const Rows &blocks) { map.loops.table(blocks, *table); });
    if (map.rowTable && axis == table->firstAxis)
      return map.loops.table(rows, *map.rowTable);
    if (axis == last && map.axes[last].map->zones.size() == 1)
      return passZones(axis, rows);
    for (int64_t row = 0; row < rows.count; ++row)
      passZones(axis, rows.slice(row, 1));
  }

private:
  /// A position on an outer axis, whose taps say which input rows to add.
  struct Position {
    const Zone *zone;
    int64_t index;
  };

  void passZones(size_t axis, const Rows &rows) {
    const SummedAxis &placed = map.axes[axis];
    for (const Zone &zone : placed.map->zones) {
      Range part = zone.range.intersect(box[axis]);
      if (part.empty())
        continue;
      if (!zone.hasOneSource() ||
          (axis == last && zone.taps.front().step != 1)) {
        firstSummed = axis;
        for (int64_t row = 0; row < rows.count; ++row)
          sum(axis, part, rows.out + row * rows.outStride,
              rows.in + row * rows.inStride);
        continue;
      }
      const Tap &tap = zone.taps.front();
      Rows start = rows.shifted(
          part.begin * placed.outStride,
          (tap.first + (part.begin - zone.range.begin) * tap.step) *
              placed.inStride);
      if (int64_t bytes = part.size() * map.width; axis != last)
        pass(axis + 1, {start.out, start.in, placed.outStride,
                        tap.step * placed.inStride, part.size()});
      else if (start.areContiguous(bytes))
        map.loops.pass(start.slice(0, 1), bytes * start.count);
      else
        map.loops.pass(start, bytes);
    }
  }

  /// Computes `range` of `axis` through an accumulator. `in` is the input at
  /// the start of the axis `firstSummed`.
  void sum(size_t axis, Range range, std::byte *out, const std::byte *in) {
    if (map.rowTable && axis == map.table->firstAxis && axis > firstSummed &&
        sumByTable(axis, out, in))
      return;
    if (axis == last)
      return sumRow(range, out, in);
    const SummedAxis &placed = map.axes[axis];
    for (const Zone &zone : placed.map->zones) {
      Range part = zone.range.intersect(range);
      for (int64_t index = part.begin; index < part.end; ++index) {
        path[axis] = {&zone, index - zone.range.begin};
        sum(axis + 1, box[axis + 1], out + index * placed.outStride, in);
      }
    }
  }

  /// Fails if the sources are too many to list.
  bool sumByTable(size_t axis, std::byte *out, const std::byte *in) const {
    std::array<const std::byte *, 32> sources;
    size_t count = 0;
    forEachSource(firstSummed, axis, in, [&](const std::byte *source) {
      if (count < sources.size())
        sources[count] = source;
      ++count;
    });
    if (count <= sources.size())
      map.loops.tableOfSources(out, {sources.data(), count}, *map.rowTable);
    return count <= sources.size();
  }

  void sumRow(Range range, std::byte *out, const std::byte *in) {
    while (!range.empty()) {
      Range strip = range;
      if (strip.size() * map.sumWidth > move_tuning::kAccumulatorBytes)
        strip.end = strip.begin + move_tuning::kAccumulatorBytes / map.sumWidth;
      std::memset(sums.data(), 0, strip.size() * map.sumWidth);
      forEachSource(firstSummed, last, in,
                    [&](const std::byte *row) { addRow(strip, row); });
      map.loops.store(out + strip.begin * map.width, sums.data(), strip.size());
      range.begin = strip.end;
    }
  }

  /// Visits, in order, each input address that the path's positions from `axis`
  /// up to `end` lead to.
  template <typename Visitor>
  void forEachSource(size_t axis, size_t end, const std::byte *in,
                     const Visitor &visit) const {
    if (axis == end)
      return visit(in);
    auto [zone, index] = path[axis];
    for (const Tap &tap : zone->taps)
      for (int64_t term = 0; term < tap.count; ++term)
        forEachSource(axis + 1, end,
                      in + (tap.first + index * tap.step + term) *
                               map.axes[axis].inStride,
                      visit);
  }

  void addRow(Range strip, const std::byte *in) {
    for (const Zone &zone : map.axes[last].map->zones) {
      Range part = zone.range.intersect(strip);
      if (part.empty())
        continue;
      std::byte *to = sums.data() + (part.begin - strip.begin) * map.sumWidth;
      for (const Tap &tap : zone.taps) {
        const std::byte *from =
            in + (tap.first + (part.begin - zone.range.begin) * tap.step) *
                     map.width;
        if (tap.step < 0)
          map.loops.addReversed(to, from, part.size());
        else
          map.loops.addRows(to, from, part.size(), tap.count, map.width);
      }
    }
  }

  const PlacedMap &map;
  const Box &box;
  size_t last;
  size_t firstSummed = 0;
  std::array<Position, kMaxAxes> path;
  alignas(64) std::array<std::byte, move_tuning::kAccumulatorBytes> sums;
};

PlacedMap place(const GatherMap &map, const TileGrid &grid) {
  int width = storageBits(map.dtype) / 8;
  PlacedMap placed{.axes = std::vector<SummedAxis>(map.axes.size()),
                   .loops = selectSumLoops(map.dtype),
                   .width = width,
                   .sumWidth = storageBits(accumulatorOf(map.dtype)) / 8};
  placed.staging =
      Staging::choose(grid, denseStrides(grid.extents), width,
                      grid.bytesMoved / width - product(grid.extents));
  const Ints &tile = placed.staging ? placed.staging->getPiece() : grid.tile;
  std::vector<TableAxis> tableAxes(map.axes.size());
  int64_t outStride = width;
  int64_t inStride = width;
  for (size_t axis = map.axes.size(); axis-- > 0;) {
    placed.axes[axis] = {&map.axes[axis], outStride, inStride};
    tableAxes[axis] =
        toTableAxis(placed.axes[axis], width, tile[axis] >= grid.extents[axis]);
    outStride *= map.axes[axis].outputSize;
    inStride *= map.axes[axis].inputSize;
  }
  TableOptions options{width, placed.loops.chunkBytes, grid.bytesMoved};
  placed.table = buildBlockTable(tableAxes, options);
  if (placed.table && placed.table->firstAxis > 0)
    placed.rowTable = buildBlockTable(
        std::span(tableAxes).subspan(placed.table->firstAxis), options);
  // Without the axes before it, the table may have chosen to start further in.
  if (placed.rowTable && placed.rowTable->firstAxis != 0)
    placed.rowTable.reset();
  return placed;
}

class GatherSumKernel : public Kernel {
public:
  explicit GatherSumKernel(const Plan &plan)
      : Kernel(plan),
        map(place(plan.loops.get<GatherMap>(), plan.grids.front())) {}

  Status run(const KernelArgs &args) const override {
    auto sum = [&](const Box &box, std::byte *out) {
      TileSummer(map, box).pass(0, {out, args.inputs[0]});
    };
    forEachTile(args, [&](size_t, const Box &box) {
      if (map.staging)
        map.staging->write(box, args.outputs[0], args.inputs[0], sum);
      else
        sum(box, args.outputs[0]);
    });
    return {};
  }

private:
  PlacedMap map;
};

} // namespace

std::unique_ptr<Kernel> makeGatherSumKernel(const Plan &plan) {
  return std::make_unique<GatherSumKernel>(plan);
}

} // namespace opforge
