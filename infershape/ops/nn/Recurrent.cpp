// LSTM, GRU and RNN, for shapes only. Each takes just the operands of ONNX's op
// that decide a shape, and gives all of its outputs.

#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/ops/Families.h"

namespace opforge {
namespace {

/// `w` is [directions, gates * hidden, input], and `r` is [directions, gates *
/// hidden, hidden].
Status inferRecurrent(InferContext &ctx, int64_t gates) {
  constexpr size_t kW = 1;
  constexpr size_t kR = 2;
  OPFORGE_ASSIGN(Shape x, shapeOfRank(ctx, kX, 3));
  OPFORGE_ASSIGN(Shape r, shapeOfRank(ctx, kR, 3));
  OPFORGE_TRY(shapeOfRank(ctx, kW, 3));
  OPFORGE_TRY(matchDims(ctx, {kX, 2}, {kW, 2}));
  Dim hidden = ctx.hasAttr("hidden_size") ? ctx.getInt("hidden_size") : r[2];
  Dim directions = ctx.getString("direction") == "bidirectional" ? 2 : 1;
  Shape expected{directions, gates * hidden, hidden};
  for (size_t axis = 0; axis < 3; ++axis)
    OPFORGE_TRY(ctx.require({{kR, axis}}, r[axis] == expected[axis],
                            "'r' has shape {}, expected {}", r, expected));
  for (size_t axis : {0, 1})
    OPFORGE_TRY(matchDims(ctx, {kR, axis}, {kW, axis}));
  int64_t layout = ctx.getInt("layout");
  if (layout != 0 && layout != 1)
    return makeError("'layout' is {}, expected 0 or 1", layout);

  ctx.addOutput(ctx.dtype(kX), layout == 0
                                   ? Shape{x[0], directions, x[1], hidden}
                                   : Shape{x[0], x[1], directions, hidden});
  Shape state = layout == 0 ? Shape{directions, x[1], hidden}
                            : Shape{x[0], directions, hidden};
  for (size_t output = 1; output < ctx.getDef().getOutputs().size(); ++output)
    ctx.addOutput(ctx.dtype(kX), state);
  return {};
}

OpDef &defineRecurrent(Registry &registry, const char *name, int64_t gates) {
  return registry.define(name)
      .input("x", DTypeSet::floats())
      .input("w", DTypeSet::floats())
      .input("r", DTypeSet::floats())
      .output("y")
      .output("y_h")
      .optionalAttr("direction", AttrKind::String, std::string("forward"))
      .oneOf({"forward", "reverse", "bidirectional"})
      .optionalAttr("hidden_size", AttrKind::Int)
      .optionalAttr("layout", AttrKind::Int, Scalar(int64_t{0}))
      .inferShape(
          [gates](InferContext &ctx) { return inferRecurrent(ctx, gates); });
}

} // namespace

void registerRecurrentShapes(Registry &registry) {
  defineRecurrent(registry, "CommonLSTM", 4)
      .summary("A long short-term memory layer (shapes only)")
      .output("y_c");
  defineRecurrent(registry, "CommonGRU", 3)
      .summary("A layer of gated recurrent units (shapes only)");
  defineRecurrent(registry, "CommonRNN", 1)
      .summary("A plain recurrent layer (shapes only)");
}

} // namespace opforge
