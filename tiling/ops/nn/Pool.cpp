#include "opforge/tiling/ops/nn/Pool.h"

#include "opforge/tiling/common/SlidingWindow.h"
#include "opforge/tiling/ops/Families.h"

namespace opforge {

static PoolLoops::Kind readKind(const OpContext &op) {
  using enum PoolLoops::Kind;
  if (op.hasAttr("count_include_pad"))
    return op.getBool("count_include_pad") ? MeanWithPadding : Mean;
  if (op.hasAttr("storage_order"))
    return op.getInt("storage_order") == 1 ? ColumnMajorArgmax : Argmax;
  return Max;
}

static Result<Plan> tilePool(const TilingContext &ctx) {
  const Ints x = ctx.inputSizes(0);
  size_t count = x.size() - kFirstSpatialAxis;
  OPFORGE_ASSIGN(Ints taps, readSpatialList(ctx, "ksize", count));
  OPFORGE_ASSIGN(SlidingWindow window, SlidingWindow::read(ctx, count));
  const std::optional<Blocking> &blocking = ctx.input(0).blocking;
  int64_t lanes = blocking ? blocking->layout.c0 : 1;
  PoolLoops loops{.dtype = ctx.dtype(0),
                  .kind = readKind(ctx),
                  .planes = x[0] * divideCeil(x[1], lanes),
                  .lanes = lanes};
  std::ranges::copy_backward(window.place(x, ctx.outputSizes(0), taps),
                             loops.axes.end());
  if (ctx.output(0).numStored() == 0)
    return Plan{loops};

  const Target &target = ctx.getTarget();
  auto inputBytes = [&](Ints tile) {
    for (size_t axis = 0; axis < loops.axes.size(); ++axis)
      tile[axis + 1] =
          std::max<int64_t>(inputsUnder(loops.axes[axis], tile[axis + 1]), 1);
    tile.back() *= lanes;
    return kDoubleBuffer * alignedTileBytes(tile, loops.dtype, target);
  };
  // A window that is larger than this passes through it in parts.
  int64_t half = target.bufferBytes / 2;
  bool isInParts = inputBytes({1, 1, 1, 1}) > half;
  bool hasIndices = loops.kind >= PoolLoops::Kind::Argmax;
  auto bufferBytes = [&](Ints tile) {
    int64_t read = isInParts ? half : inputBytes(tile);
    tile.back() *= lanes;
    return read +
           kDoubleBuffer *
               (alignedTileBytes(tile, DType::F32, target) +
                (hasIndices ? alignedTileBytes(tile, DType::I64, target) : 0));
  };
  int64_t written =
      ctx.output(0).numBytes() + (hasIndices ? ctx.output(1).numBytes() : 0);
  const auto &[depth, height, width] = loops.axes;
  OPFORGE_ASSIGN(Plan plan, ctx.tile(loops, {{loops.planes, depth.windows,
                                              height.windows, width.windows},
                                             ctx.input(0).numBytes() + written,
                                             loops.dtype,
                                             bufferBytes}));
  setBytesMoved(
      plan,
      static_cast<double>(storageBytes(loops.dtype, loops.planes * lanes)) *
              inputsUnderTiles(loops.axes, plan.grids.front().tile) +
          static_cast<double>(written),
      target);
  // The input, widened.
  if (loops.dtype != DType::F32)
    plan.workspaceBytes = storageBytes(DType::F32, ctx.input(0).numStored());
  return plan;
}

std::vector<std::string> PoolLoops::describeAxes(size_t /*grid*/) const {
  return {fmt::format("keep {}", planes), toString(axes[0]), toString(axes[1]),
          toString(axes[2])};
}

void registerPoolTiling(Registry &registry) {
  for (const char *name : {"AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D",
                           "MaxPoolWithArgmax", "MaxPool3DWithArgmax"})
    registry.define(name).tiling(tilePool);
}

} // namespace opforge
