// Operators that standardize groups of elements, then scale and shift them.

#include "opforge/infershape/ops/math/Norm.h"

#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/ops/Families.h"
#include "opforge/registry/element/Builder.h"

namespace opforge {
namespace {

constexpr size_t kGamma = 1;
constexpr size_t kChannelAxis = 1;

/// The type of the statistics, which the parameters may have too.
Result<DType> checkTypes(const InferContext &ctx) {
  DType dtype = ctx.dtype(kX);
  DType wide = dtype == DType::F64 ? dtype : DType::F32;
  for (size_t input = kGamma; ctx.hasInput(input); ++input)
    if (DTypeSet allowed{dtype, wide}; !allowed.contains(ctx.dtype(input)))
      return makeError("'{}' has element type {}, expected {} where 'x' has {}",
                       ctx.inputName(input), ctx.dtype(input), allowed, dtype);
  return wide;
}

Status requireBroadcastsToX(const InferContext &ctx, size_t input) {
  const Shape &x = ctx.shape(kX);
  const Shape &own = ctx.shape(input);
  if (!x.hasRank() || !own.hasRank())
    return {};
  if (own.rank() > x.rank())
    return makeError("'{}' has rank {}, expected at most {} (the rank of 'x')",
                     ctx.inputName(input), own.rank(), x.rank());
  for (size_t axis = 0; axis < own.rank(); ++axis) {
    size_t xAxis = axis + x.rank() - own.rank();
    OPFORGE_TRY(ctx.require(
        {{kX, xAxis}, {input, axis}}, own[axis] == x[xAxis] || own[axis] == 1,
        "axis {} of '{}' has size {}, expected 1 or {} (axis {} of 'x')", axis,
        ctx.inputName(input), own[axis], x[xAxis], xAxis));
  }
  return {};
}

/// `x`, with the number of channels that any operand knows.
Result<Shape> matchChannels(const InferContext &ctx) {
  Shape x = ctx.shape(kX);
  if (x.hasRank() && x.rank() <= kChannelAxis)
    return makeError("'x' has rank {}, expected at least 2", x.rank());
  for (size_t input = kGamma; ctx.hasInput(input); ++input) {
    OPFORGE_ASSIGN(Shape own, shapeOfRank(ctx, input, 1));
    if (!x.hasRank())
      continue;
    Dim &channels = x[kChannelAxis];
    OPFORGE_TRY(
        ctx.require({{kX, kChannelAxis}, {input, 0}}, own[0] == channels,
                    "'{}' has size {}, expected {} (the channels of 'x')",
                    ctx.inputName(input), own[0], channels));
    if (channels.isUnknown() || own[0].isConstant())
      channels = own[0];
  }
  return x;
}

Status inferBatchNorm(InferContext &ctx) {
  OPFORGE_TRY(checkTypes(ctx));
  return inferSameType<matchChannels>(ctx);
}

Status inferInstanceNorm(InferContext &ctx) {
  OPFORGE_ASSIGN(DType wide, checkTypes(ctx));
  OPFORGE_ASSIGN(Shape x, matchChannels(ctx));
  Shape statistics = x;
  for (size_t axis = kChannelAxis + 1; x.hasRank() && axis < x.rank(); ++axis)
    statistics[axis] = 1;
  ctx.addOutput(ctx.dtype(kX), std::move(x));
  ctx.addOutput(wide, statistics);
  ctx.addOutput(wide, statistics);
  return {};
}

Status inferGroupNorm(InferContext &ctx) {
  OPFORGE_ASSIGN(DType wide, checkTypes(ctx));
  OPFORGE_ASSIGN(Shape x, matchChannels(ctx));
  int64_t groups = ctx.getInt("num_groups");
  if (groups < 1)
    return makeError("'num_groups' is {}, expected at least 1", groups);
  Shape statistics{Dim::unknown(), groups};
  if (x.hasRank()) {
    OPFORGE_TRY(ctx.require(
        {{kX, kChannelAxis}}, mod(x[kChannelAxis], groups) == 0,
        "'x' has {} channels, expected a multiple of {} ('num_groups')",
        x[kChannelAxis], groups));
    statistics[0] = x[0];
  }
  ctx.addOutput(ctx.dtype(kX), std::move(x));
  ctx.addOutput(wide, statistics);
  ctx.addOutput(wide, statistics);
  return {};
}

enum class SecondStatistic : uint8_t { Variance, InverseDeviation };

/// y = (x - mean) / sqrt(variance + epsilon) * gamma + beta along each row,
/// then the mean and one more statistic.
Result<ElementProgram> standardize(const OpContext &op, const Scalar &epsilon,
                                   SecondStatistic second) {
  ElementBuilder builder(op, 3);
  Element x = builder.getInputs()[kX];
  DType wide = accumulatorOf(x.dtype());
  Element gamma = cast(builder.getInputs()[kGamma], wide);
  Element beta = cast(builder.getInputs()[kGamma + 1], wide);
  Element mean = builder.reduce(Reduction::Mean, cast(x, wide));
  Element centred = cast(x, wide) - mean;
  Element variance = builder.reduce(Reduction::Mean, centred * centred);
  Element rstd = 1 / sqrt(variance + epsilon);
  Element y = cast(centred * rstd * gamma + beta, x.dtype());
  builder.mark(Routine::Standardize,
               {x, gamma, beta, builder.constant(epsilon, DType::F64)},
               {y, mean, variance, rstd});
  return builder.finish(std::array{
      y, mean, second == SecondStatistic::Variance ? variance : rstd});
}

Result<MapReduce> describeLayerNorm(const OpContext &op) {
  OPFORGE_ASSIGN(size_t first, readFirstNormAxis(op));
  OPFORGE_ASSIGN(ElementProgram program,
                 standardize(op, op.getNumber("epsilon"),
                             SecondStatistic::InverseDeviation));
  const Shape &x = op.shape(kX);
  return MapReduce{std::move(program),
                   x,
                   {x, op.shape(kGamma), op.shape(kGamma + 1)},
                   first,
                   x.rank()};
}

/// `channels`, and a 1 for each axis of `x` after its channels.
Shape perChannel(const OpContext &op, std::vector<Dim> channels) {
  channels.insert(channels.end(), op.shape(kX).rank() - (kChannelAxis + 1), 1);
  return channels;
}

/// Sees the channels of `x` as `split`: the groups, and perhaps those in each.
Result<MapReduce> describeOverGroups(const OpContext &op,
                                     const std::vector<Dim> &split,
                                     const Scalar &epsilon) {
  OPFORGE_ASSIGN(ElementProgram program,
                 standardize(op, epsilon, SecondStatistic::Variance));
  std::vector<Dim> x = op.shape(kX).dims();
  x.insert(x.erase(x.begin() + kChannelAxis), split.begin(), split.end());
  Shape affine = perChannel(op, split);
  return MapReduce{
      std::move(program), x, {x, affine, affine}, kChannelAxis + 1, x.size()};
}

Result<MapReduce> describeInstanceNorm(const OpContext &op) {
  return describeOverGroups(op, {op.shape(kX)[kChannelAxis]},
                            op.getNumber("epsilon"));
}

Result<MapReduce> describeGroupNorm(const OpContext &op) {
  Dim groups = op.getInt("num_groups");
  return describeOverGroups(
      op, {groups, floorDiv(op.shape(kX)[kChannelAxis], groups)},
      op.getNumber("eps"));
}

/// y = (x - mean) * (scale / sqrt(variance + epsilon)) + offset.
Result<MapReduce> describeBatchNorm(const OpContext &op) {
  ElementBuilder builder(op, 5);
  Element x = builder.getInputs()[kX];
  auto wide = [&](size_t input) {
    return cast(builder.getInputs()[input], accumulatorOf(x.dtype()));
  };
  Element offset = wide(2);
  Element mean = wide(3);
  Element factor = wide(1) / sqrt(wide(4) + op.getNumber("epsilon"));
  Element y = cast((wide(kX) - mean) * factor + offset, x.dtype());
  builder.mark(Routine::Rescale, {x, mean, factor, offset}, {y});
  OPFORGE_ASSIGN(ElementProgram program, builder.finish({&y, 1}));
  Shape affine = perChannel(op, {op.shape(kX)[kChannelAxis]});
  return MapReduce{std::move(program),
                   op.shape(kX),
                   {op.shape(kX), affine, affine, affine, affine}};
}

} // namespace

Status inferOverLastAxes(InferContext &ctx) {
  OPFORGE_ASSIGN(DType wide, checkTypes(ctx));
  for (size_t input = kGamma; ctx.hasInput(input); ++input)
    OPFORGE_TRY(requireBroadcastsToX(ctx, input));
  const Shape &x = ctx.shape(kX);
  Shape statistics = x.hasRank() ? Shape::ofRank(x.rank()) : x;
  if (x.hasRank() &&
      (ctx.hasAttr("begin_norm_axis") || ctx.shape(kGamma).hasRank())) {
    OPFORGE_ASSIGN(size_t first, readFirstNormAxis(ctx));
    for (size_t axis = 0; axis < x.rank(); ++axis)
      statistics[axis] = axis < first ? x[axis] : 1;
  }
  ctx.addOutput(ctx.dtype(kX), x);
  for (size_t output = 1; output < ctx.getDef().getOutputs().size(); ++output)
    ctx.addOutput(wide, statistics);
  return {};
}

Result<size_t> readFirstNormAxis(const OpContext &op) {
  size_t rank = op.shape(kX).rank();
  if (op.hasAttr("begin_norm_axis"))
    return normalizeAxis(op.getInt("begin_norm_axis"), rank);
  return rank - op.shape(kGamma).rank();
}

void registerNormShapes(Registry &registry) {
  using Names = std::initializer_list<const char *>;
  auto define = [&](const char *name, const char *summary, Names inputs,
                    Names outputs) -> OpDef & {
    OpDef &def = registry.define(name).summary(summary);
    for (const char *input : inputs)
      def.input(input, DTypeSet::floats());
    for (const char *output : outputs)
      def.output(output);
    return def;
  };
  define("LayerNormV3", "Standardizes over the last axes",
         {"x", "gamma", "beta"}, {"y", "mean", "rstd"})
      .optionalAttr("begin_norm_axis", AttrKind::Int, Scalar(int64_t{0}))
      .optionalAttr("epsilon", AttrKind::Number, Scalar(1e-5))
      .inferShape(inferOverLastAxes)
      .mapReduce(describeLayerNorm);
  define("InstanceNorm", "Standardizes each channel of each sample",
         {"x", "gamma", "beta"}, {"y", "mean", "variance"})
      .optionalAttr("epsilon", AttrKind::Number, Scalar(1e-6))
      .inferShape(inferInstanceNorm)
      .mapReduce(describeInstanceNorm);
  define("GroupNorm", "Standardizes each group of channels of each sample",
         {"x", "gamma", "beta"}, {"y", "mean", "variance"})
      .requiredAttr("num_groups", AttrKind::Int)
      .optionalAttr("eps", AttrKind::Number, Scalar(1e-4))
      .inferShape(inferGroupNorm)
      .mapReduce(describeGroupNorm);
  define("BNInfer", "Standardizes each channel by given statistics",
         {"x", "scale", "offset", "mean", "variance"}, {"y"})
      .requiredAttr("epsilon", AttrKind::Number)
      .inferShape(inferBatchNorm)
      .mapReduce(describeBatchNorm);
}

} // namespace opforge
