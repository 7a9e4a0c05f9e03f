// A pad's gradient as a tile program. A core owns a tile of the result, and
// adds its sources to an f32 accumulator in the order that the host does.

#include "opforge/ops/pto/lowering/Schemes.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

using namespace mlir;

namespace opforge::pto {
namespace {

int64_t countSources(const Zone &zone) {
  int64_t count = 0;
  for (const Tap &tap : zone.taps)
    count += tap.count;
  return count;
}

/// The input position of a position's source `number`.
Index sourceOf(const Zone &zone, Index position, Index number) {
  std::optional<Index> source;
  int64_t end = countSources(zone);
  for (const Tap &tap : llvm::reverse(zone.taps)) {
    Index own = position * tap.step + (tap.first - zone.range.begin * tap.step);
    if (tap.count > 1)
      own = own + (number - (end - tap.count));
    source = source ? ifBelow(number, end, own, *source) : own;
    end -= tap.count;
  }
  return source.value_or(0);
}

/// `ofZone`, for the zone that `position` is in.
Index byZone(ArrayRef<Zone> zones, Index position,
             function_ref<Index(const Zone &)> ofZone) {
  Index result = ofZone(zones.back());
  for (const Zone &zone : llvm::reverse(zones.drop_back()))
    result = ifBelow(position, zone.range.end, ofZone(zone), result);
  return result;
}

class GatherSumBuilder {
public:
  GatherSumBuilder(KernelBuilder &builder, GatherMap given, size_t numInputs)
      : builder(builder), map(std::move(given)), input(builder.argument(0)),
        output(builder.argument(numInputs)), element(elementOf(output)) {}

  void build(const TileGrid &grid) {
    builder.forEachTile(grid, [&](std::vector<Span> spans) {
      box = std::move(spans);
      if (box.size() == 1) {
        map.axes.insert(map.axes.begin(),
                        GatherAxis::transposing({{1, 0, 1}}, 1));
        box.insert(box.begin(), {0, 1, 1});
      }
      Ints inputSizes;
      Ints outputSizes;
      for (const GatherAxis &axis : map.axes) {
        inputSizes.push_back(axis.inputSize);
        outputSizes.push_back(axis.outputSize);
      }
      inStrides = denseStrides(inputSizes);
      outStrides = denseStrides(outputSizes);
      rowAxis = longestOuterAxis(box);
      positions.assign(box.size(), 0);
      zones.resize(box.size());
      walk(0);
    });
  }

private:
  /// Sets `positions` and `zones` on the axes that are not the tile's.
  void walk(size_t axis) {
    if (axis == rowAxis)
      return walk(axis + 1);
    if (axis + 1 < box.size())
      return builder.forEach(box[axis], [&](Index position) {
        positions[axis] = position;
        zones[axis] = map.axes[axis].zones;
        walk(axis + 1);
      });
    for (const Zone &rows : map.axes[rowAxis].zones)
      for (const Zone &columns : map.axes.back().zones)
        sumRegion(rows, columns);
  }

  static bool runsBackwards(const Zone &zone) {
    return zone.range.size() > 1 &&
           llvm::any_of(zone.taps, [](const Tap &tap) { return tap.step < 0; });
  }

  void sumRegion(const Zone &rows, const Zone &columns) {
    constexpr int64_t kFloatBytes = sizeof(float);
    zones[rowAxis] = rows;
    zones.back() = columns;
    Span down = box[rowAxis].within(rows.range);
    Span across = box.back().within(columns.range);
    int64_t mostColumns =
        std::min(across.most, builder.getTileBytes() / kFloatBytes);
    int64_t mostRows = builder.rowsFor(down.most, mostColumns, kFloatBytes);
    if (runsBackwards(rows) ||
        !KernelBuilder::isPitch(
            std::max(inStrides[rowAxis], outStrides[rowAxis]), 1, kFloatBytes))
      mostRows = 1;
    if (runsBackwards(columns))
      builder.fitForReversal(mostRows, mostColumns);
    wide = KernelBuilder::tileFor(builder.getF32Type(), mostRows, mostColumns);
    stored = KernelBuilder::tileFor(element, mostRows, mostColumns);

    builder.forEachChunk(down, mostRows, [&](Chunk ownRows) {
      builder.forEachChunk(across, mostColumns, [&](Chunk ownColumns) {
        positions[rowAxis] = ownRows.first;
        positions.back() = ownColumns.first;
        height = ownRows.count;
        length = ownColumns.count;
        sumChunk();
      });
    });
  }

  Value tileIn(const Place &place, TileType type) {
    return builder.tile(place, type, height, length);
  }

  void sumChunk() {
    Index terms = 1;
    Index out = 0;
    counts.clear();
    for (size_t axis = 0; axis < box.size(); ++axis) {
      counts.push_back(byZone(zones[axis], positions[axis], countSources));
      terms = terms * counts.back();
      out = out + positions[axis] * outStrides[axis];
    }
    // -0 leaves any first term as it is, but a sum of nothing is +0.
    constexpr uint64_t kNegativeZero = uint64_t{1} << 31;
    Value none = terms.get(builder);
    Value start = arith::SelectOp::create(
        builder,
        arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, none,
                              Index(0).get(builder)),
        builder.constant(builder.getF32Type(), 0),
        builder.constant(builder.getF32Type(), kNegativeZero));
    sum = tileIn(element.isF32() ? builder.acquire(kOutputRing)
                                 : builder.buffer("sum"),
                 wide);
    ExpandsOp::create(builder, sum, start);
    addSources(0, 0);

    Value result = sum;
    if (!element.isF32()) {
      result = tileIn(builder.acquire(kOutputRing), stored);
      ConvertOp::create(builder, result, sum);
    }
    builder.store({output, out, outStrides[rowAxis]}, result);
    builder.release(kOutputRing);
  }

  void addSources(size_t axis, Index in) {
    if (axis + 1 < box.size())
      return builder.forEach(
          {0, counts[axis], 0, /*mayBeEmpty=*/true}, [&](Index number) {
            Index source =
                byZone(zones[axis], positions[axis], [&](const Zone &zone) {
                  return sourceOf(zone, positions[axis], number);
                });
            addSources(axis + 1, in + source * inStrides[axis]);
          });
    const Zone &columns = zones.back().front();
    for (const Tap &tap : columns.taps)
      builder.forEach({0, tap.count, tap.count}, [&](Index number) {
        Index first =
            (positions.back() - columns.range.begin) * tap.step + tap.first;
        addWindow(in + first + number,
                  tap.step < 0 && columns.range.size() > 1);
      });
  }

  void addWindow(Index in, bool isReversed) {
    Value term = tileIn(builder.acquire(kInputRings[0]), stored);
    builder.load(
        term, {input, isReversed ? in + 1 - length : in, inStrides[rowAxis]});
    if (!element.isF32()) {
      Value widened = tileIn(builder.buffer("widened"), wide);
      ConvertOp::create(builder, widened, term);
      term = widened;
    }
    if (isReversed) {
      Value reversed = tileIn(builder.buffer("reversed"), wide);
      builder.reverse(reversed, term);
      term = reversed;
    }
    AddOp::create(builder, sum, sum, term);
    builder.release(kInputRings[0]);
  }

  KernelBuilder &builder;
  GatherMap map;
  Value input;
  Value output;
  Type element;
  std::vector<Span> box;
  Ints inStrides;
  Ints outStrides;
  size_t rowAxis = 0;

  // The chunk that is being summed. By axis: its first position, the zones that
  // this may be in, and how many sources it has.
  std::vector<Index> positions;
  std::vector<ArrayRef<Zone>> zones;
  std::vector<Index> counts;
  Index height = 0;
  Index length = 0;
  TileType wide;
  TileType stored;
  Value sum;
};

} // namespace

void buildGatherSum(KernelBuilder &builder, const Plan &plan,
                    size_t numInputs) {
  GatherSumBuilder(builder, plan.loops.get<GatherMap>(), numInputs)
      .build(plan.grids.front());
}

} // namespace opforge::pto
