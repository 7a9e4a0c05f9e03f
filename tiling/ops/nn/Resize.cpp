#include "opforge/tiling/ops/nn/Resize.h"

#include "opforge/tiling/ops/Families.h"

#include <cmath>

namespace opforge {
namespace {

/// The kernel lists an output's weights.
constexpr int64_t kMostTaps = 1 << 20;

Result<std::vector<ResizeLoops::Axis>> mergeAxes(const TilingContext &ctx) {
  OPFORGE_ASSIGN(std::vector<ResizedAxis> resized,
                 readResizedAxes(ctx, ctx.shape(0)));
  std::vector<ResizeLoops::Axis> axes;
  for (size_t index = 0; index < resized.size(); ++index) {
    auto [size, scale, start, end] = resized[index];
    int64_t from = ctx.shape(0)[index].value();
    bool isKept =
        size.is(from) && scale.value_or(1) == 1 && start == 0 && end == 1;
    if (isKept && !axes.empty() && axes.back().isKept)
      axes.back().to = axes.back().from *= from;
    else
      axes.push_back({from, size.value(), isKept, scale, start, end});
  }
  // Such a row is too short to be a loop of its own.
  constexpr int64_t kMostLanes = 15;
  if (axes.size() > 1 && axes.back().isKept && axes.back().to <= kMostLanes) {
    axes[axes.size() - 2].lanes = axes.back().to;
    axes.pop_back();
  }
  return axes;
}

/// The input elements that a tile reads, if it reads each once.
double countReads(const ResizeLoops &loops, const Ints &tile) {
  double count = 1;
  for (size_t index = 0; index < tile.size(); ++index) {
    const ResizeLoops::Axis &axis = loops.axes[index];
    auto outputs = static_cast<double>(divideCeil(tile[index], axis.lanes));
    auto taps = static_cast<double>(loops.taps(axis));
    double span =
        (outputs - 1) * std::abs(axis.end - axis.start) / axis.getScale() +
        taps;
    count *= std::min({std::ceil(span), outputs * taps,
                       static_cast<double>(axis.from)}) *
             static_cast<double>(axis.lanes);
  }
  return count;
}

Result<Plan> tileResize(const TilingContext &ctx) {
  const TensorDesc &y = ctx.output(0);
  OPFORGE_ASSIGN(std::vector<ResizeLoops::Axis> axes, mergeAxes(ctx));
  if (axes.size() == 1 && axes.front().isKept)
    return TilingContext::view(0);
  Result<uint64_t> fill =
      encodeScalar(ctx.getNumber("extrapolation_value"), y.dtype);
  ResizeLoops loops{.dtype = y.dtype,
                    .axes = std::move(axes),
                    .mode = ctx.getString("mode"),
                    .transformation =
                        ctx.getString("coordinate_transformation_mode"),
                    .rounding = ctx.getString("nearest_mode"),
                    .cubicA = toDouble(ctx.getNumber("cubic_coeff_a")),
                    .excludesOutside = ctx.getInt("exclude_outside") != 0,
                    .antialiases = ctx.getInt("antialias") != 0,
                    .extrapolationBits = fill.ok() ? *fill : 0};
  if (y.numStored() == 0)
    return Plan{std::move(loops)};

  Ints extents;
  for (const ResizeLoops::Axis &axis : loops.axes) {
    if (loops.taps(axis) > kMostTaps)
      return makeError("shrinks an axis from {} to {} with 'antialias', so "
                       "each output reads {} inputs; expected at most {}",
                       axis.from, axis.to, loops.taps(axis), kMostTaps);
    extents.push_back(axis.to * axis.lanes);
  }
  // The input streams through a row of the tile's length.
  const Target &target = ctx.getTarget();
  auto bufferBytes = [&](const Ints &tile) {
    return kDoubleBuffer * (alignedTileBytes(tile, y.dtype, target) +
                            alignedTileBytes({tile.back()}, y.dtype, target)) +
           loops.scratchBytes(tile);
  };
  auto bytesMoved = [&](const Ints &tile, int64_t tiles) {
    constexpr double kCeiling = 0x1p56;
    double reads = std::min(
        countReads(loops, tile) * static_cast<double>(tiles), kCeiling);
    return y.numBytes() + storageBytes(y.dtype, static_cast<int64_t>(reads));
  };
  OPFORGE_ASSIGN(Plan plan, ctx.tile(loops, {extents, bytesMoved(extents, 1),
                                             y.dtype, bufferBytes}));
  // Neighbouring tiles read some inputs twice.
  TileGrid &grid = plan.grids.front();
  grid.bytesMoved = bytesMoved(grid.tile, grid.numTiles);
  plan.workspaceBytes = plan.blockDim() * loops.scratchBytes(grid.tile);
  return plan;
}

} // namespace

int64_t ResizeLoops::taps(const Axis &axis) const {
  if (axis.isKept || !interpolates())
    return 1;
  double radius = mode == "cubic" ? 2 : 1;
  return 2 * static_cast<int64_t>(std::ceil(radius / filterScale(axis)));
}

int64_t ResizeLoops::scratchBytes(const Ints &tile) const {
  if (!interpolates())
    return 0;
  int64_t elements = narrows() ? product(tile) : 0;
  for (size_t axis = 0; axis + 1 < axes.size(); ++axis)
    if (!axes[axis].isKept)
      elements += kHeldSlabs * product(std::span(tile).subspan(axis + 1));
  return storageBytes(narrows() ? DType::F32 : dtype, elements);
}

std::vector<std::string> ResizeLoops::describeAxes(size_t /*grid*/) const {
  std::vector<std::string> lines;
  lines.reserve(axes.size());
  for (const Axis &axis : axes)
    lines.push_back(axis.isKept ? fmt::format("keep {}", axis.to)
                                : fmt::format("{} {} from {} step {}", mode,
                                              axis.to, axis.from, axis.lanes));
  return lines;
}

void registerResizeTiling(Registry &registry) {
  registry.define("Resize").tiling(tileResize);
}

} // namespace opforge
