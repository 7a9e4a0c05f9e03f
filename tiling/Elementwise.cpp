// Broadcasting as a loop nest with as few axes as possible.

#include "opforge/tiling/Families.h"

namespace opforge {
namespace {

/// The strides of an input along the axes of a result of `rank`.
Ints broadcastStrides(const Ints &sizes, size_t rank) {
  Ints strides = denseStrides(sizes);
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    if (sizes[axis] == 1)
      strides[axis] = 0;
  strides.insert(strides.begin(), rank - sizes.size(), 0);
  return strides;
}

std::vector<BinaryLoops::Axis> mergedAxes(const Ints &sizes, const Ints &left,
                                          const Ints &right) {
  std::vector<BinaryLoops::Axis> axes;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    int64_t size = sizes[axis];
    if (size == 1)
      continue;
    if (!axes.empty() &&
        axes.back().inputStrides ==
            std::array{left[axis] * size, right[axis] * size}) {
      size *= axes.back().size;
      axes.pop_back();
    }
    axes.push_back({size, {left[axis], right[axis]}});
  }
  if (axes.empty())
    axes.push_back({1, {1, 1}});
  return axes;
}

Result<Plan> tileBinary(const TilingContext &ctx) {
  const TensorDesc &output = ctx.output(0);
  Ints sizes = ctx.outputSizes(0);
  if (product(sizes) == 0)
    return ctx.move({output.dtype});

  BinaryLoops loops{
      {ctx.dtype(0), ctx.dtype(1)},
      output.dtype,
      mergedAxes(sizes, broadcastStrides(ctx.inputSizes(0), sizes.size()),
                 broadcastStrides(ctx.inputSizes(1), sizes.size()))};
  GridRequest request{.bytesMoved = ctx.getInputs()[0].numBytes() +
                                    ctx.getInputs()[1].numBytes() +
                                    output.numBytes(),
                      .dtype = output.dtype};
  for (const BinaryLoops::Axis &axis : loops.axes)
    request.extents.push_back(axis.size);
  request.bufferBytes = [&](const Ints &tile) {
    int64_t bytes = 0;
    for (DType dtype : {ctx.dtype(0), ctx.dtype(1), output.dtype}) {
      bytes += kDoubleBuffer * alignedTileBytes(tile, dtype, ctx.getTarget());
      if (accumulatorOf(dtype) != dtype)
        bytes += alignedTileBytes(tile, accumulatorOf(dtype), ctx.getTarget());
    }
    return bytes;
  };
  return ctx.tile(std::move(loops), request);
}

} // namespace

std::vector<std::string> BinaryLoops::describeAxes(size_t /*grid*/) const {
  std::vector<std::string> lines;
  lines.reserve(axes.size());
  for (const Axis &axis : axes)
    lines.push_back(fmt::format("{} with steps {}", axis.size,
                                fmt::join(axis.inputStrides, " and ")));
  return lines;
}

void registerElementwiseTiling(Registry &registry) {
  registry.define("Add").tiling(tileBinary);
}

} // namespace opforge
