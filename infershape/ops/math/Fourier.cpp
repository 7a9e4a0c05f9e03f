// Fourier transforms. The last axis of a signal holds a real number, or the two
// parts of a complex one.

#include "opforge/infershape/Composer.h"
#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/ops/Families.h"
#include "opforge/registry/Axes.h"

namespace opforge {
namespace {

/// The one element of an input.
Dim onlyValueOf(const OpContext &op, size_t input) {
  std::optional<std::vector<Dim>> values = op.values(input);
  return values && !values->empty() ? values->front() : Dim::unknown();
}

Status checkSignalParts(const InferContext &ctx, Dim parts) {
  return ctx.require(parts >= 1 && parts <= 2,
                     "the last axis of 'x' has size {}, expected 1 for real "
                     "numbers or 2 for complex ones",
                     parts);
}

Result<Shape> spectrumShape(const InferContext &ctx) {
  constexpr size_t kLength = 1;
  constexpr size_t kSignalAxis = 2;
  OPFORGE_TRY(ctx.requireScalar(kLength));
  OPFORGE_TRY(ctx.requireScalar(kSignalAxis));
  Dim length = onlyValueOf(ctx, kLength);
  OPFORGE_TRY(
      ctx.require(length >= 1, "'length' is {}, expected at least 1", length));
  Shape y = ctx.shape(kX);
  if (!y.hasRank())
    return y;
  if (y.rank() < 2)
    return makeError("'x' has rank {}, expected at least 2", y.rank());
  size_t last = y.rank() - 1;
  OPFORGE_TRY(checkSignalParts(ctx, y[last]));

  bool isInverse = ctx.getBool("inverse");
  bool isOneSided = ctx.getBool("onesided");
  Dim given = last == 1 && !ctx.constants(kSignalAxis)
                  ? 0
                  : onlyValueOf(ctx, kSignalAxis);
  if (given.isConstant()) {
    OPFORGE_ASSIGN(size_t axis, normalizeAxis(given.value(), y.rank()));
    if (axis == last)
      return makeError("'axis' is {}, expected one before the last", given);
    y[axis] = isOneSided && !isInverse ? floorDiv(length, 2) + 1 : length;
  } else {
    y = Shape::ofRank(y.rank());
  }
  y[last] = isOneSided && isInverse ? 1 : 2;
  return y;
}

constexpr size_t kFrameStep = 1;
constexpr size_t kFrameWindow = 2;

Dim countFrames(Dim samples, Dim length, Dim step) {
  return floorDiv(samples - length, step) + 1;
}

Result<Shape> spectrogramShape(const InferContext &ctx) {
  OPFORGE_ASSIGN(Shape x, shapeOfRank(ctx, kX, 3));
  OPFORGE_ASSIGN(Shape window, shapeOfRank(ctx, kFrameWindow, 1));
  OPFORGE_TRY(requireSameType(ctx, kFrameWindow));
  OPFORGE_TRY(checkSignalParts(ctx, x[2]));
  OPFORGE_TRY(ctx.requireScalar(kFrameStep));
  Dim step = onlyValueOf(ctx, kFrameStep);
  Dim length = window[0];
  OPFORGE_TRY(
      ctx.require(step >= 1, "'step' is {}, expected at least 1", step));
  OPFORGE_TRY(ctx.require(length >= 1,
                          "'window' has size {}, expected at least 1", length));
  OPFORGE_TRY(
      ctx.require({{kX, 1}, {kFrameWindow, 0}}, x[1] >= length,
                  "axis 1 of 'x' has size {}, expected room for a frame of {}",
                  x[1], length));
  return Shape{x[0], countFrames(x[1], length, step),
               ctx.getBool("onesided") ? floorDiv(length, 2) + 1 : length, 2};
}

/// y[b, f] = DFT(window * x[b, f * step : f * step + length])
Status decomposeStft(Composer &op) {
  if (!op.shape(kX).hasRank() || !op.shape(kFrameWindow).hasRank())
    return makeError("has an input of unknown rank, expected known ones");
  Dim length = op.shape(kFrameWindow)[0];
  Dim step = onlyValueOf(op, kFrameStep);
  Dim count = countFrames(op.shape(kX)[1], length, step);
  auto column = [&](TensorRef vector) {
    return op.apply("Unsqueeze", {vector}, {{"axes", Ints{1}}});
  };
  auto countTo = [&](Dim end) {
    return op.apply("Range", {op.list({0}), op.list({end}), op.list({1})});
  };
  TensorRef places = column(countTo(count)) * op.list({step}) + countTo(length);
  TensorRef frames =
      op.apply("GatherV2", {op.widen(op.operand(kX)), places, op.list({1})}) *
      column(op.widen(op.operand(kFrameWindow)));
  TensorRef y = op.apply("DFT", {frames, op.list({length}), op.list({2})},
                         {{"onesided", op.getBool("onesided")}});
  op.addOutput(op.cast(y, op.dtype(kX)));
  return {};
}

} // namespace

void registerFourierShapes(Registry &registry) {
  registry.define("DFT")
      .summary("The discrete Fourier transform along an axis")
      .input("x", {DType::F32, DType::F64})
      .valueInput("length")
      .valueInput("axis")
      .output("y")
      .optionalAttr("inverse", AttrKind::Bool, false)
      .optionalAttr("onesided", AttrKind::Bool, false)
      .inferShape(inferSameType<spectrumShape>);
  registry.define("Stft")
      .summary("The Fourier transform of each frame of a signal")
      .description("`x` is [batch, samples, 1 or 2], for real or complex "
                   "numbers. Frames are `step` apart, and as long as `window`, "
                   "which scales them. `y` is [batch, frames, bins, 2], with "
                   "length // 2 + 1 bins if `onesided`.")
      .input("x", DTypeSet::floats())
      .valueInput("step")
      .input("window", DTypeSet::floats())
      .output("y")
      .optionalAttr("onesided", AttrKind::Bool, true)
      .inferShape(inferSameType<spectrogramShape>)
      .decompose(decomposeStft);
}

} // namespace opforge
