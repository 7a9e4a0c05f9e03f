#include "opforge/registry/Axes.h"

#include <algorithm>
#include <numeric>

namespace opforge {
namespace {

/// The storage axes that hold an origin axis, outermost first.
Result<std::vector<size_t>> findParts(const Placement &placement,
                                      const Layout &layout, size_t originAxis) {
  std::vector<size_t> parts;
  for (size_t axis = 0; axis < placement.axes.size(); ++axis) {
    const StorageAxis &part = placement.axes[axis];
    if (part.originAxis != originAxis)
      continue;
    if (layout.groups > 1 && part.factor.part != Factor::Part::Whole)
      return makeError("axis {} is {}, expected D, H or W: with {} groups, N "
                       "and C share a block diagonal",
                       originAxis, part.factor.axis(), layout.groups);
    parts.push_back(axis);
  }
  return parts;
}

bool fillsItsBlocks(Dim size, int64_t block) {
  return block == 1 || (mod(size, block) == 0).isProven();
}

Result<size_t> remapCut(const Shape &origin, const Layout &layout, size_t axis,
                        std::span<const Dim> sizes) {
  OPFORGE_ASSIGN(Placement placement, place(origin, layout));
  OPFORGE_ASSIGN(std::vector<size_t> parts, findParts(placement, layout, axis));
  if (parts.empty())
    return makeError("axis {} is not stored, expected one that {} has", axis,
                     layout.storage);
  const StorageAxis &outer = placement.axes[parts.front()];
  for (size_t piece = 0; piece + 1 < sizes.size(); ++piece)
    if (!fillsItsBlocks(sizes[piece], outer.block))
      return makeError("piece {} has {} = {}, expected a multiple of {}: its "
                       "padding would land in the middle",
                       piece, outer.factor.axis(), sizes[piece], outer.block);
  return parts.front();
}

Result<size_t> normalizeAxisOf(const Shape &shape, int64_t axis) {
  if (!shape.hasRank())
    return makeError("the rank is unknown, expected a known one");
  return normalizeAxis(axis, shape.rank());
}

} // namespace

Result<size_t> normalizeAxis(int64_t axis, size_t rank) {
  auto count = static_cast<int64_t>(rank);
  if (count == 0)
    return makeError("axis {} is out of range, expected none: the rank is 0",
                     axis);
  if (axis < -count || axis >= count)
    return makeError("axis {} is out of range, expected {} to {}", axis, -count,
                     count - 1);
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

Result<std::vector<size_t>> normalizeReduceAxes(std::span<const int64_t> axes,
                                                size_t rank,
                                                bool noopWithEmptyAxes) {
  std::vector<size_t> reduced;
  if (axes.empty() && !noopWithEmptyAxes) {
    reduced.resize(rank);
    std::iota(reduced.begin(), reduced.end(), 0);
  }
  for (int64_t axis : axes) {
    OPFORGE_ASSIGN(size_t normalized,
                   normalizeAxis(axis, std::max<size_t>(rank, 1)));
    if (std::ranges::count(reduced, normalized) != 0)
      return makeError("axis {} is repeated in {}, expected each axis once",
                       normalized, axes);
    reduced.push_back(normalized);
  }
  if (rank == 0)
    reduced.clear();
  std::ranges::sort(reduced);
  return reduced;
}

Result<StorageReduction> remapReduceAxes(const Shape &origin,
                                         const Layout &layout,
                                         std::span<const size_t> axes,
                                         Reduction reduction,
                                         PaddingLanes padding) {
  OPFORGE_ASSIGN(Placement placement, place(origin, layout));
  bool ignoresPadding =
      padding == PaddingLanes::Zero &&
      (reduction == Reduction::Sum || reduction == Reduction::Mean);
  StorageReduction result;
  for (size_t axis : axes) {
    OPFORGE_TRY(normalizeAxis(static_cast<int64_t>(axis), origin.rank()));
    OPFORGE_ASSIGN(std::vector<size_t> parts,
                   findParts(placement, layout, axis));
    for (size_t index : parts) {
      const StorageAxis &part = placement.axes[index];
      if (part.factor.part == Factor::Part::Diagonal)
        return makeError("axis {} is {}, expected another: {} surrounds it "
                         "with zeros off the diagonal",
                         axis, part.factor.axis(), layout.storage);
      if (!ignoresPadding && !fillsItsBlocks(origin[axis], part.block))
        return makeError("{} is {}, expected a multiple of {}: {} would take "
                         "part in the reduction",
                         part.factor.axis(), origin[axis], part.block,
                         padding == PaddingLanes::Zero ? "the zeros that pad it"
                                                       : "its padding lanes");
      result.axes.push_back(index);
    }
    result.count = result.count * origin[axis];
  }
  std::ranges::sort(result.axes);
  return result;
}

Result<size_t> remapConcatAxis(std::span<const Shape> pieces,
                               const Layout &layout, int64_t axis) {
  if (pieces.empty())
    return makeError("there are no pieces, expected at least one");
  const Shape &first = pieces.front();
  OPFORGE_ASSIGN(size_t normalized, normalizeAxisOf(first, axis));
  std::vector<Dim> sizes;
  for (const Shape &piece : pieces) {
    if (!piece.hasRank() || piece.rank() != first.rank())
      return makeError("a piece has shape {}, expected rank {}", piece,
                       first.rank());
    sizes.push_back(piece[normalized]);
  }
  return remapCut(first, layout, normalized, sizes);
}

Result<size_t> remapSplitAxis(const Shape &origin, const Layout &layout,
                              int64_t axis, std::span<const Dim> sizes) {
  OPFORGE_ASSIGN(size_t normalized, normalizeAxisOf(origin, axis));
  Dim total = std::accumulate(sizes.begin(), sizes.end(), Dim(0));
  if ((total == origin[normalized]).isRefuted())
    return makeError("the pieces add up to {}, expected {}", total,
                     origin[normalized]);
  return remapCut(origin, layout, normalized, sizes);
}

} // namespace opforge
