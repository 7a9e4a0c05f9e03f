// Joins and cuts as strided maps, with a piece for each part. Either sees the
// whole as a matrix, whose rows are the positions before the axis.

#include "opforge/infershape/ops/move/Concat.h"

#include "opforge/registry/Axes.h"
#include "opforge/tiling/maps/MoveRules.h"
#include "opforge/tiling/ops/Families.h"

namespace opforge {
namespace {

int64_t rowsBefore(const Ints &sizes, size_t axis) {
  return product(std::span(sizes).first(axis));
}

Result<std::vector<MapPiece>> joinPieces(const TilingContext &ctx) {
  Ints sizes = ctx.outputSizes(0);
  int64_t rows = rowsBefore(sizes, readAxisAttr(ctx, sizes.size()));
  Ints whole{rows, product(sizes) / rows};
  std::vector<MapPiece> pieces;
  int64_t column = 0;
  for (size_t input = 0; ctx.hasInput(input); ++input) {
    int64_t columns = ctx.input(input).numStored() / rows;
    pieces.push_back(
        Window({rows, columns}, input).placeIn(whole, {0, column}));
    column += columns;
  }
  return pieces;
}

Result<Plan> cut(const TilingContext &ctx, size_t input, size_t axis,
                 size_t parts) {
  if (parts == 1)
    return TilingContext::view(input);
  Ints sizes = ctx.inputSizes(input);
  int64_t rows = rowsBefore(sizes, axis);
  StridedMap map{ctx.dtype(input)};
  int64_t column = 0;
  for (size_t part = 0; part < parts && rows > 0; ++part) {
    int64_t columns = ctx.output(part).numStored() / rows;
    map.pieces.push_back(Window({rows, product(sizes) / rows}, input)
                             .slice(1, column, columns)
                             .placeIn({rows, columns}, {}, part));
    column += columns;
  }
  return ctx.move(std::move(map));
}

template <SplitInputs kInputs>
Result<Plan> tileSplit(const TilingContext &ctx) {
  int64_t given = ctx.constants(kInputs.axis).value_or(Ints()).at(0);
  OPFORGE_ASSIGN(size_t axis,
                 normalizeAxis(given, ctx.shape(kInputs.x).rank()));
  return cut(ctx, kInputs.x, axis, ctx.getInt("num_split"));
}

Result<Plan> tileUnpack(const TilingContext &ctx) {
  return cut(ctx, 0, readAxisAttr(ctx, ctx.shape(0).rank()), ctx.getInt("num"));
}

} // namespace

void registerConcatTiling(Registry &registry) {
  for (const char *name : {"Concat", "Pack"})
    registry.define(name).tiling(movePieces(joinPieces));
  registry.define("Split").tiling(tileSplit<kSplitInputs>);
  registry.define("SplitV").tiling(tileSplit<kSplitVInputs>);
  registry.define("Unpack").tiling(tileUnpack);
}

} // namespace opforge
