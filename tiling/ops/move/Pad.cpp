// The pad family as strided maps, and its gradient as their transpose.

#include "opforge/infershape/ops/move/Pad.h"

#include "opforge/tiling/ops/Families.h"

namespace opforge {
namespace {

constexpr size_t kX = 0;
constexpr size_t kConstantValues = 2;

/// The `length` positions that follow the unpadded position `first`, all before
/// or all after an axis of `size`.
Segment border(PadMode mode, int64_t size, int64_t first, int64_t length) {
  bool isBefore = first < 0;
  switch (mode) {
  case PadMode::Edge:
    return {length, isBefore ? 0 : size - 1, 0};
  case PadMode::Reflect:
    return {length, isBefore ? -first : 2 * size - 2 - first, -1};
  case PadMode::Symmetric:
    return {length, isBefore ? -first - 1 : 2 * size - 1 - first, -1};
  case PadMode::Circular:
    return {length, isBefore ? first + size : first - size, 1};
  case PadMode::Constant:
    break;
  }
  return Segment::fill(length);
}

/// One padded axis, in positions of the unpadded one. A negative pad crops
/// after the other side has been padded.
std::vector<Segment> padAxis(PadMode mode, int64_t size, AxisPadding pad) {
  int64_t low = pad.low.value();
  int64_t high = pad.high.value();
  std::vector<Segment> segments;
  if (low > 0)
    segments.push_back(border(mode, size, -low, low));
  // A crop takes at most `size`, so it never reaches the far border.
  Range centre = Range{-low, size + high}.intersect({0, size});
  if (!centre.empty())
    segments.push_back({centre.size(), centre.begin, 1});
  if (high > 0)
    segments.push_back(border(mode, size, size, high));
  return segments;
}

/// The same, where the crops come first and a border may go round any number of
/// times.
std::vector<Segment> repeatAxis(PadMode mode, int64_t size, AxisPadding pad) {
  int64_t start = std::max<int64_t>(-pad.low.value(), 0);
  int64_t kept = keptSize(size, pad).value();
  Range all{-std::max<int64_t>(pad.low.value(), 0),
            kept + std::max<int64_t>(pad.high.value(), 0)};
  std::vector<Segment> segments;
  if (mode == PadMode::Edge || kept <= 1) {
    segments = padAxis(PadMode::Edge, kept, {-all.begin, all.end - kept});
  } else {
    // Each period is the axis, and then its way back.
    int64_t period = mode == PadMode::Circular
                         ? kept
                         : 2 * kept - (mode == PadMode::Reflect ? 2 : 0);
    for (int64_t at = all.begin; at < all.end; at += segments.back().length) {
      int64_t phase = mod(at, period).value();
      int64_t length =
          std::min((phase < kept ? kept : period) - phase, all.end - at);
      segments.push_back(phase < kept ? Segment{length, phase, 1}
                                      : border(mode, kept, phase, length));
    }
  }
  for (Segment &segment : segments)
    segment.offset += start;
  return segments;
}

StridedMap padMap(DType dtype, const Ints &sizes, const Padding &padding) {
  Ints strides = denseStrides(sizes);
  std::vector<std::vector<Segment>> axes;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    axes.push_back((padding.cropsThenRepeats ? repeatAxis : padAxis)(
        padding.mode, sizes[axis], padding.axes[axis]));
    for (Segment &segment : axes.back()) {
      segment.offset *= strides[axis];
      segment.stride *= strides[axis];
    }
  }
  return {dtype, {MapPiece::dense(std::move(axes))}};
}

Result<Plan> tilePad(const TilingContext &ctx) {
  Ints sizes = ctx.inputSizes(kX);
  Padding padding = readPaddings(ctx, sizes.size());
  StridedMap map = padMap(ctx.dtype(kX), sizes, padding);
  if (padding.mode == PadMode::Constant && ctx.hasInput(kConstantValues))
    map.fillInput = kConstantValues;
  return ctx.move(std::move(map));
}

Result<Plan> tileConstantPadNd(const TilingContext &ctx) {
  Ints sizes = ctx.inputSizes(kX);
  StridedMap map = padMap(ctx.dtype(kX), sizes, readPadAttr(ctx, sizes.size()));
  OPFORGE_ASSIGN(map.fillBits, readFillAttr(ctx));
  return ctx.move(std::move(map));
}

/// The gradient of a constant pad sums nothing: it crops what was padded, and
/// pads what was cropped with zero.
StridedMap constantGradientMap(DType dtype, const Ints &padded,
                               const Ints &sizes, const Padding &padding) {
  Ints strides = denseStrides(padded);
  std::vector<std::vector<Segment>> axes;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    std::vector<Segment> &segments = axes.emplace_back();
    for (const Zone &zone :
         GatherAxis::transposing(
             padAxis(PadMode::Constant, sizes[axis], padding.axes[axis]),
             sizes[axis])
             .zones)
      segments.push_back(zone.taps.empty()
                             ? Segment::fill(zone.range.size())
                             : Segment{zone.range.size(),
                                       zone.taps.front().first * strides[axis],
                                       strides[axis]});
  }
  return {dtype, {MapPiece::dense(std::move(axes))}};
}

Result<Plan> tilePadGrad(const TilingContext &ctx) {
  DType dtype = ctx.dtype(kX);
  Ints padded = ctx.inputSizes(kX);
  Ints sizes = ctx.outputSizes(0);
  Padding padding = readPaddings(ctx, sizes.size());
  if (product(sizes) == 0 || product(padded) == 0)
    return ctx.move(StridedMap::fill(dtype, product(sizes), 0));
  if (padding.mode == PadMode::Constant)
    return ctx.move(constantGradientMap(dtype, padded, sizes, padding));

  GatherMap map{dtype};
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    map.axes.push_back(GatherAxis::transposing(
        padAxis(padding.mode, sizes[axis], padding.axes[axis]), sizes[axis]));
  map = simplify(std::move(map));

  GridRequest request{.bytesMoved =
                          storageBytes(dtype, product(padded) + product(sizes)),
                      .dtype = dtype};
  for (const GatherAxis &axis : map.axes)
    request.extents.push_back(axis.outputSize);
  // Windows of the input arrive one after another, and are added to an
  // accumulator.
  request.bufferBytes = [&](const Ints &tile) {
    return kDoubleBuffer * 2 * alignedTileBytes(tile, dtype, ctx.getTarget()) +
           alignedTileBytes(tile, accumulatorOf(dtype), ctx.getTarget());
  };
  return ctx.tile(std::move(map), request);
}

} // namespace

void registerPadTiling(Registry &registry) {
  for (const char *name : {"PadV3", "Pad", "MirrorPad"})
    registry.define(name).tiling(tilePad);
  registry.define("ConstantPadNd").tiling(tileConstantPadNd);
  registry.define("PadV3Grad").tiling(tilePadGrad);
}

} // namespace opforge
