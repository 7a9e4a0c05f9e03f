#include "opforge/kernels/elementwise/Strips.h"

#include <bit>

namespace opforge {

StripGrid::StripGrid(const TileGrid &grid, int64_t widest, bool isBuffered)
    : sizes(grid.extents), outStrides(denseStrides(sizes)),
      lastAxis(sizes.size() - 1), hasLongRows(sizes.back() >= kMaxStepBytes),
      cutAxis(lastAxis) {
  int64_t mostElements = hasLongRows && !isBuffered
                             ? product(sizes)
                             : StripBuffer::kBytes / widest;
  while (cutAxis > 0 && (!hasLongRows || cutAxis == lastAxis) &&
         grid.tile[cutAxis] >= sizes[cutAxis] &&
         outStrides[cutAxis - 1] <= mostElements)
    --cutAxis;
  stripSize = mostElements / outStrides[cutAxis];
  if (hasLongRows && cutAxis != lastAxis)
    stripSize = std::min(stripSize, StripBuffer::kBytes / kMaxStepBytes);
  // The next strip then starts as well aligned as this one.
  if (stripSize > kMaxStepBytes && stripSize < sizes[cutAxis])
    stripSize -= stripSize % kMaxStepBytes;

  rowsAxis = cutAxis;
  int64_t mostRows = std::min(stripSize, grid.tile[cutAxis]);
  for (size_t axis = cutAxis + 1; axis < lastAxis; ++axis)
    if (std::exchange(mostRows, std::max(mostRows, sizes[axis])) < sizes[axis])
      rowsAxis = axis;
}

template <typename T>
static std::array<std::byte, kMaxStepBytes> vectorOf(double value) {
  std::array<T, kMaxStepBytes / sizeof(T)> lanes;
  lanes.fill(static_cast<T>(value));
  return std::bit_cast<std::array<std::byte, kMaxStepBytes>>(lanes);
}

StripRunner::StripRunner(const ElementwiseLoops &nest, const StripGrid &grid)
    : nest(nest), grid(grid), stages(StripStages::choose(nest)) {
  routes.reserve(nest.inputTypes.size());
  for (size_t input = 0; input < nest.inputTypes.size(); ++input)
    routes.push_back(routeOf(input));
  for (size_t index = 0; index < nest.constants.size(); ++index)
    constants[index] = nest.outputType == DType::F64
                           ? vectorOf<double>(nest.constants[index])
                           : vectorOf<float>(nest.constants[index]);
}

StripRunner::InputRoute StripRunner::routeOf(size_t input) const {
  InputRoute route{.storedWidth = storageBytes(nest.inputTypes[input], 1),
                   .width = stages.compute.inputWidths[input]};
  route.moves = selectMoveLoops(static_cast<int>(route.width));
  route.strides.reserve(grid.sizes.size());
  for (const ElementwiseLoops::Axis &axis : nest.axes)
    route.strides.push_back(axis.inputStrides[input]);
  for (size_t axis = grid.cutAxis; axis <= grid.lastAxis; ++axis) {
    if (route.strides[axis] == 0 && !grid.hasLongRows)
      route.spread = Spread::Whole;
    else if (route.strides[axis] == 0 && axis == grid.lastAxis)
      route.spread = Spread::Vectors;
    else if (route.strides[axis] != 0 && axis != grid.cutAxis)
      route.inner *= grid.sizes[axis];
  }
  return route;
}

bool StripRunner::run(int64_t count, std::byte *out, const Pointers &inputs,
                      Scratch &scratch) const {
  int64_t elements = count * grid.outStrides[grid.cutAxis];
  std::byte *result = scratch.result.bytes.data();
  Strip strip{.out = stages.narrow ? result : out, .length = elements};
  if (grid.hasLongRows && grid.cutAxis != grid.lastAxis) {
    strip.length = grid.sizes.back();
    strip.rows = count;
  }
  for (size_t input = 0; input < routes.size(); ++input)
    strip.inputs[input] =
        load(input, inputs[input], count, scratch.inputs[input]);
  for (size_t index = 0; index < nest.constants.size(); ++index)
    strip.inputs[routes.size() + index] = {constants[index].data(), 0, 0};
  return stages.compute.run(strip) &&
         (!stages.narrow || stages.narrow.run({out, {{{result}}}, elements}));
}

Strip::Input StripRunner::load(size_t input, const std::byte *source,
                               int64_t count, Scratch::Input &scratch) const {
  const InputRoute &route = routes[input];
  bool isStale = source != scratch.source || count > scratch.count;
  if (isStale) {
    scratch.source = source;
    scratch.count = count;
  }
  bool advances = route.strides[grid.cutAxis] != 0;
  int64_t elements = advances ? count * route.inner : route.inner;
  if (const StripLoop &widen = stages.widen[input]) {
    if (isStale)
      widen.run({scratch.widened.bytes.data(), {{{source}}}, elements});
    source = scratch.widened.bytes.data();
  }
  if (route.spread == Spread::None)
    return {source, route.strides[grid.cutAxis] * route.width};

  std::byte *buffer = scratch.spread.bytes.data();
  if (route.spread == Spread::Whole) {
    if (isStale)
      spreadWhole(route, grid.cutAxis, count, {buffer, source});
    return {buffer};
  }
  if (isStale)
    route.moves.repeat({buffer, source, kMaxStepBytes, route.width, elements},
                       kMaxStepBytes);
  return {buffer, advances ? kMaxStepBytes : 0, 0};
}

void StripRunner::spreadWhole(const InputRoute &route, size_t axis,
                              int64_t count, Rows rows) const {
  int64_t size = axis == grid.cutAxis ? count : grid.sizes[axis];
  if (axis == grid.lastAxis)
    return (route.strides[axis] == 0 ? route.moves.repeat : route.moves.copy)(
        rows, size * route.width);
  int64_t outStride = grid.outStrides[axis] * route.width;
  int64_t inStride = route.strides[axis] * route.width;
  if (axis == grid.rowsAxis)
    return spreadWhole(route, axis + 1, count,
                       {rows.out, rows.in, outStride, inStride, size});
  for (int64_t index = 0; index < size; ++index)
    spreadWhole(route, axis + 1, count,
                rows.shifted(index * outStride, index * inStride));
}

} // namespace opforge
