// Broadcasting as a loop nest with as few axes as possible.

#include "opforge/tiling/Elementwise.h"

#include "opforge/infershape/Elementwise.h"
#include "opforge/tiling/Families.h"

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

std::vector<Axis> mergedAxes(const TilingContext &ctx) {
  Ints sizes = ctx.outputSizes(0);
  std::vector<Ints> strides;
  for (size_t input = 0; ctx.hasInput(input); ++input)
    strides.push_back(broadcastStrides(ctx.inputSizes(input), sizes.size()));
  std::vector<Axis> axes;
  for (size_t index = 0; index < sizes.size(); ++index) {
    if (sizes[index] == 1)
      continue;
    Axis axis{sizes[index]};
    for (const Ints &input : strides)
      axis.inputStrides.push_back(input[index]);
    if (!axes.empty() && canMerge(axes.back(), axis)) {
      axis.size *= axes.back().size;
      axes.pop_back();
    }
    axes.push_back(std::move(axis));
  }
  if (axes.empty())
    axes.push_back({1, Ints(strides.size(), 1)});
  return axes;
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

  ElementwiseLoops loops{
      .op = op, .outputType = output.dtype, .axes = mergedAxes(ctx)};
  GridRequest request{.bytesMoved = output.numBytes(), .dtype = output.dtype};
  for (const TensorDesc &input : ctx.getInputs()) {
    loops.inputTypes.push_back(input.dtype);
    request.bytesMoved += input.numBytes();
  }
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
