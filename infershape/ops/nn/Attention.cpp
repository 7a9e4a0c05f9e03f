// Attention, for shapes only. It takes just the operands of ONNX's op that
// decide a shape, and gives all of its outputs.

#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/ops/Families.h"

namespace opforge {
namespace {

constexpr size_t kQuery = 0;
constexpr size_t kKey = 1;
constexpr size_t kValue = 2;
constexpr size_t kPastKey = 3;
constexpr size_t kPastValue = 4;

/// An input of attention as [batch, heads, sequence, head size].
Result<Shape> splitHeads(const InferContext &ctx, size_t input, size_t rank) {
  OPFORGE_ASSIGN(Shape shape, shapeOfRank(ctx, input, rank));
  if (rank == 4)
    return shape;
  std::string_view name = input == kQuery ? "q_num_heads" : "kv_num_heads";
  int64_t heads = ctx.getInt(name);
  if (heads < 1)
    return makeError("'{}' is {}, expected at least 1 for inputs of rank 3",
                     name, heads);
  OPFORGE_TRY(ctx.require(
      {{input, 2}}, mod(shape[2], heads) == 0,
      "axis 2 of '{}' has size {}, expected a multiple of {} ('{}')",
      ctx.inputName(input), shape[2], heads, name));
  return Shape{shape[0], heads, shape[1], floorDiv(shape[2], heads)};
}

/// `fresh` appended to the past input, where there is one.
Result<Shape> appendToPast(const InferContext &ctx, size_t input, Shape fresh) {
  if (!ctx.hasInput(input))
    return fresh;
  OPFORGE_ASSIGN(Shape past, shapeOfRank(ctx, input, 4));
  for (size_t axis : {0, 1, 3}) {
    OPFORGE_TRY(ctx.require(
        {{input, axis}}, past[axis] == fresh[axis],
        "axis {} of '{}' has size {}, expected {} (as in the new entries)",
        axis, ctx.inputName(input), past[axis], fresh[axis]));
    if (fresh[axis].isUnknown() || past[axis].isConstant())
      fresh[axis] = past[axis];
  }
  fresh[2] = past[2] + fresh[2];
  return fresh;
}

Status matchHeads(const InferContext &ctx, const Shape &q, const Shape &k,
                  const Shape &v) {
  OPFORGE_TRY(ctx.require(k[1] == v[1],
                          "'value' has {} heads, expected {} (as 'key' has)",
                          v[1], k[1]));
  if (k[1].isConstant() && !k[1].is(0))
    OPFORGE_TRY(ctx.require(
        mod(q[1], k[1]) == 0,
        "'query' has {} heads, expected a multiple of {} (those of 'key')",
        q[1], k[1]));
  return ctx.require(q[3] == k[3],
                     "'key' has heads of size {}, expected {} (as 'query' has)",
                     k[3], q[3]);
}

Status inferAttention(InferContext &ctx) {
  if (ctx.hasInput(kPastKey) && !ctx.hasInput(kPastValue))
    return makeError("has 'past_key' alone, expected 'past_value' with it");
  auto operands = ctx.getInputs().first(3);
  auto ranked =
      std::ranges::find_if(operands, &Shape::hasRank, &TensorDesc::shape);
  bool hasRank = ranked != operands.end();
  size_t rank = hasRank ? ranked->shape.rank() : 4;
  if (rank != 3 && rank != 4)
    return makeError("'{}' has rank {}, expected 3 or 4",
                     ctx.inputName(ranked - operands.begin()), rank);
  OPFORGE_ASSIGN(Shape q, splitHeads(ctx, kQuery, rank));
  OPFORGE_ASSIGN(Shape k, splitHeads(ctx, kKey, rank));
  OPFORGE_ASSIGN(Shape v, splitHeads(ctx, kValue, rank));
  OPFORGE_TRY(matchHeads(ctx, q, k, v));
  OPFORGE_ASSIGN(q[0], matchDims(ctx, {kQuery, 0}, {kKey, 0}));
  OPFORGE_ASSIGN(k[0], matchDims(ctx, {kKey, 0}, {kValue, 0}));
  OPFORGE_ASSIGN(k[2], matchDims(ctx, {kKey, rank - 2}, {kValue, rank - 2}));
  OPFORGE_ASSIGN(Shape keys, appendToPast(ctx, kPastKey, k));
  OPFORGE_ASSIGN(Shape values,
                 appendToPast(ctx, kPastValue, {k[0], v[1], k[2], v[3]}));
  if (ctx.hasInput(kPastKey))
    OPFORGE_TRY(matchDims(ctx, {kPastKey, 2}, {kPastValue, 2}));

  Shape y = rank == 3 ? Shape{q[0], q[2], q[1] * values[3]}
                      : Shape{q[0], q[1], q[2], values[3]};
  ctx.addOutput(ctx.dtype(kQuery), hasRank ? y : Shape::unranked());
  ctx.addOutput(ctx.dtype(kKey), keys);
  ctx.addOutput(ctx.dtype(kValue), values);
  ctx.addOutput(ctx.dtype(kQuery), {q[0], q[1], q[2], keys[2]});
  return {};
}

} // namespace

void registerAttentionShapes(Registry &registry) {
  registry.define("ScaledDotProductAttention")
      .summary("Attention, with a cache of keys and values (shapes only)")
      .input("query", DTypeSet::floats())
      .input("key", DTypeSet::floats())
      .input("value", DTypeSet::floats())
      .optionalInput("past_key", DTypeSet::floats())
      .optionalInput("past_value", DTypeSet::floats())
      .output("y")
      .output("present_key")
      .output("present_value")
      .output("scores")
      .optionalAttr("q_num_heads", AttrKind::Int, Scalar(int64_t{0}))
      .optionalAttr("kv_num_heads", AttrKind::Int, Scalar(int64_t{0}))
      .inferShape(inferAttention);
}

} // namespace opforge
