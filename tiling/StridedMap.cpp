#include "opforge/tiling/StridedMap.h"

#include "opforge/tiling/TileGrid.h"

#include <algorithm>

namespace opforge {
namespace {

/// Extends `last` by `next` if the two are one arithmetic progression.
bool absorb(Segment &last, const Segment &next) {
  if (last.isFill != next.isFill)
    return false;
  if (!last.isFill) {
    // One element has no stride of its own.
    int64_t stride = last.length == 1 ? next.stride : last.stride;
    if ((next.length > 1 && next.stride != stride) ||
        next.offset != last.offset + last.length * stride)
      return false;
    last.stride = stride;
  }
  last.length += next.length;
  return true;
}

void joinSegments(MapAxis &axis) {
  std::vector<Segment> joined;
  for (const Segment &segment : axis.segments)
    if (segment.length > 0 &&
        (joined.empty() || !absorb(joined.back(), segment)))
      joined.push_back(segment);
  axis.segments = std::move(joined);
}

bool isAllFill(const MapAxis &axis) {
  return std::ranges::all_of(axis.segments, &Segment::isFill);
}

/// Folds `outer` into `inner`, where the two step through memory as one axis
/// would.
bool mergeAxes(const MapAxis &outer, MapAxis &inner) {
  if (inner.segments.size() != 1 ||
      outer.outputStride != inner.size() * inner.outputStride)
    return false;
  const Segment row = inner.segments.front();
  auto continuesRow = [&](const Segment &rows) {
    return rows.isFill || rows.length == 1 ||
           rows.stride == row.length * row.stride;
  };
  if (!std::ranges::all_of(outer.segments, continuesRow))
    return false;
  inner.segments.clear();
  for (const Segment &rows : outer.segments) {
    int64_t length = rows.length * row.length;
    inner.segments.push_back(
        rows.isFill ? Segment::fill(length)
                    : Segment{length, rows.offset + row.offset, row.stride});
  }
  joinSegments(inner);
  return true;
}

void simplify(MapPiece &piece) {
  std::ranges::for_each(piece.axes, joinSegments);
  bool onlyFills = std::ranges::any_of(piece.axes, isAllFill);
  std::vector<MapAxis> kept; // Innermost first.
  for (size_t index = piece.axes.size(); index-- > 0;) {
    MapAxis &axis = piece.axes[index];
    if (onlyFills)
      axis.segments = {Segment::fill(axis.size())};
    if (axis.size() == 1)
      piece.inputOffset += axis.segments.front().offset;
    else if (kept.empty() || !mergeAxes(axis, kept.back()))
      kept.push_back(std::move(axis));
  }
  if (kept.empty())
    kept.push_back({1, {onlyFills ? Segment::fill(1) : Segment{1, 0, 1}}});
  piece.axes.assign(kept.rbegin(), kept.rend());
}

/// Halves `value`, which must be even for the pairs to stay together.
bool halve(int64_t &value) {
  bool isEven = value % 2 == 0;
  value /= 2;
  return isEven;
}

bool packPairs(MapPiece &piece) {
  bool packs = halve(piece.inputOffset) && halve(piece.outputOffset);
  for (MapAxis &axis : piece.axes) {
    bool isRow = &axis == &piece.axes.back();
    packs =
        packs && (isRow ? axis.outputStride == 1 : halve(axis.outputStride));
    for (Segment &segment : axis.segments) {
      packs = packs && halve(segment.offset);
      if (isRow)
        packs = packs && halve(segment.length) &&
                (segment.isFill || segment.stride == 1);
      else
        packs = packs && halve(segment.stride);
    }
  }
  return packs;
}

} // namespace

int64_t MapAxis::size() const {
  int64_t total = 0;
  for (const Segment &segment : segments)
    total += segment.length;
  return total;
}

const Segment &MapAxis::mainSegment() const {
  return *std::ranges::max_element(segments, {}, [](const Segment &segment) {
    return segment.isFill ? 0 : segment.length;
  });
}

MapPiece MapPiece::dense(std::vector<std::vector<Segment>> axes) {
  MapPiece piece;
  for (std::vector<Segment> &segments : axes)
    piece.axes.push_back({1, std::move(segments)});
  Ints strides = denseStrides(piece.extents());
  for (size_t axis = 0; axis < strides.size(); ++axis)
    piece.axes[axis].outputStride = strides[axis];
  return piece;
}

Ints MapPiece::extents() const {
  Ints sizes;
  for (const MapAxis &axis : axes)
    sizes.push_back(axis.size());
  return sizes;
}

int64_t MapPiece::elementsRead() const {
  int64_t elements = 1;
  for (const MapAxis &axis : axes) {
    int64_t read = 0;
    for (const Segment &segment : axis.segments)
      if (!segment.isFill)
        read += segment.stride == 0 ? 1 : segment.length;
    elements *= read;
  }
  return elements;
}

StridedMap StridedMap::copy(DType dtype, int64_t elements) {
  return {dtype, {MapPiece::dense({{Segment{elements, 0, 1}}})}};
}

StridedMap StridedMap::fill(DType dtype, int64_t elements, uint64_t bits) {
  return {.dtype = dtype,
          .pieces = {MapPiece::dense({{Segment::fill(elements)}})},
          .fillBits = bits};
}

std::vector<std::string> StridedMap::describeAxes(size_t piece) const {
  std::vector<std::string> lines;
  for (const MapAxis &axis : pieces[piece].axes)
    lines.push_back(toString(axis));
  return lines;
}

StridedMap simplify(StridedMap map) {
  std::erase_if(map.pieces, [](const MapPiece &piece) {
    return product(piece.extents()) == 0;
  });
  for (MapPiece &piece : map.pieces)
    simplify(piece);
  return map;
}

std::optional<StridedMap> packPairs(const StridedMap &map) {
  if (map.fillInput)
    return std::nullopt;
  StridedMap bytes = map;
  bytes.dtype = DType::UI8;
  bytes.fillBits = map.fillBits << 4 | map.fillBits;
  for (MapPiece &piece : bytes.pieces)
    if (!packPairs(piece))
      return std::nullopt;
  return simplify(std::move(bytes));
}

std::string toString(const MapAxis &axis) {
  std::vector<std::string> parts;
  parts.reserve(axis.segments.size());
  for (const Segment &segment : axis.segments) {
    if (segment.isFill)
      parts.push_back(fmt::format("fill {}", segment.length));
    else if (segment.stride == 1 || segment.length == 1)
      parts.push_back(
          fmt::format("copy {} from {}", segment.length, segment.offset));
    else
      parts.push_back(fmt::format("copy {} from {} step {}", segment.length,
                                  segment.offset, segment.stride));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

} // namespace opforge
