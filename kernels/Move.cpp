// The region engine: walks a strided map's segments over one tile, and hands
// rows to the inner loops.

#include "opforge/kernels/Engines.h"
#include "opforge/kernels/MoveLoops.h"
#include "opforge/kernels/Staging.h"

#include <ranges>

namespace opforge {
namespace {

/// A segment at its place on the axis, with its offset and stride in bytes.
struct PlacedSegment {
  Range range;
  int64_t offset;
  int64_t stride;
  bool isFill;
};

struct PlacedAxis {
  int64_t outStride;
  std::vector<PlacedSegment> segments;
  /// The bytes of this axis and those after it, where each tile holds them as
  /// one contiguous block; otherwise 0.
  int64_t blockBytes = 0;
};

struct PlacedPiece {
  std::vector<PlacedAxis> axes;
  std::optional<BlockTable> table;
  std::optional<Staging> staging;
};

TableAxis toTableAxis(const MapAxis &axis, bool isWhole) {
  TableAxis result{axis.size(), axis.outputStride, isWhole};
  for (const Segment &segment : axis.segments) {
    if (!segment.isFill && segment.length > result.mainLength) {
      result.mainLength = segment.length;
      result.mainStride = segment.stride;
    }
  }
  result.sourcesAt = [&axis](int64_t position, Ints &sources) {
    const Segment *segment = axis.segments.data();
    for (; position >= segment->length; ++segment)
      position -= segment->length;
    if (!segment->isFill)
      sources.push_back(segment->offset + position * segment->stride);
  };
  return result;
}

std::optional<BlockTable> buildTable(const MapPiece &piece,
                                     const TileGrid &grid, int width,
                                     int chunkBytes) {
  constexpr int64_t kMaxRowBytes = 1024;
  std::vector<TableAxis> axes;
  axes.reserve(piece.axes.size());
  for (size_t axis = 0; axis < piece.axes.size(); ++axis)
    axes.push_back(
        toTableAxis(piece.axes[axis], grid.tile[axis] >= grid.extents[axis]));
  std::optional<BlockTable> table =
      buildBlockTable(axes, {width, chunkBytes, kMaxRowBytes});
  // With sources this scattered, moving one element at a time is as fast.
  constexpr size_t kMostStepsPerChunk = 4;
  if (table && table->steps.size() > kMostStepsPerChunk * table->chunks.size())
    return std::nullopt;
  return table;
}

/// The input elements that a piece reads, if it reads nearly all of them from
/// first to last; otherwise 0.
int64_t scannedInput(const MapPiece &piece) {
  int64_t reach = 1;
  for (const MapAxis &axis : std::views::reverse(piece.axes)) {
    const Segment &main = *std::ranges::max_element(
        axis.segments, {}, [](const Segment &segment) {
          return segment.isFill ? 0 : segment.length;
        });
    if (main.isFill || main.stride < reach || main.stride > 2 * reach)
      return 0;
    reach = main.length * main.stride;
  }
  return reach;
}

PlacedPiece place(const MapPiece &piece, TileGrid grid, int width,
                  int chunkBytes) {
  PlacedPiece placed;
  if (std::ranges::equal(piece.axes, denseStrides(grid.extents), {},
                         &MapAxis::outputStride))
    placed.staging = Staging::choose(grid, width, scannedInput(piece));
  if (placed.staging)
    grid.tile = placed.staging->getPiece();
  placed.table = buildTable(piece, grid, width, chunkBytes);
  for (const MapAxis &axis : piece.axes) {
    PlacedAxis &placedAxis =
        placed.axes.emplace_back(PlacedAxis{axis.outputStride * width});
    int64_t begin = 0;
    for (const Segment &segment : axis.segments) {
      placedAxis.segments.push_back({{begin, begin + segment.length},
                                     segment.offset * width,
                                     segment.stride * width,
                                     segment.isFill});
      begin += segment.length;
    }
  }
  int64_t bytes = width;
  for (size_t axis = piece.axes.size();
       axis-- > 0 && placed.axes[axis].outStride == bytes &&
       grid.tile[axis] >= grid.extents[axis];) {
    bytes *= grid.extents[axis];
    placed.axes[axis].blockBytes = bytes;
  }
  return placed;
}

/// Moves one tile.
struct TileMover {
  const MoveLoops &loops;
  const PlacedPiece &piece;
  const Box &box;
  int64_t width;
  uint64_t pattern;

  /// Moves `rows`, each of which is `axis` and the axes after it.
  void move(size_t axis, const Rows &rows) const {
    const PlacedAxis &placed = piece.axes[axis];
    if (!rows.in && placed.blockBytes != 0)
      return fill(rows, placed.blockBytes);
    const std::optional<BlockTable> &table = piece.table;
    if (table && axis == table->firstAxis && table->suits(rows))
      return table->forBlocks(rows, [&](const Rows &blocks) {
        loops.table(blocks, *table, pattern);
      });
    if (axis + 1 == piece.axes.size())
      return moveInnermost(rows);
    for (int64_t row = 0; row < rows.count; ++row)
      forEachSegment(axis, rows.slice(row, 1),
                     [&](const Rows &start, int64_t length, int64_t stride) {
                       move(axis + 1, {start.out, start.in, placed.outStride,
                                       stride, length});
                     });
  }

  /// Calls `visit(start, length, stride)` for the part of each segment that
  /// lies in the tile.
  template <typename Visitor>
  void forEachSegment(size_t axis, const Rows &rows,
                      const Visitor &visit) const {
    const PlacedAxis &placed = piece.axes[axis];
    for (const PlacedSegment &segment : placed.segments) {
      Range part = segment.range.intersect(box[axis]);
      if (part.empty())
        continue;
      Rows source = rows;
      if (segment.isFill)
        source.in = nullptr;
      visit(source.shifted(part.begin * placed.outStride,
                           segment.offset + (part.begin - segment.range.begin) *
                                                segment.stride),
            part.size(), segment.stride);
    }
  }

  void moveInnermost(const Rows &rows) const {
    // Each segment is done for a batch of rows at once, small enough to stay in
    // the L1 cache for the next segment.
    constexpr int64_t kBatchBytes = 4096;
    size_t axis = piece.axes.size() - 1;
    int64_t batch = rows.count;
    if (batch > 1 && piece.axes[axis].segments.size() > 1)
      batch = divideCeil(kBatchBytes, box[axis].size() * width);
    for (int64_t row = 0; row < rows.count; row += batch)
      forEachSegment(axis, rows.slice(row, std::min(batch, rows.count - row)),
                     [&](const Rows &start, int64_t length, int64_t stride) {
                       moveSegment(start, length, piece.axes[axis].outStride,
                                   stride);
                     });
  }

  void moveSegment(const Rows &rows, int64_t length, int64_t outStep,
                   int64_t inStep) const {
    int64_t bytes = length * width;
    bool isDense = outStep == width;
    if (!rows.in && isDense)
      fill(rows, bytes);
    else if (!rows.in)
      loops.strided({rows.out, reinterpret_cast<const std::byte *>(&pattern),
                     rows.outStride, 0, rows.count},
                    length, outStep, 0);
    else if (length == 1 || (isDense && inStep == width))
      loops.copy(rows, bytes);
    else if (isDense && inStep == -width)
      loops.reverse(rows, bytes);
    else if (isDense && inStep == 0 && rows.inStride == 0 &&
             rows.outStride == bytes)
      loops.repeat(rows.slice(0, 1), bytes * rows.count);
    else if (isDense && inStep == 0)
      loops.repeat(rows, bytes);
    else
      loops.strided(rows, length, outStep, inStep);
  }

  void fill(const Rows &rows, int64_t bytes) const {
    if (rows.areContiguous(bytes))
      loops.fill(rows.slice(0, 1), bytes * rows.count, pattern);
    else
      loops.fill(rows, bytes, pattern);
  }
};

class MoveKernel : public Kernel {
public:
  explicit MoveKernel(const Plan &plan)
      : Kernel(plan), map(std::get<StridedMap>(plan.loops)),
        width(storageBits(map.dtype) / 8), loops(selectMoveLoops(width)) {
    for (size_t index = 0; index < map.pieces.size(); ++index)
      pieces.push_back(
          place(map.pieces[index], plan.grids[index], width, loops.chunkBytes));
  }

  void run(const KernelArgs &args) const override {
    uint64_t pattern = repeatTo64Bits(
        map.fillInput ? loadElement(args.inputs[*map.fillInput], 0, map.dtype)
                      : map.fillBits,
        width);
    forEachTile(args, [&](size_t index, const Box &box) {
      const MapPiece &piece = map.pieces[index];
      const PlacedPiece &placed = pieces[index];
      Rows start = Rows{args.outputs[0], args.inputs[piece.input]}.shifted(
          piece.outputOffset * width, piece.inputOffset * width);
      auto move = [&](const Box &part, std::byte *out) {
        TileMover{loops, placed, part, width, pattern}.move(0, {out, start.in});
      };
      if (placed.staging)
        placed.staging->write(box, start.out, start.in, move);
      else
        move(box, start.out);
    });
  }

private:
  const StridedMap &map;
  int width;
  MoveLoops loops;
  std::vector<PlacedPiece> pieces;
};

} // namespace

std::unique_ptr<Kernel> makeMoveKernel(const Plan &plan) {
  if (storageBits(std::get<StridedMap>(plan.loops).dtype) < 8)
    return makeNibbleMoveKernel(plan);
  return std::make_unique<MoveKernel>(plan);
}

} // namespace opforge
