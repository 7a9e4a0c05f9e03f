// The region engine: walks a strided map's segments over one tile, and hands
// rows to the inner loops.

#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/move/PlacedPiece.h"
#include "opforge/kernels/move/Tuning.h"

namespace opforge {
namespace {

/// Moves one tile.
struct TileMover {
  const MoveLoops &loops;
  const PlacedPiece &piece;
  const Box &box;
  int64_t width;
  uint64_t pattern;
  /// Where the piece starts in the input.
  const std::byte *input;

  Range rangeOf(size_t axis) const { return box[piece.axes[axis].gridAxis]; }

  /// Moves `rows`, each of which is `axis` and the axes after it.
  void move(size_t axis, const Rows &rows) const {
    const PlacedAxis &placed = piece.axes[axis];
    if (!rows.in && placed.blockBytes != 0)
      return fill(rows, placed.blockBytes);
    const std::optional<BlockTable> &table = piece.table;
    if (table && table->borderSteps != 0 && rows.in) {
      if (axis == table->firstAxis)
        return loops.bordered({rows}, *table, pattern);
      if (axis + 1 == table->firstAxis &&
          piece.axes[axis + 1].blockBytes == placed.outStride)
        return movePlanes(axis, rows);
    }
    if (table && axis == table->firstAxis && table->suits(rows))
      return table->forBlocks(rows, [&](const Rows &blocks) {
        loops.table(blocks, *table, pattern);
      });
    if (piece.crossing && axis == piece.crossing->axis && rows.in)
      return transpose(*piece.crossing, rows);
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
      Range part = segment.range.intersect(rangeOf(axis));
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

  /// For planes of dense, bordered rows. Small planes share each call.
  void movePlanes(size_t axis, const Rows &planes) const {
    int64_t rowBytes = piece.axes[axis].outStride;
    int64_t batch = divideCeil(move_tuning::kPlaneBatchBytes,
                               rangeOf(axis).size() * rowBytes);
    for (int64_t first = 0; first < planes.count; first += batch)
      forEachSegment(
          axis, planes.slice(first, std::min(batch, planes.count - first)),
          [&](const Rows &start, int64_t length, int64_t stride) {
            if (!start.in)
              return loops.fill(start, length * rowBytes, pattern);
            loops.bordered({{start.out, start.in, rowBytes, stride, length},
                            start.outStride,
                            start.inStride,
                            start.count},
                           *piece.table, pattern);
          });
  }

  void transpose(const Crossing &crossing, const Rows &matrices) const {
    const PlacedAxis &rowAxis = piece.axes[crossing.axis];
    const PlacedAxis &columnAxis = piece.axes[crossing.axis + 1];
    const PlacedSegment &across = columnAxis.segments.front();
    Range columns = rangeOf(crossing.axis + 1);
    int64_t read = std::max<int64_t>(0, columns.intersect(across.range).size());
    forEachSegment(
        crossing.axis, matrices,
        [&](const Rows &start, int64_t rows, int64_t stride) {
          if (start.in && stride == columnAxis.outStride)
            return crossing.loop(
                start.shifted(columns.begin * columnAxis.outStride,
                              across.offset + columns.begin * across.stride),
                {rows, columns.size(), read, rowAxis.outStride, across.stride,
                 input + crossing.inputBytes, pattern, crossing.traffic});
          // The borders of a pad that was fused with the transposition.
          for (int64_t row = 0; row < rows; ++row)
            move(crossing.axis + 1,
                 start.shifted(row * rowAxis.outStride, row * stride));
        });
  }

  void moveInnermost(const Rows &rows) const {
    size_t axis = piece.axes.size() - 1;
    int64_t batch = rows.count;
    if (batch > 1 && piece.axes[axis].segments.size() > 1)
      batch =
          divideCeil(move_tuning::kRowBatchBytes, rangeOf(axis).size() * width);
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
      : Kernel(plan), map(plan.loops.get<StridedMap>()),
        width(storageBits(map.dtype) / 8), loops(selectMoveLoops(width)) {
    for (size_t index = 0; index < map.pieces.size(); ++index)
      pieces.push_back(
          placePiece(map.pieces[index], plan.grids[index], width, loops));
    sharedRows = countSharedRows();
  }

  Status run(const KernelArgs &args) const override {
    uint64_t pattern = repeatTo64Bits(
        map.fillInput ? loadElement(args.inputs[*map.fillInput], 0, map.dtype)
                      : map.fillBits,
        width);
    auto moveTile = [&](size_t index, const Box &box) {
      const MapPiece &piece = map.pieces[index];
      const PlacedPiece &placed = pieces[index];
      Rows start =
          Rows{args.outputs[piece.output], args.inputs[piece.input]}.shifted(
              piece.outputOffset * width, piece.inputOffset * width);
      auto move = [&](const Box &part, std::byte *out) {
        uint64_t fill = piece.fillsZero ? 0 : pattern;
        TileMover{loops, placed, part, width, fill, start.in}.move(
            0, {out, start.in});
      };
      if (placed.staging)
        placed.staging->write(box, start.out, start.in, move);
      else
        move(box, start.out);
      if (placed.crossing && placed.crossing->traffic.stream)
        loops.finishStreaming();
    };
    if (sharedRows == 0)
      forEachTile(args, moveTile);
    else
      forEachBatch(args.threads, moveTile);
    return {};
  }

private:
  /// The rows of a concat along a short last axis, or else 0. Its pieces write
  /// the same cache lines, so must not take a pass or a thread each.
  int64_t countSharedRows() const {
    if (pieces.size() < 2)
      return 0;
    const MapAxis &rows = map.pieces.front().axes.front();
    for (size_t index = 0; index < pieces.size(); ++index) {
      const TileGrid &grid = getPlan().grids[index];
      const PlacedPiece &placed = pieces[index];
      if (placed.staging || placed.crossing ||
          (placed.table && placed.table->firstAxis == 0) ||
          map.pieces[index].output != 0 ||
          grid.extents.front() != rows.size() ||
          placed.axes.front().outStride != rows.outputStride * width ||
          !std::equal(grid.extents.begin() + 1, grid.extents.end(),
                      grid.tile.begin() + 1))
        return 0;
    }
    return rows.outputStride * width < move_tuning::kLongConcatRowBytes &&
                   rows.outputStride > 1
               ? rows.size()
               : 0;
  }

  /// Visits every piece for one batch of shared rows, before the next batch.
  template <typename Visitor>
  void forEachBatch(int threads, const Visitor &visit) const {
    int64_t batch =
        move_tuning::kConcatBatchBytes / pieces.front().axes.front().outStride;
    parallelFor(sharedRows, threads, [&](int64_t begin, int64_t end) {
      Box box;
      for (int64_t row = begin; row < end; row += batch)
        for (size_t index = 0; index < pieces.size(); ++index) {
          std::ranges::transform(
              getPlan().grids[index].extents, box.begin(),
              [](int64_t extent) { return Range{0, extent}; });
          box.front() = {row, std::min(row + batch, end)};
          visit(index, box);
        }
    });
  }

  const StridedMap &map;
  int width;
  MoveLoops loops;
  std::vector<PlacedPiece> pieces;
  int64_t sharedRows = 0;
};

} // namespace

std::unique_ptr<Kernel> makeMoveKernel(const Plan &plan) {
  if (storageBits(plan.loops.get<StridedMap>().dtype) < 8)
    return makeNibbleMoveKernel(plan);
  return std::make_unique<MoveKernel>(plan);
}

} // namespace opforge
