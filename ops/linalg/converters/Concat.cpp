// Joins as a tensor.insert_slice for each part, and cuts as a
// tensor.extract_slice.

#include "opforge/infershape/ops/move/Concat.h"

#include "opforge/infershape/common/MoveOperands.h"
#include "opforge/ops/linalg/Converters.h"
#include "opforge/ops/linalg/Lists.h"
#include "opforge/ops/linalg/Moves.h"

using namespace mlir;

namespace opforge::npu::upstream {
namespace {

/// `shape` is the result's on all other axes.
Tensor concatenate(LoweringContext &ctx, ArrayRef<Tensor> parts, Shape shape,
                   size_t axis) {
  std::vector<Dim> offsets{0};
  for (const Tensor &part : parts)
    offsets.push_back(ctx.compute(offsets.back() + part.shape[axis]));
  shape[axis] = offsets.back();
  Tensor whole = empty(ctx, parts.front().dtype, shape);
  Position start(shape.rank(), 0);
  for (auto [part, offset] : llvm::zip_first(parts, offsets)) {
    start[axis] = offset;
    whole = insert(ctx, part, whole, start);
  }
  return whole;
}

Status convertConcat(LoweringContext &ctx) {
  const Shape &shape = ctx.output(0).shape;
  ctx.addResult(concatenate(ctx, ctx.getOperands(), shape,
                            readAxisAttr(ctx, shape.rank())));
  return {};
}

Status convertPack(LoweringContext &ctx) {
  const Shape &shape = ctx.output(0).shape;
  size_t axis = readAxisAttr(ctx, shape.rank());
  auto parts = llvm::map_to_vector(ctx.getOperands(), [&](const Tensor &part) {
    return reshape(ctx, part, withAxis(part.shape, axis, 1));
  });
  ctx.addResult(concatenate(ctx, parts, shape, axis));
  return {};
}

/// Adds a result for each of the sizes that `sizesOf` gives for the size of the
/// axis, which may arrive at run time.
Status split(LoweringContext &ctx, SplitInputs inputs,
             function_ref<std::vector<Dim>(Dim)> sizesOf) {
  OPFORGE_TRY(requireStaticLists(ctx));
  const Tensor &x = ctx.operand(inputs.x);
  int64_t rank = std::ssize(x.shape.dims());
  Dim named = entriesOf(ctx, inputs.axis, 1).front();
  Dim whole = 0;
  for (int64_t axis = 0; axis < rank; ++axis)
    whole = ctx.select(namesAxis(named, axis, rank), x.shape[axis], whole);
  Dim offset = 0;
  for (Dim size : sizesOf(whole)) {
    Position start;
    Shape shape;
    for (int64_t axis = 0; axis < rank; ++axis) {
      Condition isCut = namesAxis(named, axis, rank);
      start.push_back(ctx.select(isCut, offset, 0));
      shape.append(ctx.select(isCut, size, x.shape[axis]));
    }
    ctx.addResult(slice(ctx, x, start, shape));
    offset = ctx.compute(offset + size);
  }
  return {};
}

Status convertSplit(LoweringContext &ctx) {
  int64_t count = ctx.getInt("num_split");
  return split(ctx, kSplitInputs, [&](Dim whole) {
    ctx.getChecks().require(mod(whole, count) == 0,
                            "the axis cannot be split evenly, expected a "
                            "multiple of {} ('num_split')",
                            count);
    return std::vector(count, ctx.compute(floorDiv(whole, count)));
  });
}

Status convertSplitV(LoweringContext &ctx) {
  return split(ctx, kSplitVInputs, [&](Dim rest) {
    std::vector<Dim> sizes = entriesOf(ctx, kSizeSplits, 0);
    ctx.getChecks().requireModest(sizes);
    Dim least = 0;
    for (Dim size : sizes) {
      rest = ctx.compute(rest - max(size, 0));
      least = ctx.compute(min(least, size));
    }
    ctx.getChecks().require(
        rest == 0 || (rest > 0 && least == -1),
        "'size_splits' has another sum, expected the size of the axis");
    for (Dim &size : sizes)
      size = ctx.select(size == -1, rest, size);
    return sizes;
  });
}

Status convertUnpack(LoweringContext &ctx) {
  const Tensor &x = ctx.operand(0);
  size_t axis = readAxisAttr(ctx, x.shape.rank());
  Shape layer = x.shape;
  layer[axis] = 1;
  Position start(x.shape.rank(), 0);
  for (int64_t index = 0; index < ctx.getInt("num"); ++index) {
    start[axis] = index;
    ctx.addResult(
        reshape(ctx, slice(ctx, x, start, layer), withoutAxis(layer, axis)));
  }
  return {};
}

} // namespace

void registerConcatConverters(Converters &converters) {
  converters["Concat"] = convertConcat;
  converters["Pack"] = convertPack;
  converters["Split"] = convertSplit;
  converters["SplitV"] = convertSplitV;
  converters["Unpack"] = convertUnpack;
}

} // namespace opforge::npu::upstream
