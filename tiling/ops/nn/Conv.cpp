#include "opforge/tiling/ops/nn/Conv.h"

#include "opforge/infershape/ops/nn/MatMul.h"
#include "opforge/tiling/common/SlidingWindow.h"
#include "opforge/tiling/ops/Families.h"

namespace opforge {

template <bool kIsTransposed>
static Result<Plan> tileConv(const TilingContext &ctx) {
  const Ints x = ctx.inputSizes(0);
  const Ints filter = ctx.inputSizes(1);
  const Ints y = ctx.outputSizes(0);
  std::span taps = std::span(filter).subspan(kFirstSpatialAxis);
  OPFORGE_ASSIGN(SlidingWindow window, SlidingWindow::read(ctx, taps.size()));
  int64_t groups = ctx.getInt("groups");
  ConvLoops loops{.dtype = ctx.dtype(0),
                  .images = x[0],
                  .groups = groups,
                  .inputChannels = x[1] / groups,
                  .outputChannels = y[1] / groups,
                  .axes = kIsTransposed ? window.place(y, x, taps)
                                        : window.place(x, y, taps),
                  .isTransposed = kIsTransposed,
                  .hasBias = ctx.hasInput(kBiasInput),
                  .operands = ProductOperands::of(ctx)};
  int64_t rows = loops.outputChannels;
  if (groups == 1) {
    loops.inputChannels = loops.operands.includeLanes(1, kIsTransposed ? 0 : 1);
    rows = roomOn(ctx.output(0), 1);
  }
  if (ctx.output(0).numStored() == 0)
    return Plan{std::move(loops)};
  return tileProducts(
      ctx, loops,
      {x[0] * groups, rows, loops.inputChannels, loops.axes, kIsTransposed});
}

std::vector<std::string> ConvLoops::describeAxes(size_t /*grid*/) const {
  std::vector<std::string> lines{
      fmt::format("keep {} x {}", images, groups),
      fmt::format("{} sums of {} channels", outputChannels, inputChannels)};
  for (const WindowAxis &axis : axes)
    lines.push_back((isTransposed ? "transposed " : "") + toString(axis));
  return lines;
}

void registerConvTiling(Registry &registry) {
  for (const char *name : {"Conv2D", "Conv3D"})
    registry.define(name).tiling(tileConv<false>);
  for (const char *name : {"Conv2DTranspose", "Conv3DTranspose"})
    registry.define(name).tiling(tileConv<true>);
}

} // namespace opforge
