// Each normalization as lines of `x`, over which gamma and beta broadcast.

#include "opforge/tiling/ops/math/Norm.h"

#include "opforge/infershape/ops/math/Norm.h"
#include "opforge/tiling/ops/Families.h"

namespace opforge {
namespace {

using enum NormLoops::Statistics;

/// `x` is seen with `sizes`, and its lines run from `firstAxis` on. Gamma and
/// beta are seen with `affineSizes`.
Result<Plan> tileNorm(const TilingContext &ctx,
                      NormLoops::Statistics statistics, const Ints &sizes,
                      int64_t firstAxis, const std::vector<Ints> &affineSizes) {
  Range axes{firstAxis, std::ssize(sizes)};
  NormLoops loops{.statistics = statistics,
                  .dtype = ctx.dtype(0),
                  .epsilon = readEpsilon(ctx),
                  .lines = Lines::along(sizes, axes),
                  .across = broadcastLoops(sizes, affineSizes, {0, firstAxis}),
                  .within = broadcastLoops(sizes, affineSizes, axes)};
  // Given statistics start the workspace with each channel's whole factor.
  DType wide = accumulatorOf(loops.dtype);
  int64_t workspaceBytes =
      statistics == Given ? storageBytes(wide, ctx.input(1).numStored()) : 0;
  for (const TensorDesc &input : ctx.getInputs().subspan(1)) {
    loops.parameters.push_back({input.numStored()});
    if (input.dtype != wide) {
      loops.parameters.back().workspaceOffset = workspaceBytes;
      workspaceBytes += storageBytes(wide, input.numStored());
    }
  }
  LineCost cost{.passes = statistics == Rstd ? 2 : 3,
                .sharedLines =
                    std::ranges::count(loops.within.back().inputStrides, 1)};
  if (statistics == Given)
    cost.passes = 1;
  OPFORGE_ASSIGN(Plan plan, tileLines(ctx, loops, loops.lines, cost));
  plan.workspaceBytes = workspaceBytes;
  return plan;
}

Result<Plan> tileOverLastAxes(const TilingContext &ctx) {
  OPFORGE_ASSIGN(size_t first, readFirstNormAxis(ctx));
  bool hasBeta = ctx.hasInput(2);
  return tileNorm(ctx, hasBeta ? MeanAndRstd : Rstd, ctx.inputSizes(0), first,
                  {ctx.inputSizes(1), hasBeta ? ctx.inputSizes(2) : Ints()});
}

/// The batch, the channels, and the elements in each.
Lines channelsOf(const TilingContext &ctx) {
  return Lines::along(ctx.inputSizes(0), {1, 2});
}

Result<Plan> tileInstanceNorm(const TilingContext &ctx) {
  auto [batch, channels, area] = channelsOf(ctx);
  Ints affine{channels, 1};
  return tileNorm(ctx, MeanAndVariance, {batch, channels, area}, 2,
                  {affine, affine});
}

Result<Plan> tileGroupNorm(const TilingContext &ctx) {
  auto [batch, channels, area] = channelsOf(ctx);
  int64_t groups = ctx.getInt("num_groups");
  Ints affine{groups, channels / groups, 1};
  return tileNorm(ctx, MeanAndVariance,
                  {batch, groups, channels / groups, area}, 2,
                  {affine, affine});
}

Result<Plan> tileBatchNorm(const TilingContext &ctx) {
  if (ctx.output(0).numStored() == 0)
    return ctx.move({ctx.dtype(0)});
  auto [batch, channels, area] = channelsOf(ctx);
  Ints affine{channels, 1};
  // Any cut into lines is right, and a line of one element is slow.
  return tileNorm(ctx, Given, {batch, channels, area}, area == 1 ? 1 : 2,
                  {affine, affine});
}

} // namespace

void registerNormTiling(Registry &registry) {
  registry.define("LayerNormV3").tiling(tileOverLastAxes);
  registry.define("RmsNorm").tiling(tileOverLastAxes);
  registry.define("InstanceNorm").tiling(tileInstanceNorm);
  registry.define("GroupNorm").tiling(tileGroupNorm);
  registry.define("BNInfer").tiling(tileBatchNorm);
}

} // namespace opforge
