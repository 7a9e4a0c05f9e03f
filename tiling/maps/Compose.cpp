// Each piece of the outer map reads boxes of the tensor between the two. A box
// is cut, or an axis of it split in two, until the inner map is linear on it.
// Neighbouring results are then joined again, as segments of one piece.

#include "opforge/tiling/maps/Compose.h"

#include "opforge/registry/Math.h"
#include "opforge/tiling/TileGrid.h"

#include <algorithm>
#include <ranges>

namespace opforge {
namespace {

/// Bounds both the time taken and the pieces of the result.
constexpr int kMostBoxes = 256;

/// One axis of a box, with the outer map's fill on either side.
struct Run {
  int64_t length;
  int64_t inStride;
  int64_t outStride;
  int64_t before = 0;
  int64_t after = 0;

  int64_t size() const { return before + length + after; }
};

struct ReadBox {
  int64_t in;
  /// Where its fill starts.
  int64_t out;
  std::vector<Run> runs;
};

using Pieces = std::vector<MapPiece>;

bool hasFill(const MapPiece &piece) {
  return std::ranges::any_of(piece.axes, [](const MapAxis &axis) {
    return std::ranges::any_of(axis.segments, &Segment::isFill);
  });
}

/// Whether the output's rows are the input's columns.
bool transposes(const MapPiece &piece) {
  auto strideOf = [](const MapAxis &axis) { return axis.mainSegment().stride; };
  return strideOf(piece.axes.back()) > 1 &&
         std::ranges::count(piece.axes, 1, strideOf) > 0;
}

/// The kernels transpose rows that are one run, with any fill after it.
bool suitsKernels(const MapPiece &piece) {
  const std::vector<Segment> &row = piece.axes.back().segments;
  return !transposes(piece) ||
         std::ranges::all_of(row | std::views::drop(1), &Segment::isFill);
}

/// Appends `b` to `a`, if it follows `a` on one axis and is alike on the
/// others.
bool join(MapPiece &a, const MapPiece &b) {
  bool aReads = a.elementsRead() > 0;
  bool bReads = b.elementsRead() > 0;
  if (!std::ranges::equal(a.axes, b.axes, {}, &MapAxis::outputStride,
                          &MapAxis::outputStride) ||
      (aReads && bReads && a.input != b.input) ||
      (hasFill(a) && hasFill(b) && a.fillsZero != b.fillsZero))
    return false;
  auto along = std::ranges::find_if(a.axes, [&](const MapAxis &axis) {
    return b.outputOffset == a.outputOffset + axis.size() * axis.outputStride;
  });
  size_t joined = along - a.axes.begin();
  for (size_t axis = 0; axis < a.axes.size(); ++axis)
    if (joined == a.axes.size() ||
        (axis != joined &&
         (aReads && bReads ? a.axes[axis].segments != b.axes[axis].segments
                           : a.axes[axis].size() != b.axes[axis].size())))
      return false;

  MapPiece both = aReads ? a : b;
  both.outputOffset = a.outputOffset;
  both.fillsZero = hasFill(a) ? a.fillsZero : b.fillsZero;
  std::vector<Segment> &segments = both.axes[joined].segments;
  segments.clear();
  for (const MapPiece *part : {&std::as_const(a), &b}) {
    if (part->elementsRead() == 0) {
      segments.push_back(Segment::fill(part->axes[joined].size()));
      continue;
    }
    for (Segment segment : part->axes[joined].segments) {
      if (!segment.isFill)
        segment.offset += part->inputOffset - both.inputOffset;
      segments.push_back(segment);
    }
  }
  if (!suitsKernels(both))
    return false;
  a = std::move(both);
  return true;
}

Pieces joinAll(Pieces first, Pieces second) {
  for (MapPiece &piece : second)
    if (std::ranges::none_of(
            first, [&](MapPiece &earlier) { return join(earlier, piece); }))
      first.push_back(std::move(piece));
  return first;
}

/// `address` as positions on a piece's axes, which are sorted by their strides.
/// The first may be past its axis. Nothing if it falls between elements.
std::optional<Ints> toPositions(const MapPiece &piece, int64_t address) {
  Ints positions;
  for (const MapAxis &axis : piece.axes) {
    positions.push_back(address / axis.outputStride);
    address %= axis.outputStride;
  }
  return address == 0 ? std::optional(positions) : std::nullopt;
}

/// The inner map around one element.
struct Place {
  const MapPiece *piece;
  /// By axis: how far it is linear on both sides, and its stride there.
  std::vector<Range> reach;
  Ints strides;
  /// Absent for fill.
  std::optional<int64_t> source;

  Place(const MapPiece &found, const Ints &positions)
      : piece(&found), source(found.inputOffset) {
    std::optional<size_t> filled;
    for (size_t axis = 0; axis < positions.size(); ++axis) {
      int64_t at = positions[axis];
      const Segment *segment = found.axes[axis].segments.data();
      for (; at >= segment->length; ++segment)
        at -= segment->length;
      reach.push_back({-at, segment->length - at});
      strides.push_back(segment->stride);
      *source += segment->offset + at * segment->stride;
      if (segment->isFill && !filled)
        filled = axis;
    }
    for (size_t axis = 0; filled && axis < positions.size(); ++axis)
      if (axis != *filled)
        reach[axis] = {-positions[axis],
                       found.axes[axis].size() - positions[axis]};
    if (filled)
      source.reset();
  }
};

class MapComposer {
public:
  explicit MapComposer(const StridedMap &inner) : innerPieces(inner.pieces) {
    for (MapPiece &piece : innerPieces)
      std::ranges::sort(piece.axes, std::greater(), &MapAxis::outputStride);
  }

  bool hasFailed() const { return boxesLeft < 0; }

  Pieces compose(const MapPiece &piece) {
    outer = &piece;
    return composeFrom(0, {piece.inputOffset, piece.outputOffset});
  }

private:
  /// `box` has a run for each of the outer piece's axes before `axis`.
  Pieces composeFrom(size_t axis, const ReadBox &box) {
    if (axis == outer->axes.size())
      return resolve(box);
    const auto &[stride, segments] = outer->axes[axis];
    Pieces pieces;
    int64_t position = 0;
    for (auto next = segments.begin();
         next != segments.end() && !hasFailed();) {
      auto takeFill = [&] {
        return next != segments.end() && next->isFill ? next++->length : 0;
      };
      int64_t before = takeFill();
      const Segment &data = *next++;
      ReadBox part{box.in + data.offset, box.out + position * stride, box.runs};
      part.runs.push_back(
          {data.length, data.stride, stride, before, takeFill()});
      position += part.runs.back().size();
      pieces = joinAll(std::move(pieces), composeFrom(axis + 1, part));
    }
    return pieces;
  }

  std::optional<Place> locate(int64_t address) const {
    for (const MapPiece &piece : innerPieces) {
      std::optional<Ints> positions =
          address < piece.outputOffset
              ? std::nullopt
              : toPositions(piece, address - piece.outputOffset);
      if (positions && std::ranges::equal(*positions, piece.axes, std::less(),
                                          {}, &MapAxis::size))
        return Place(piece, *positions);
    }
    return std::nullopt;
  }

  Pieces resolve(const ReadBox &box) {
    std::optional<Place> place = locate(box.in);
    boxesLeft = place && box.runs.size() <= kMaxAxes ? boxesLeft - 1 : -1;
    if (hasFailed())
      return {};

    // By run: how one step moves on the inner piece's axes.
    std::vector<Ints> steps;
    for (size_t index = 0; index < box.runs.size(); ++index) {
      const Run &run = box.runs[index];
      int64_t stride = run.length > 1 ? std::abs(run.inStride) : 0;
      for (const MapAxis &axis : place->piece->axes)
        if (stride > 0 && axis.outputStride > stride &&
            axis.outputStride % stride == 0 &&
            axis.outputStride / stride < run.length)
          return split(box, index, axis.outputStride / stride);
      std::optional<Ints> step = toPositions(*place->piece, stride);
      if (!step)
        return cut(box, index, 1);
      for (int64_t &count : steps.emplace_back(*std::move(step)))
        count = run.inStride < 0 ? -count : count;
    }
    for (size_t axis = 0; axis < place->reach.size(); ++axis)
      if (auto overrun = findOverrun(box, steps, axis, place->reach[axis]))
        return cut(box, overrun->first, overrun->second);
    return finish(box, *place, steps);
  }

  /// If the box leaves `reach` on an inner axis: the run with the longest steps
  /// there, and how much of it to take first.
  static std::optional<std::pair<size_t, int64_t>>
  findOverrun(const ReadBox &box, const std::vector<Ints> &steps, size_t axis,
              Range reach) {
    int64_t below = -reach.begin;
    int64_t above = reach.end - 1;
    size_t longest = 0;
    for (size_t index = 0; index < steps.size(); ++index) {
      int64_t step = steps[index][axis];
      (step < 0 ? below : above) -=
          std::abs(step) * (box.runs[index].length - 1);
      if (std::abs(step) > std::abs(steps[longest][axis]))
        longest = index;
    }
    if (below >= 0 && above >= 0)
      return std::nullopt;
    int64_t step = steps[longest][axis];
    auto [ahead, behind] =
        step < 0 ? std::pair(below, above) : std::pair(above, below);
    int64_t fitting = behind < 0 ? 1
                                 : box.runs[longest].length -
                                       divideCeil(-ahead, std::abs(step));
    return std::pair(longest, std::max<int64_t>(fitting, 1));
  }

  Pieces cut(ReadBox first, size_t index, int64_t length) {
    ReadBox second = first;
    Run &head = first.runs[index];
    head.length = length;
    head.after = 0;
    second.runs[index].length -= length;
    second.runs[index].before = 0;
    second.in += length * head.inStride;
    second.out += head.size() * head.outStride;
    Pieces pieces = resolve(first);
    return joinAll(std::move(pieces), resolve(second));
  }

  Pieces split(ReadBox box, size_t index, int64_t period) {
    int64_t length = box.runs[index].length;
    if (length % period != 0)
      return cut(std::move(box), index, length - length % period);
    Pieces fills = peelFill(box, index);
    Run &run = box.runs[index];
    run.length = period;
    box.runs.insert(
        box.runs.begin() + index,
        Run{length / period, run.inStride * period, run.outStride * period});
    return joinAll(std::move(fills), resolve(box));
  }

  /// Takes a run's fill out of the box, as pieces of its own.
  Pieces peelFill(ReadBox &box, size_t index) const {
    Run &run = box.runs[index];
    Pieces pieces;
    for (auto [first, length] :
         {std::pair{int64_t{0}, run.before},
          std::pair{run.before + run.length, run.after}}) {
      if (length == 0)
        continue;
      pieces.push_back(fillOf(box, outer->fillsZero));
      pieces.back().outputOffset += first * run.outStride;
      pieces.back().axes[index].segments = {Segment::fill(length)};
    }
    box.out += run.before * run.outStride;
    run.before = 0;
    run.after = 0;
    return pieces;
  }

  static MapPiece fillOf(const ReadBox &box, bool isZero) {
    MapPiece piece{.outputOffset = box.out, .fillsZero = isZero};
    for (const Run &run : box.runs)
      piece.axes.push_back({run.outStride, {Segment::fill(run.size())}});
    return piece;
  }

  /// For a box on which the inner map is linear.
  Pieces finish(ReadBox box, const Place &place,
                const std::vector<Ints> &steps) const {
    Pieces pieces;
    if (!place.source) {
      bool isZero = place.piece->fillsZero;
      for (size_t index = 0; index < steps.size() && isZero != outer->fillsZero;
           ++index)
        pieces = joinAll(std::move(pieces), peelFill(box, index));
      pieces.push_back(fillOf(box, isZero));
      return pieces;
    }
    MapPiece piece{.input = place.piece->input,
                   .inputOffset = *place.source,
                   .outputOffset = box.out,
                   .fillsZero = outer->fillsZero};
    for (size_t index = 0; index < steps.size(); ++index) {
      const Run &run = box.runs[index];
      int64_t stride =
          std::inner_product(steps[index].begin(), steps[index].end(),
                             place.strides.begin(), int64_t{0});
      std::vector<Segment> segments{Segment::fill(run.before),
                                    {run.length, 0, stride},
                                    Segment::fill(run.after)};
      std::erase(segments, Segment::fill(0));
      piece.axes.push_back({run.outStride, std::move(segments)});
    }
    if (suitsKernels(piece))
      return {std::move(piece)};
    pieces = peelFill(box, steps.size() - 1);
    return joinAll(std::move(pieces), finish(box, place, steps));
  }

  Pieces innerPieces;
  const MapPiece *outer = nullptr;
  int boxesLeft = kMostBoxes;
};

/// Marks the pieces whose fill is zero. Returns whether any has another.
bool markZeroFills(StridedMap &map) {
  bool hasOther = false;
  for (MapPiece &piece : map.pieces) {
    piece.fillsZero |= !map.fillInput && map.fillBits == 0;
    hasOther |= !piece.fillsZero && hasFill(piece);
  }
  return hasOther;
}

/// The elements that lie side by side, where `strideOf` gives an axis's stride
/// and its length.
template <typename Function>
int64_t longestRun(const MapPiece &piece, const Function &strideOf) {
  int64_t run = 1;
  for (size_t round = 0; round < piece.axes.size(); ++round)
    for (const MapAxis &axis : piece.axes)
      if (auto [stride, length] = strideOf(axis); std::abs(stride) == run)
        run *= length;
  return run;
}

} // namespace

std::optional<StridedMap> composeMaps(const StridedMap &outer, size_t between,
                                      const StridedMap &inner) {
  StridedMap reader = simplify(outer);
  StridedMap writer = simplify(inner);
  bool outerFills = markZeroFills(reader);
  bool innerFills = markZeroFills(writer);
  if (reader.fillInput == between || (outerFills && innerFills &&
                                      (reader.fillInput != writer.fillInput ||
                                       reader.fillBits != writer.fillBits)))
    return std::nullopt;

  const StridedMap &filler = outerFills ? reader : writer;
  StridedMap both{reader.dtype, {}, filler.fillInput, filler.fillBits};
  MapComposer composer(writer);
  for (const MapPiece &piece : reader.pieces) {
    if (piece.input != between || piece.elementsRead() == 0) {
      both.pieces.push_back(piece);
      continue;
    }
    for (MapPiece &part : composer.compose(piece))
      both.pieces.emplace_back(std::move(part)).output = piece.output;
    if (composer.hasFailed())
      return std::nullopt;
  }
  return simplify(std::move(both));
}

double estimateCost(const StridedMap &map, const Target &target) {
  // Shorter runs cost as much as this one.
  constexpr double kLeastRunBytes = 32;
  constexpr double kCostOfShuffling = 1.5;
  // The host transposes each row between borders apart. A short row leaves its
  // squares mostly empty, and one of few channels does not repay its start.
  constexpr double kCostOfShufflingSmallRows = 6;
  constexpr int64_t kMostFewChannels = 4;
  auto width = static_cast<double>(storageBytes(map.dtype, 1));
  // A chip gathers from long rows in its buffer, but stores each run alone.
  double leastStoredBytes =
      target.isa == Isa::None
          ? kLeastRunBytes
          : static_cast<double>(target.speeds.leastBurstBytes);
  auto costOf = [&](int64_t elements, int64_t run, double leastBytes) {
    return static_cast<double>(elements) *
           std::max(width, leastBytes / static_cast<double>(run));
  };
  double cost = 0;
  for (const MapPiece &piece : map.pieces) {
    int64_t written = longestRun(piece, [](const MapAxis &axis) {
      return std::pair(axis.outputStride, axis.size());
    });
    int64_t read = longestRun(piece, [](const MapAxis &axis) {
      return std::pair(axis.mainSegment().stride, axis.mainSegment().length);
    });
    bool shuffles = std::abs(piece.axes.back().mainSegment().stride) > 1;
    const MapAxis &lanes = piece.axes.back();
    bool widensFewChannels = lanes.segments.size() > 1 &&
                             lanes.mainSegment().length <= kMostFewChannels;
    auto isSmallRow = [&](const MapAxis &axis) {
      const Segment &row = axis.mainSegment();
      bool isShort = static_cast<double>(row.length) * width < kLeastRunBytes;
      return axis.segments.size() > 1 && row.stride == 1 &&
             (isShort || widensFewChannels);
    };
    double shuffling =
        target.isHost() && std::ranges::any_of(piece.axes, isSmallRow)
            ? kCostOfShufflingSmallRows
            : kCostOfShuffling;
    cost += costOf(piece.elementsRead(), read, kLeastRunBytes) +
            costOf(product(piece.extents()), written, leastStoredBytes) *
                (shuffles ? shuffling : 1);
  }
  return cost;
}

} // namespace opforge
