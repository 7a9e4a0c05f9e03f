// Broadcasting as a loop nest with as few axes as possible.

#include "opforge/tiling/ops/math/Elementwise.h"

#include "opforge/infershape/ops/math/Elementwise.h"
#include "opforge/tiling/ops/Families.h"

namespace opforge {
namespace {

using Axis = ElementwiseLoops::Axis;

/// The strides of an input along the axes of a result of `rank`.
Ints broadcastStrides(const Ints &sizes, size_t rank) {
  Ints strides = denseStrides(sizes);
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    if (sizes[axis] == 1)
      strides[axis] = 0;
  strides.insert(strides.begin(), rank - sizes.size(), 0);
  return strides;
}

bool canMerge(const Axis &outer, const Axis &inner) {
  return std::ranges::equal(outer.inputStrides, inner.inputStrides,
                            [&](int64_t outerStride, int64_t innerStride) {
                              return outerStride == innerStride * inner.size;
                            });
}

/// A tensor's tile is held twice, and once more if it is computed in f32.
int64_t operandBytes(const Ints &tile, DType dtype, const Target &target) {
  int64_t bytes = kDoubleBuffer * alignedTileBytes(tile, dtype, target);
  if (kindOf(dtype) == DTypeKind::Float && storageBits(dtype) < 32)
    bytes += alignedTileBytes(tile, DType::F32, target);
  return bytes;
}

Result<Plan> tileElementwise(const TilingContext &ctx) {
  const TensorDesc &output = ctx.output(0);
  const std::string &op = ctx.getDef().getName();
  if (output.numStored() == 0)
    return ctx.move({output.dtype});
  if (op == "Cast" && ctx.dtype(0) == output.dtype)
    return TilingContext::view(0);

  ElementwiseLoops loops{.op = std::string(readElementFunction(ctx)),
                         .constants = readElementConstants(ctx),
                         .outputType = output.dtype};
  std::vector<Ints> inputSizes;
  GridRequest request{.bytesMoved = output.numBytes(), .dtype = output.dtype};
  for (const TensorDesc &input : ctx.getInputs()) {
    loops.inputTypes.push_back(input.dtype);
    inputSizes.push_back(input.shape.toSizes());
    request.bytesMoved += input.numBytes();
  }
  Ints sizes = ctx.outputSizes(0);
  loops.axes = broadcastLoops(sizes, inputSizes, {0, std::ssize(sizes)});
  for (const Axis &axis : loops.axes)
    request.extents.push_back(axis.size);
  request.bufferBytes = [&](const Ints &tile) {
    int64_t bytes = operandBytes(tile, output.dtype, ctx.getTarget());
    for (const TensorDesc &input : ctx.getInputs())
      bytes += operandBytes(tile, input.dtype, ctx.getTarget());
    return bytes;
  };
  return ctx.tile(std::move(loops), request);
}

} // namespace

std::vector<Axis> broadcastLoops(const Ints &sizes,
                                 const std::vector<Ints> &inputs, Range axes) {
  std::vector<Ints> strides;
  strides.reserve(inputs.size());
  for (const Ints &input : inputs)
    strides.push_back(broadcastStrides(input, sizes.size()));
  std::vector<Axis> loops;
  for (int64_t index = axes.begin; index < axes.end; ++index) {
    if (sizes[index] == 1)
      continue;
    Axis axis{sizes[index]};
    for (const Ints &input : strides)
      axis.inputStrides.push_back(input[index]);
    if (!loops.empty() && canMerge(loops.back(), axis)) {
      axis.size *= loops.back().size;
      loops.pop_back();
    }
    loops.push_back(std::move(axis));
  }
  if (loops.empty())
    loops.push_back({1, Ints(strides.size(), 1)});
  return loops;
}

std::vector<std::string> ElementwiseLoops::describeAxes(size_t /*grid*/) const {
  std::vector<std::string> lines;
  lines.reserve(axes.size());
  for (const Axis &axis : axes)
    lines.push_back(fmt::format("{} with {} {}", axis.size,
                                inputTypes.size() == 1 ? "step" : "steps",
                                fmt::join(axis.inputStrides, " and ")));
  return lines;
}

void registerElementwiseTiling(Registry &registry) {
  for (std::string_view op : elementwiseOps())
    registry.define(std::string(op)).tiling(tileElementwise);
}

} // namespace opforge
