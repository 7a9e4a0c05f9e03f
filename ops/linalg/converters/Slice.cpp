// Slices as tensor.extract_slice, and as a gather where a step may be negative.

#include "opforge/infershape/ops/move/Slice.h"

#include "opforge/infershape/common/MoveOperands.h"
#include "opforge/ops/linalg/Converters.h"
#include "opforge/ops/linalg/Lists.h"
#include "opforge/ops/linalg/Moves.h"

#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::npu::upstream {
namespace {

Status convertSlice(LoweringContext &ctx) {
  OPFORGE_TRY(requireStaticLists(ctx));
  const Shape &shape = ctx.output(0).shape;
  ctx.addResult(
      slice(ctx, ctx.operand(0), entriesOf(ctx, 1, shape.rank()), shape));
  return {};
}

/// A run-time entry may be near 2^63, where index arithmetic wraps. Beyond the
/// longest axis all mean the same.
Dim tamed(LoweringContext &ctx, Dim entry) {
  constexpr int64_t kFarthest = int64_t{2} << kMaxElementsLog2;
  return ctx.compute(max(ctx.compute(min(entry, kFarthest)), -kFarthest));
}

Progression progressionOn(LoweringContext &ctx, AxisIndex index, Dim size) {
  for (std::optional<Dim> *bound : {&index.begin, &index.end})
    if (*bound)
      *bound = tamed(ctx, **bound);
  if (index.shrinks || index.step.isConstant())
    return index.on(size);
  Dim step = tamed(ctx, index.step);
  Progression forward = index.spanOn(size, /*isForward=*/true);
  Progression backward = index.spanOn(size, /*isForward=*/false);
  Dim span = ctx.select(step > 0, forward.count, backward.count);
  Dim stride = ctx.compute(max(max(step, -step), 1));
  return {ctx.select(step > 0, forward.start, backward.start),
          ctx.compute(floorDiv(span + stride - 1, stride)), step};
}

Tensor take(LoweringContext &ctx, const Tensor &x, const Position &starts,
            const Shape &box, const Position &steps) {
  if (box.numElements().is(0) || x.shape.numElements().is(0))
    return empty(ctx, x.dtype, box);
  if (llvm::all_of(steps, [](Dim step) { return (step > 0).isProven(); })) {
    std::array operands{ctx.emitMixed(starts), ctx.emitMixed(box.dims()),
                        ctx.emitMixed(steps)};
    return {tensor::ExtractSliceOp::create(ctx.getBuilder(), x.value,
                                           operands[0], operands[1],
                                           operands[2]),
            x.dtype, box};
  }
  Position firsts = starts;
  for (Dim &first : firsts)
    first = ctx.compute(first);
  return gather(ctx, x, box, [&](Position at) {
    for (auto [index, first, step] : llvm::zip_equal(at, firsts, steps))
      index = first + index * step;
    return at;
  });
}

Status convertStridedSlice(LoweringContext &ctx) {
  OPFORGE_TRY(requireStaticLists(ctx));
  const Tensor &x = ctx.operand(0);
  OPFORGE_ASSIGN(SliceIndex index,
                 readSliceIndex(ctx, ctx.input(1).numStored()));
  Position starts;
  Position steps;
  Shape box;
  for (auto [axis, size] : llvm::zip_equal(index.axes, x.shape.dims())) {
    Progression taken = progressionOn(ctx, axis, size);
    starts.push_back(taken.start);
    steps.push_back(taken.step);
    box.append(ctx.compute(taken.count));
  }
  ctx.addResult(
      reshape(ctx, take(ctx, x, starts, box, steps), index.resultShape(box)));
  return {};
}

} // namespace

void registerSliceConverters(Converters &converters) {
  converters["Slice"] = convertSlice;
  converters["StridedSlice"] = convertStridedSlice;
  converters["StridedSliceV3"] = convertStridedSlice;
}

} // namespace opforge::npu::upstream
