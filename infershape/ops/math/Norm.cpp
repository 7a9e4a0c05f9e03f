// Operators that standardize groups of elements, then scale and shift them.

#include "opforge/infershape/ops/math/Norm.h"

#include "opforge/infershape/ops/Families.h"
#include "opforge/registry/Axes.h"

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

/// `x`, with the number of channels that any operand knows.
Result<Shape> matchChannels(const InferContext &ctx) {
  Shape x = ctx.shape(kX);
  if (x.hasRank() && x.rank() <= kChannelAxis)
    return makeError("'x' has rank {}, expected at least 2", x.rank());
  for (size_t input = kGamma; ctx.hasInput(input); ++input) {
    const Shape &own = ctx.shape(input);
    if (own.hasRank() && own.rank() != 1)
      return makeError("'{}' has rank {}, expected 1", ctx.inputName(input),
                       own.rank());
    if (!own.hasRank() || !x.hasRank())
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
  OPFORGE_ASSIGN(Shape x, matchChannels(ctx));
  ctx.addOutput(ctx.dtype(kX), std::move(x));
  return {};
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

} // namespace

Result<size_t> readFirstNormAxis(const OpContext &op) {
  size_t rank = op.shape(kX).rank();
  if (op.hasAttr("begin_norm_axis"))
    return normalizeAxis(op.getInt("begin_norm_axis"), rank);
  return rank - op.shape(kGamma).rank();
}

double readEpsilon(const OpContext &op) {
  return toDouble(op.getNumber(op.hasAttr("eps") ? "eps" : "epsilon"));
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
      .inferShape(inferOverLastAxes);
  define("RmsNorm", "Divides by the root mean square over the last axes",
         {"x", "gamma"}, {"y", "rstd"})
      .optionalAttr("begin_norm_axis", AttrKind::Int)
      .optionalAttr("epsilon", AttrKind::Number, Scalar(1e-6))
      .inferShape(inferOverLastAxes);
  define("InstanceNorm", "Standardizes each channel of each sample",
         {"x", "gamma", "beta"}, {"y", "mean", "variance"})
      .optionalAttr("epsilon", AttrKind::Number, Scalar(1e-6))
      .inferShape(inferInstanceNorm);
  define("GroupNorm", "Standardizes each group of channels of each sample",
         {"x", "gamma", "beta"}, {"y", "mean", "variance"})
      .requiredAttr("num_groups", AttrKind::Int)
      .optionalAttr("eps", AttrKind::Number, Scalar(1e-4))
      .inferShape(inferGroupNorm);
  define("BNInfer", "Standardizes each channel by given statistics",
         {"x", "scale", "offset", "mean", "variance"}, {"y"})
      .requiredAttr("epsilon", AttrKind::Number)
      .inferShape(inferBatchNorm);
}

} // namespace opforge
