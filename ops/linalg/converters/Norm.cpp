// Softmax and the normalizations, as reductions and maps in f32 or f64.

#include "opforge/infershape/ops/math/Norm.h"

#include "opforge/infershape/ops/math/Reduce.h"
#include "opforge/infershape/ops/math/Softmax.h"
#include "opforge/ops/linalg/Arithmetic.h"
#include "opforge/ops/linalg/converters/Families.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>

using namespace mlir;
using namespace mlir::arith;

namespace opforge::npu::upstream {
namespace {

using Builder = ImplicitLocOpBuilder;

/// `Op` on each element of `x`, which the others broadcast to. The result is
/// widened.
template <typename Op>
Tensor apply(LoweringContext &ctx, const Tensor &x, const auto &...others) {
  return compute(ctx, {x, others...}, widened(x.dtype), x.shape,
                 byKind<NoOp, NoOp, NoOp, Op>);
}

/// The axes stay, with size 1.
Tensor fold(LoweringContext &ctx, const Tensor &x, ArrayRef<int64_t> axes,
            const Reducer &reducer) {
  Shape kept = x.shape;
  for (int64_t axis : axes)
    kept[axis] = 1;
  return reshape(ctx, reduce(ctx, x, axes, reducer), kept);
}

Status convertSoftmax(LoweringContext &ctx) {
  constexpr Reducer kGreatest{
      [](DType dtype) { return identityOf(Reduction::Max, dtype); },
      byKind<NoOp, NoOp, NoOp, MaximumFOp>};
  OPFORGE_ASSIGN(std::vector<size_t> given, readSoftmaxAxes(ctx));
  auto axes = llvm::to_vector_of<int64_t>(given);
  const Tensor &x = ctx.operand(0);
  Tensor shifted = apply<SubFOp>(ctx, x, fold(ctx, x, axes, kGreatest));
  Tensor terms = apply<math::ExpOp>(ctx, shifted);
  Tensor sum = fold(ctx, terms, axes, kSum);
  Tensor y = ctx.getDef().getName() == "SoftmaxV2"
                 ? apply<DivFOp>(ctx, terms, sum)
                 : apply<SubFOp>(ctx, shifted, apply<math::LogOp>(ctx, sum));
  ctx.addResult(narrow(ctx, y, x.dtype));
  return {};
}

/// Over the axes from `first` on.
Tensor average(LoweringContext &ctx, const Tensor &x, size_t first) {
  Builder &b = ctx.getBuilder();
  auto axes = llvm::to_vector(llvm::seq<int64_t>(first, x.shape.rank()));
  Dim terms = 1;
  for (int64_t axis : axes)
    terms = ctx.compute(terms * x.shape[axis]);
  Tensor sums = fold(ctx, x, axes, kSum);
  Value count = SIToFPOp::create(
      b, ctx.getType(sums.dtype),
      b.createOrFold<IndexCastOp>(b.getI64Type(), ctx.emit(terms)));
  return map(ctx, sums, sums.dtype, sums.shape, [&](ValueRange sum) -> Value {
    return DivFOp::create(b, sum[0], count);
  });
}

Tensor meanSquare(LoweringContext &ctx, const Tensor &x, size_t first) {
  return average(ctx, apply<MulFOp>(ctx, x, x), first);
}

Tensor inverseDeviation(LoweringContext &ctx, const Tensor &variance) {
  // `math.rsqrt` can become a call that the C library lacks.
  Tensor deviation = apply<math::SqrtOp>(
      ctx, apply<AddFOp>(ctx, variance,
                         number(ctx, variance.dtype, readEpsilon(ctx))));
  return compute(ctx, {number(ctx, deviation.dtype, 1), deviation},
                 deviation.dtype, deviation.shape,
                 byKind<NoOp, NoOp, NoOp, DivFOp>);
}

/// Adds `y` as the first result. Gamma and beta are seen with `affine`, or as
/// they are.
void addRescaled(LoweringContext &ctx, const Tensor &centred,
                 const Tensor &rstd, const std::optional<Shape> &affine = {}) {
  auto parameter = [&](size_t input) {
    return affine ? reshape(ctx, ctx.operand(input), *affine)
                  : ctx.operand(input);
  };
  Tensor y =
      apply<MulFOp>(ctx, apply<MulFOp>(ctx, centred, rstd), parameter(1));
  if (ctx.hasInput(2))
    y = apply<AddFOp>(ctx, y, parameter(2));
  ctx.addResult(
      reshape(ctx, narrow(ctx, y, ctx.dtype(0)), ctx.output(0).shape));
}

Status convertLayerNorm(LoweringContext &ctx) {
  OPFORGE_ASSIGN(size_t first, readFirstNormAxis(ctx));
  Tensor mean = average(ctx, ctx.operand(0), first);
  Tensor centred = apply<SubFOp>(ctx, ctx.operand(0), mean);
  Tensor rstd = inverseDeviation(ctx, meanSquare(ctx, centred, first));
  addRescaled(ctx, centred, rstd);
  ctx.addResult(mean);
  ctx.addResult(rstd);
  return {};
}

Status convertRmsNorm(LoweringContext &ctx) {
  OPFORGE_ASSIGN(size_t first, readFirstNormAxis(ctx));
  Tensor rstd = inverseDeviation(ctx, meanSquare(ctx, ctx.operand(0), first));
  addRescaled(ctx, ctx.operand(0), rstd);
  ctx.addResult(rstd);
  return {};
}

/// `channels`, and a 1 for each axis of `x` after its channels.
Shape perChannel(const LoweringContext &ctx, std::vector<Dim> channels) {
  channels.insert(channels.end(), ctx.shape(0).rank() - 2, 1);
  return channels;
}

/// For InstanceNorm, each channel is a group.
Status convertGroupNorm(LoweringContext &ctx) {
  Tensor x = ctx.operand(0);
  std::vector channels{x.shape[1]};
  if (ctx.hasAttr("num_groups")) {
    int64_t groups = ctx.getInt("num_groups");
    channels = {groups, floorDiv(x.shape[1], groups)};
    std::vector<Dim> split = x.shape.dims();
    split.insert(split.erase(split.begin() + 1), channels.begin(),
                 channels.end());
    x = reshape(ctx, x, split);
  }
  Tensor mean = average(ctx, x, 2);
  Tensor centred = apply<SubFOp>(ctx, x, mean);
  Tensor variance = meanSquare(ctx, centred, 2);
  addRescaled(ctx, centred, inverseDeviation(ctx, variance),
              perChannel(ctx, channels));
  ctx.addResult(reshape(ctx, mean, ctx.output(1).shape));
  ctx.addResult(reshape(ctx, variance, ctx.output(2).shape));
  return {};
}

Status convertBatchNorm(LoweringContext &ctx) {
  const Tensor &x = ctx.operand(0);
  Shape affine = perChannel(ctx, {x.shape[1]});
  addRescaled(ctx, apply<SubFOp>(ctx, x, reshape(ctx, ctx.operand(3), affine)),
              inverseDeviation(ctx, reshape(ctx, ctx.operand(4), affine)),
              affine);
  return {};
}

} // namespace

void registerNormConverters(Converters &converters) {
  converters["SoftmaxV2"] = convertSoftmax;
  converters["LogSoftmaxV2"] = convertSoftmax;
  converters["LayerNormV3"] = convertLayerNorm;
  converters["RmsNorm"] = convertRmsNorm;
  converters["InstanceNorm"] = convertGroupNorm;
  converters["GroupNorm"] = convertGroupNorm;
  converters["BNInfer"] = convertBatchNorm;
}

} // namespace opforge::npu::upstream
