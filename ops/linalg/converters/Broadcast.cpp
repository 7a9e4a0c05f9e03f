// Fill as linalg.fill, and the repeats as a linalg.generic that broadcasts.

#include "opforge/infershape/ops/move/Broadcast.h"

#include "opforge/ops/linalg/Converters.h"
#include "opforge/ops/linalg/Lists.h"
#include "opforge/ops/linalg/Moves.h"

namespace opforge::npu::upstream {
namespace {

Tensor broadcastTo(LoweringContext &ctx, const Tensor &x, const Shape &shape) {
  ctx.getChecks().requireCountable(shape.dims());
  return map(ctx, {x}, x.dtype, shape,
             [](mlir::ValueRange elements) { return elements.front(); });
}

Status convertFill(LoweringContext &ctx) {
  OPFORGE_TRY(requireStaticLists(ctx));
  const Tensor &value = ctx.operand(1);
  ctx.getChecks().requireCountable(ctx.output(0).shape.dims());
  ctx.addResult(
      fill(ctx, value.dtype, ctx.output(0).shape, extractScalar(ctx, value)));
  return {};
}

Status convertBroadcastTo(LoweringContext &ctx) {
  OPFORGE_TRY(requireStaticLists(ctx));
  ctx.getChecks().requireModest(*ctx.values(1));
  ctx.addResult(broadcastTo(ctx, ctx.operand(0), ctx.output(0).shape));
  return {};
}

Status convertTile(LoweringContext &ctx) {
  OPFORGE_TRY(requireStaticLists(ctx));
  auto [from, to] = readRepetition(ctx);
  Tensor repeated = broadcastTo(ctx, reshape(ctx, ctx.operand(0), from), to);
  ctx.addResult(reshape(ctx, repeated, ctx.output(0).shape));
  return {};
}

} // namespace

void registerBroadcastConverters(Converters &converters) {
  converters["Fill"] = convertFill;
  converters["BroadcastTo"] = convertBroadcastTo;
  converters["Expand"] = convertBroadcastTo;
  converters["Tile"] = convertTile;
}

} // namespace opforge::npu::upstream
