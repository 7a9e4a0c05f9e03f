#include "opforge/kernels/move/PlacedPiece.h"

#include "opforge/kernels/move/Tuning.h"

#include <bit>
#include <ranges>

namespace opforge {
namespace {

TableAxis toTableAxis(const MapAxis &axis, bool isWhole) {
  auto sourcesAt = [&axis](int64_t position, Ints &sources) {
    const Segment *segment = axis.segments.data();
    for (; position >= segment->length; ++segment)
      position -= segment->length;
    if (!segment->isFill)
      sources.push_back(segment->offset + position * segment->stride);
  };
  const Segment &main = axis.mainSegment();
  return {axis.size(), axis.outputStride,
          isWhole,     main.isFill ? 0 : main.length,
          main.stride, sourcesAt};
}

std::optional<BlockTable> buildTable(const MapPiece &piece, const Ints &tile,
                                     const TableOptions &options) {
  if (piece.elementsRead() == 0)
    return std::nullopt;
  std::vector<TableAxis> axes;
  axes.reserve(piece.axes.size());
  for (size_t axis = 0; axis < piece.axes.size(); ++axis)
    axes.push_back(
        toTableAxis(piece.axes[axis], tile[axis] >= piece.axes[axis].size()));
  std::optional<BlockTable> table = buildBlockTable(axes, options);
  if (table && table->borderSteps == 0 &&
      piece.axes.back().size() * options.elementBytes >
          move_tuning::kMostShuffledRowBytes)
    return std::nullopt;
  if (table && table->steps.size() >
                   move_tuning::kMostStepsPerChunk * table->chunks.size())
    return std::nullopt;
  return table;
}

/// The input elements that a piece reads, if it reads nearly all of them from
/// first to last; otherwise 0.
int64_t scannedInput(const MapPiece &piece) {
  int64_t reach = 1;
  for (const MapAxis &axis : std::views::reverse(piece.axes)) {
    const Segment &main = axis.mainSegment();
    if (main.isFill || main.stride < reach || main.stride > 2 * reach)
      return 0;
    reach = main.length * main.stride;
  }
  return reach;
}

/// One past the highest input element that a piece reads.
int64_t inputReach(const MapPiece &piece) {
  int64_t reach = 1;
  for (const MapAxis &axis : piece.axes) {
    int64_t highest = std::numeric_limits<int64_t>::min();
    for (const Segment &segment : axis.segments)
      if (!segment.isFill)
        highest =
            std::max({highest, segment.offset,
                      segment.offset + (segment.length - 1) * segment.stride});
    reach += highest;
  }
  return reach;
}

/// The two axes of a transposition.
struct Matrix {
  size_t rows;
  size_t columns;
  /// The elements that move as one: those of the last axis, if it comes after
  /// the columns.
  int64_t unit;
};

std::optional<Matrix> findMatrix(const MapPiece &piece, const Ints &tile,
                                 int64_t width) {
  auto isRun = [](const MapAxis &axis, int64_t stride) {
    return axis.segments.size() == 1 && !axis.segments.front().isFill &&
           axis.segments.front().stride == stride;
  };
  Matrix matrix{0, piece.axes.size() - 1, 1};
  if (const MapAxis &last = piece.axes.back();
      isRun(last, 1) && last.outputStride == 1 && matrix.columns > 0) {
    matrix = {0, matrix.columns - 1, last.size()};
    if (tile.back() < last.size() ||
        !std::has_single_bit(static_cast<uint64_t>(last.size())) ||
        last.size() * width > kMaxTransposedBytes)
      return std::nullopt;
  }
  // Columns may end in fill, as the last block of channels does.
  const std::vector<Segment> &columns = piece.axes[matrix.columns].segments;
  if (piece.axes[matrix.columns].outputStride != matrix.unit ||
      columns.front().isFill ||
      (columns.front().stride <= matrix.unit && columns.front().length > 1) ||
      columns.front().stride < 0 || columns.size() > 2 ||
      (columns.size() == 2 && !columns.back().isFill))
    return std::nullopt;
  while (matrix.rows < matrix.columns &&
         piece.axes[matrix.rows].mainSegment().stride != matrix.unit)
    ++matrix.rows;
  return matrix.rows < matrix.columns ? std::optional(matrix) : std::nullopt;
}

/// A side shorter than a window would leave most of each square empty. Shuffles
/// do better, unless whole vectors can be interleaved.
bool prefersTable(const MapPiece &piece, const Matrix &matrix, const Ints &tile,
                  int64_t width, int64_t vectorBytes) {
  int64_t unitBytes = matrix.unit * width;
  int64_t rowsBytes = tile[matrix.rows] * unitBytes;
  const MapAxis &columns = piece.axes[matrix.columns];
  bool interleaves =
      isInterleaved(columns.size()) && columns.segments.size() == 1 &&
      piece.axes[matrix.rows].outputStride == columns.size() * matrix.unit &&
      rowsBytes >= vectorBytes;
  int64_t leastBytes = rowsBytes < kWindowBytes ? vectorBytes : kWindowBytes;
  return !interleaves && columns.size() * unitBytes < leastBytes;
}

/// A staged piece that read only part of each input line would cost more than
/// streaming saves. So would a line of each of many columns of wide elements,
/// whose loop does not prefetch them.
bool readsWell(const Ints &piece, const Ints &tile, const Matrix &matrix,
               int64_t width) {
  int64_t unitBytes = matrix.unit * width;
  return piece[matrix.rows] >= tile[matrix.rows] ||
         (piece[matrix.rows] * unitBytes >= kLineBytes &&
          (unitBytes < kWindowBytes ||
           piece[matrix.columns] <= move_tuning::kMostUnprefetchedColumns));
}

std::optional<Staging> chooseStaging(const MapPiece &piece,
                                     const TileGrid &grid,
                                     const std::optional<Matrix> &matrix,
                                     int width) {
  Ints outputStrides;
  for (const MapAxis &axis : piece.axes)
    outputStrides.push_back(axis.outputStride);
  for (int64_t bytes : {Staging::kUsualPieceBytes, Staging::kMostPieceBytes}) {
    std::optional<Staging> staging =
        Staging::choose(grid, outputStrides, width, scannedInput(piece), bytes);
    if (!staging || !matrix ||
        readsWell(staging->getPiece(), grid.tile, *matrix, width))
      return staging;
  }
  return std::nullopt;
}

std::vector<PlacedAxis> placeAxes(const MapPiece &piece, int64_t width) {
  std::vector<PlacedAxis> axes;
  for (const MapAxis &axis : piece.axes) {
    PlacedAxis &placed =
        axes.emplace_back(axes.size(), axis.outputStride * width);
    int64_t begin = 0;
    for (const Segment &segment : axis.segments) {
      placed.segments.push_back({{begin, begin + segment.length},
                                 segment.offset * width,
                                 segment.stride * width,
                                 segment.isFill});
      begin += segment.length;
    }
  }
  return axes;
}

void findBlocks(std::vector<PlacedAxis> &axes, const Ints &extents,
                const Ints &tile, int64_t bytes) {
  for (PlacedAxis &axis : std::views::reverse(axes)) {
    if (axis.outStride != bytes || tile[axis.gridAxis] < extents[axis.gridAxis])
      return;
    bytes *= extents[axis.gridAxis];
    axis.blockBytes = bytes;
  }
}

} // namespace

PlacedPiece placePiece(const MapPiece &piece, const TileGrid &grid,
                       int elementBytes, const MoveLoops &loops) {
  PlacedPiece placed{placeAxes(piece, elementBytes)};
  std::optional<Matrix> matrix = findMatrix(piece, grid.tile, elementBytes);
  placed.staging = chooseStaging(piece, grid, matrix, elementBytes);
  const Ints &tile = placed.staging ? placed.staging->getPiece() : grid.tile;

  if (!matrix ||
      prefersTable(piece, *matrix, tile, elementBytes, loops.chunkBytes))
    placed.table = buildTable(piece, tile,
                              {elementBytes, loops.chunkBytes, grid.bytesMoved,
                               /*movesPlanes=*/true});
  if (matrix && !placed.table) {
    auto first = placed.axes.begin();
    std::rotate(first + matrix->rows, first + matrix->rows + 1,
                first + matrix->columns);
    bool isLarge = grid.bytesMoved >= move_tuning::kMinPrefetchedTransposition;
    bool streams = !placed.staging && outgrowsCaches(grid, elementBytes);
    placed.crossing = {matrix->columns - 1,
                       selectTransposeLoop(matrix->unit * elementBytes),
                       inputReach(piece) * elementBytes,
                       {.prefetchesInput = isLarge,
                        .prefetchesOutput = isLarge && !placed.staging,
                        .stream = streams ? loops.stream : nullptr}};
  }
  findBlocks(placed.axes, grid.extents, tile, elementBytes);
  return placed;
}

} // namespace opforge
