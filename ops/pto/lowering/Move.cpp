// A strided map as a tile program.
//
// Two axes of a piece become a tile's rows and columns, with code for each pair
// of their segments. The other axes are loops, which find their segments by
// comparing, so that the code does not grow with the product of all axes.

#include "opforge/ops/pto/lowering/Schemes.h"

#include <ranges>

using namespace mlir;

namespace opforge::pto {
namespace {

/// A segment, as far as it lies in the tile.
struct Stretch {
  Span span;
  /// Position p reads at `offset + p * stride`, and writes at `p * outStride`.
  int64_t offset;
  int64_t stride;
  int64_t outStride;
  bool isFill;

  static Stretch unit() { return {{0, 1, 1}, 0, 1, 1, false}; }
};

std::vector<Stretch> stretchesOf(const MapAxis &axis, Span span) {
  std::vector<Stretch> stretches;
  int64_t begin = 0;
  for (const Segment &segment : axis.segments) {
    int64_t stride = segment.length == 1 ? 1 : segment.stride;
    stretches.push_back({axis.segments.size() == 1
                             ? span
                             : span.within({begin, begin + segment.length}),
                         segment.offset - begin * stride, stride,
                         axis.outputStride, segment.isFill});
    begin += segment.length;
  }
  return stretches;
}

/// Where the loops around a region have got to.
struct Cursor {
  Index in;
  Index out;

  Cursor at(const Stretch &stretch, Index position) const {
    return {in + (position * stretch.stride + stretch.offset),
            out + position * stretch.outStride};
  }
};

class PieceBuilder {
public:
  PieceBuilder(KernelBuilder &builder, const StridedMap &map, MapPiece given,
               size_t numInputs)
      : builder(builder), map(map), piece(std::move(given)),
        output(builder.argument(numInputs + piece.output)),
        element(elementOf(output)), width(bytesOf(element)) {}

  void build(const TileGrid &grid) {
    builder.forEachTile(grid, [&](std::vector<Span> spans) {
      box = std::move(spans);
      // A row of the output is contiguous, even if it is one element.
      auto addAxis = [&](size_t at) {
        piece.axes.insert(piece.axes.begin() + at, {1, {{1, 0, 1}}});
        box.insert(box.begin() + at, {0, 1, 1});
      };
      if (piece.axes.back().outputStride != 1)
        addAxis(box.size());
      if (box.size() == 1)
        addAxis(0);
      rowAxis = chooseRowAxis();
      walk(0, {piece.inputOffset, piece.outputOffset}, 0);
    });
  }

private:
  size_t chooseRowAxis() const {
    bool transposes = piece.axes.back().mainSegment().stride > 1;
    auto merit = [&](size_t axis) {
      const Segment &main = piece.axes[axis].mainSegment();
      return std::tuple(transposes && main.stride == 1 && main.length > 1,
                        main.isFill || main.stride > 0 ? box[axis].most : 0,
                        axis);
    };
    return std::ranges::max(std::views::iota(size_t{0}, box.size() - 1), {},
                            merit);
  }

  /// `fills` is not 0 where an outer axis is fill.
  void walk(size_t axis, Cursor cursor, Index fills) {
    if (axis + 1 == box.size())
      return builder.ifZero(
          fills, [&] { moveRegions(cursor); },
          [&] {
            fill(cursor, {box[rowAxis], 0, 0, piece.axes[rowAxis].outputStride},
                 {box.back(), 0, 0, 1});
          });
    if (axis == rowAxis)
      return walk(axis + 1, cursor, fills);
    builder.forEach(box[axis], [&](Index position) {
      const MapAxis &own = piece.axes[axis];
      std::optional<Index> source;
      std::optional<Index> isFill;
      int64_t end = own.size();
      for (const Segment &segment : llvm::reverse(own.segments)) {
        Index here = position * segment.stride +
                     (segment.offset - (end - segment.length) * segment.stride);
        if (!segment.isFill)
          source = source ? ifBelow(position, end, here, *source) : here;
        if (llvm::any_of(own.segments, std::mem_fn(&Segment::isFill)))
          isFill = isFill ? ifBelow(position, end, segment.isFill, *isFill)
                          : segment.isFill;
        end -= segment.length;
      }
      walk(axis + 1,
           {cursor.in + source.value_or(0),
            cursor.out + position * own.outputStride},
           isFill ? fills + *isFill : fills);
    });
  }

  void moveRegions(Cursor cursor) {
    std::vector<Stretch> columns = stretchesOf(piece.axes.back(), box.back());
    // The missing channels of a block go out with the others, in whole rows.
    constexpr int64_t kMostLanes = 64;
    int64_t lanes = piece.axes.back().size();
    bool joinsLanes = columns.size() == 2 && columns[1].isFill &&
                      box.back().most == lanes && lanes <= kMostLanes;
    for (const Stretch &rows : stretchesOf(piece.axes[rowAxis], box[rowAxis])) {
      if (rows.isFill) {
        fill(cursor, rows, {box.back(), 0, 0, 1});
      } else if (joinsLanes && rows.stride == 1 && canTranspose(columns[0]) &&
                 KernelBuilder::isPitch(rows.outStride, lanes, width)) {
        transpose(cursor, rows, columns[0], lanes - columns[0].span.most);
      } else {
        for (const Stretch &stretch : columns)
          move(cursor, rows, stretch);
      }
    }
  }

  bool canTranspose(const Stretch &columns) const {
    return (columns.stride > 1 || columns.span.most == 1) &&
           KernelBuilder::isPitch(columns.stride, 1, width);
  }

  void move(Cursor cursor, const Stretch &rows, const Stretch &columns) {
    if (columns.isFill)
      return fill(cursor, rows, columns);
    // Only A5 gathers bytes.
    bool readsRuns = columns.stride == 0 || columns.stride == 1 ||
                     (columns.stride == -1 && width > 1);
    if (!readsRuns && !canTranspose(columns))
      return builder.forEach(columns.span, [&](Index column) {
        move(cursor.at(columns, column), rows, Stretch::unit());
      });
    int64_t read = columns.stride == 0 ? 1 : columns.span.most;
    if (rows.span.most > 1 &&
        !(KernelBuilder::isPitch(rows.outStride, columns.span.most, width) &&
          (readsRuns ? KernelBuilder::isPitch(rows.stride, read, width)
                     : rows.stride == 1)))
      return builder.forEach(rows.span, [&](Index row) {
        move(cursor.at(rows, row), Stretch::unit(), columns);
      });
    if (readsRuns)
      copy(cursor, rows, columns);
    else
      transpose(cursor, rows, columns, 0);
  }

  /// Calls `body(cursor, rows, columns)` for each chunk of a region.
  void forEachChunk(Cursor cursor, const Stretch &rows, int64_t mostRows,
                    const Stretch &columns, int64_t mostColumns,
                    function_ref<void(Cursor, Index, Index)> body) {
    builder.forEachChunk(rows.span, mostRows, [&](Chunk down) {
      builder.forEachChunk(columns.span, mostColumns, [&](Chunk across) {
        body(cursor.at(rows, down.first).at(columns, across.first), down.count,
             across.count);
      });
    });
  }

  Value fillValue() {
    if (map.fillInput && !piece.fillsZero)
      return builder.scalarOf(builder.argument(*map.fillInput));
    return builder.constant(element, piece.fillsZero ? 0 : map.fillBits);
  }

  void fill(Cursor cursor, const Stretch &rows, const Stretch &columns) {
    int64_t across =
        std::min(columns.span.most, builder.getTileBytes() / width);
    int64_t down = KernelBuilder::isPitch(rows.outStride, across, width)
                       ? builder.rowsFor(rows.span.most, across, width)
                       : 1;
    TileType type = KernelBuilder::tileFor(element, down, across);
    forEachChunk(cursor, rows, down, columns, across,
                 [&](Cursor at, Index height, Index length) {
                   builder.store(
                       {output, at.out, rows.outStride},
                       builder.filled(fillValue(), type, height, length));
                 });
  }

  /// For a column stride of 1, -1 or 0.
  void copy(Cursor cursor, const Stretch &rows, const Stretch &columns) {
    int64_t across =
        std::min(columns.span.most, builder.getTileBytes() / width);
    int64_t down = builder.rowsFor(rows.span.most, across, width);
    if (columns.stride < 0)
      builder.fitForReversal(down, across);
    TileType type = KernelBuilder::tileFor(element, down, across);
    Value input = builder.argument(piece.input);
    forEachChunk(
        cursor, rows, down, columns, across,
        [&](Cursor at, Index height, Index length) {
          Window target{output, at.out, rows.outStride};
          if (columns.stride == 1) {
            Value tile =
                builder.tile(builder.acquire(kCopyRing), type, height, length);
            builder.load(tile, {input, at.in, rows.stride});
            builder.store(target, tile);
            return builder.release(kCopyRing);
          }
          bool repeats = columns.stride == 0;
          Value source = builder.tile(
              builder.acquire(kInputRings[0]),
              repeats ? KernelBuilder::tileFor(element, down, 1) : type, height,
              repeats ? 1 : length);
          builder.load(source, {input, repeats ? at.in : at.in + 1 - length,
                                rows.stride});
          Value result =
              builder.tile(builder.acquire(kOutputRing), type, height, length);
          if (repeats)
            RowExpandOp::create(builder, result, source);
          else
            builder.reverse(result, source);
          builder.release(kInputRings[0]);
          builder.store(target, result);
          builder.release(kOutputRing);
        });
  }

  /// For a row stride of 1. With `fills`, that many columns of fill follow, and
  /// all are done at once.
  void transpose(Cursor cursor, const Stretch &rows, const Stretch &columns,
                 int64_t fills) {
    constexpr int64_t kMostColumns = 256;
    int64_t unit = transposeRows(width);
    int64_t squares =
        std::max<int64_t>(builder.getTileBytes() / width / unit / unit, 1);
    int64_t across =
        fills > 0 ? columns.span.most
                  : std::min({columns.span.most, kMostColumns, squares * unit});
    int64_t lines = alignUp(across + fills, unit);
    int64_t down = std::min(
        {rows.span.most, std::max<int64_t>(squares / (lines / unit), 1) * unit,
         std::min(kMostTransposedPitch / width, kRowLimit - 1) / unit * unit,
         across > 1 ? columns.stride : rows.span.most});
    int64_t pitch = alignUp(down, unit);
    TileType sourceType = KernelBuilder::tileFor(element, lines, pitch);
    TileType resultType = KernelBuilder::tileFor(element, pitch, lines);

    forEachChunk(
        cursor, rows, down, columns, across,
        [&](Cursor at, Index height, Index length) {
          Place in = builder.acquire(kInputRings[0]);
          builder.load(
              builder.tile(in, KernelBuilder::tileFor(element, across, pitch),
                           length, height),
              {builder.argument(piece.input), at.in, columns.stride});
          if (fills > 0) {
            Place below{in.name,
                        in.address + across * sourceType.getPitchBytes()};
            ExpandsOp::create(
                builder,
                builder.tile(below,
                             KernelBuilder::tileFor(element, fills, pitch),
                             fills, height),
                fillValue());
          }
          // A2/A3 goes wrong on fewer rows than it takes at a time. What the
          // others become is not stored.
          Place out = builder.acquire(kOutputRing);
          Value result = builder.tile(out, resultType, height, lines);
          Value source = builder.tile(in, sourceType, lines, height);
          TransposeOp::create(
              builder, result, source,
              builder.tile(builder.buffer("tmp"), resultType, pitch, lines));
          builder.release(kInputRings[0]);
          builder.store(
              {output, at.out, rows.outStride},
              builder.tile(out, KernelBuilder::tileFor(element, down, lines),
                           height, length + fills));
          builder.release(kOutputRing);
        });
  }

  KernelBuilder &builder;
  const StridedMap &map;
  MapPiece piece;
  Value output;
  Type element;
  int64_t width;
  std::vector<Span> box;
  size_t rowAxis = 0;
};

/// Where the plan names the one tile that its first piece is, as TExpandS's
/// does. False if it names none, or one that no transfer can store.
bool buildStatedTile(KernelBuilder &builder, const Plan &plan,
                     size_t numInputs) {
  const auto &map = plan.loops.get<StridedMap>();
  const AttrValue *capacity = plan.notes.find("capacity");
  if (!capacity || map.pieces.empty() ||
      map.pieces.front().elementsRead() != 1 ||
      plan.grids.front().numTiles != 1 ||
      plan.grids.front().extents.size() != 2 || !plan.notes.find("layout") ||
      !plan.notes.find("pad_value"))
    return false;
  const MapPiece &piece = map.pieces.front();
  const Ints &valid = plan.grids.front().extents;
  Ints sizes = std::get<Ints>(*capacity);
  Value output = builder.argument(numInputs);
  Type element = elementOf(output);
  Order order =
      symbolizeOrder(std::get<std::string>(*plan.notes.find("layout"))).value();
  // All elements are equal, so their order matters only if others lie between.
  if (order == Order::ColumnMajor && map.pieces.size() > 1) {
    order = Order::RowMajor;
    sizes = {valid[0],
             KernelBuilder::tileFor(element, 1, valid[1]).getColumns()};
  }
  if (valid[order == Order::RowMajor ? 0 : 1] >= kRowLimit ||
      (map.pieces.size() > 1 &&
       product(sizes) * bytesOf(element) > builder.getTileBytes()))
    return false;
  auto type = TileType::get(
      builder.getContext(), sizes[0], sizes[1], element, ShapedType::kDynamic,
      ShapedType::kDynamic, order,
      symbolizePadValue(std::get<std::string>(*plan.notes.find("pad_value")))
          .value());
  Value scalar = builder.scalarOf(builder.argument(piece.input));
  builder.forEachTile(plan.grids.front(), [&](const std::vector<Span> &) {
    Value tile = builder.tile(builder.buffer("tile"), type, valid[0], valid[1]);
    ExpandsOp::create(builder, tile, scalar);
    builder.store(
        {output, 0, type.isRowMajor() ? piece.axes[0].outputStride : valid[0]},
        tile);
  });
  return true;
}

} // namespace

void buildMove(KernelBuilder &builder, const Plan &plan, size_t numInputs) {
  const auto &map = plan.loops.get<StridedMap>();
  for (size_t index = buildStatedTile(builder, plan, numInputs) ? 1 : 0;
       index < map.pieces.size(); ++index)
    PieceBuilder(builder, map, map.pieces[index], numInputs)
        .build(plan.grids[index]);
}

} // namespace opforge::pto
