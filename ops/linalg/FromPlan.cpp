// An operator with no converter, such as a plugin's, from its plan.

#include "opforge/ops/linalg/Converters.h"
#include "opforge/ops/linalg/Moves.h"
#include "opforge/tiling/Tiling.h"

using namespace mlir;

namespace opforge::npu::upstream {
namespace {

/// What a piece says about one position of the flat output.
struct Source {
  Condition isInside = true;
  Condition isCopy = true;
  Dim address = 0;
};

/// Orders the axes so that a position's digits can be found by division.
Status nestAxes(MapPiece &piece) {
  llvm::sort(piece.axes, [](const MapAxis &a, const MapAxis &b) {
    return a.outputStride > b.outputStride;
  });
  int64_t reach = 0;
  for (const MapAxis &axis : llvm::reverse(piece.axes)) {
    if (axis.size() > 1 && axis.outputStride <= reach)
      return makeError("its strided map has the output stride {}, expected "
                       "more than {}, which the inner axes span",
                       axis.outputStride, reach);
    reach += (axis.size() - 1) * axis.outputStride;
  }
  return {};
}

Source sourceOf(LoweringContext &ctx, const MapPiece &piece, Dim position) {
  Dim rest = position - piece.outputOffset;
  Source source{.isInside = rest >= 0, .address = piece.inputOffset};
  for (const MapAxis &axis : piece.axes) {
    Dim index = 0;
    if (axis.size() > 1) {
      index = ctx.compute(floorDiv(rest, axis.outputStride));
      rest = ctx.compute(mod(rest, axis.outputStride));
    }
    source.isInside = source.isInside && index < axis.size();
    Dim offset = 0;
    Dim copies = 0;
    int64_t begin = 0;
    for (const Segment &segment : axis.segments) {
      Condition hasBegun = Condition(begin == 0) || index >= begin;
      copies = ctx.select(hasBegun, segment.isFill ? 0 : 1, copies);
      if (!segment.isFill)
        offset = ctx.select(hasBegun,
                            segment.offset + (index - begin) * segment.stride,
                            offset);
      begin += segment.length;
    }
    source.isCopy = source.isCopy && copies == 1;
    source.address = source.address + offset;
  }
  source.isInside = source.isInside && rest == 0;
  return source;
}

Tensor convertOutput(LoweringContext &ctx, const StridedMap &map,
                     ArrayRef<Tensor> flatInputs, size_t output) {
  const Shape &shape = ctx.output(output).storageShape();
  Value filler = map.fillInput ? extractScalar(ctx, ctx.operand(*map.fillInput))
                               : constant(ctx, map.dtype, map.fillBits);
  auto element = [&](const Position &at) {
    Value value = filler;
    for (const MapPiece &piece : map.pieces) {
      if (piece.output != output || piece.elementsRead() == 0)
        continue;
      Source source = sourceOf(ctx, piece, at.front());
      value = extractIf(ctx, source.isInside && source.isCopy,
                        flatInputs[piece.input], {source.address}, value);
    }
    return value;
  };
  return reshape(ctx, generate(ctx, map.dtype, {shape.numElements()}, element),
                 shape);
}

Status checkMoved(DType dtype, DType expected) {
  if (dtype != expected)
    return makeError("its plan moves {} as {}, expected one element type",
                     dtype, expected);
  return {};
}

Status convertMap(LoweringContext &ctx, StridedMap map) {
  for (MapPiece &piece : map.pieces) {
    OPFORGE_TRY(nestAxes(piece));
    if (piece.elementsRead() > 0)
      OPFORGE_TRY(checkMoved(ctx.dtype(piece.input), map.dtype));
  }
  if (llvm::is_contained(
          llvm::map_range(map.pieces, std::mem_fn(&MapPiece::fillsZero)), true))
    return makeError("has a piece with a fill of its own, expected the map's");
  if (map.fillInput)
    OPFORGE_TRY(checkMoved(ctx.dtype(*map.fillInput), map.dtype));
  auto flatInputs =
      llvm::map_to_vector(ctx.getOperands(), [&](const Tensor &x) {
        return reshape(ctx, x, {x.shape.numElements()});
      });
  for (auto [index, output] : llvm::enumerate(ctx.getOutputs())) {
    OPFORGE_TRY(checkMoved(output.dtype, map.dtype));
    ctx.addResult(convertOutput(ctx, map, flatInputs, index));
  }
  return {};
}

} // namespace

Status convertFromPlan(LoweringContext &ctx) {
  const std::string &name = ctx.getDef().getName();
  if (!canPlan(ctx))
    return makeError("has dynamic sizes or run-time values, expected static "
                     "ones: {} can only be lowered from its plan",
                     name);
  OPFORGE_ASSIGN(Plan plan, planOp(ctx, ctx.getOutputs(), Target::host()));
  if (const auto *map = plan.loops.find<StridedMap>())
    return convertMap(ctx, *map);
  const auto *view = plan.loops.find<View>();
  if (!view)
    return makeError("{} has a kernel of its own, expected a strided map",
                     name);
  OPFORGE_TRY(checkMoved(ctx.dtype(view->input), ctx.output(0).dtype));
  ctx.addResult(
      reshape(ctx, ctx.operand(view->input), ctx.output(0).storageShape()));
  return {};
}

} // namespace opforge::npu::upstream
