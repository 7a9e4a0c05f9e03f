// Constant pads as tensor.pad and a slice, the other modes as gathers, and the
// gradient as borders that are added back.

#include "opforge/infershape/ops/move/Pad.h"

#include "opforge/infershape/Infer.h"
#include "opforge/ops/linalg/Arithmetic.h"
#include "opforge/ops/linalg/Converters.h"

using namespace mlir;

namespace opforge::npu::upstream {
namespace {

constexpr size_t kPaddings = 1;
constexpr size_t kConstantValues = 2;

/// The rank says how many paddings there are, where their type does not.
Result<Padding> loadPaddings(LoweringContext &ctx) {
  size_t rank = ctx.shape(kX).rank();
  if (ctx.constants(kPaddings))
    return readPaddings(ctx, rank);
  auto inputs = llvm::to_vector_of<TensorDesc, 3>(ctx.getInputs());
  if (!ctx.values(kPaddings)) {
    auto count = static_cast<int64_t>(2 * rank);
    Tensor flat = reshape(ctx, ctx.operand(kPaddings), {count});
    inputs[kPaddings] = {flat.dtype, flat.shape, std::vector<Dim>()};
    for (int64_t index = 0; index < count; ++index)
      inputs[kPaddings].values->push_back(ctx.bind(
          extract(ctx, flat, {index}), {}, fmt::format("paddings[{}]", index)));
  }
  // Only now may the rule have the amounts to check.
  OpContext loaded(ctx.getDef(), inputs, ctx.getAttributes());
  ctx.getChecks().requireModest(*inputs[kPaddings].values);
  OPFORGE_ASSIGN(std::vector<TensorDesc> outputs,
                 inferShapes(loaded, LogLevel::Trace));
  ctx.getChecks().requireFacts();
  ctx.getChecks().requireCountable(outputs.front().shape.dims());
  return readPaddings(loaded, rank);
}

Shape paddedShape(Shape shape, ArrayRef<AxisPadding> axes) {
  for (auto [axis, sides] : llvm::enumerate(axes))
    shape[axis] = shape[axis] + (sides.low + sides.high);
  return shape;
}

Tensor padAndCrop(LoweringContext &ctx, const Tensor &x,
                  ArrayRef<AxisPadding> axes, Value scalar) {
  Position low;
  Position high;
  Position start;
  for (const AxisPadding &sides : axes) {
    low.push_back(max(sides.low, 0));
    high.push_back(max(sides.high, 0));
    start.push_back(max(-sides.low, 0));
  }
  return slice(ctx, pad(ctx, x, low, high, scalar), start,
               paddedShape(x.shape, axes));
}

/// The position that stands in for `at`, which may lie off an axis of `size`.
Dim sourceOf(LoweringContext &ctx, PadMode mode, Dim size, AxisPadding sides,
             Dim at) {
  Dim before = 0;
  Dim after = size - 1;
  if (mode == PadMode::Reflect) {
    before = -at;
    after = 2 * size - 2 - at;
  } else if (mode == PadMode::Symmetric) {
    before = -at - 1;
    after = 2 * size - 1 - at;
  } else if (mode == PadMode::Circular) {
    before = at + size;
    after = at - size;
  }
  return ctx.select(at < 0, before,
                    ctx.select(sides.high > 0 && at >= size, after, at));
}

/// The same for `crop_then_repeat`.
Dim repeatedSourceOf(LoweringContext &ctx, PadMode mode, Dim size,
                     AxisPadding sides, Dim at) {
  Dim start = ctx.compute(max(-sides.low, 0));
  Dim kept = ctx.compute(keptSize(size, sides));
  at = ctx.compute(at - start);
  if (mode == PadMode::Edge)
    return start + max(ctx.compute(min(at, kept - 1)), 0);
  int64_t skipped = mode == PadMode::Reflect ? 1 : 0;
  Dim period = ctx.compute(
      max(mode == PadMode::Circular ? kept : 2 * (kept - skipped), 1));
  Dim phase = ctx.compute(mod(at, period));
  return start +
         ctx.select(phase < kept, phase, 2 * kept - 1 - skipped - phase);
}

Status convertPad(LoweringContext &ctx) {
  const Tensor &x = ctx.operand(kX);
  OPFORGE_ASSIGN(Padding padding, loadPaddings(ctx));
  if (padding.mode == PadMode::Constant) {
    Value scalar = ctx.hasInput(kConstantValues)
                       ? extractScalar(ctx, ctx.operand(kConstantValues))
                       : constant(ctx, x.dtype);
    ctx.addResult(padAndCrop(ctx, x, padding.axes, scalar));
    return {};
  }
  ctx.addResult(
      gather(ctx, x, paddedShape(x.shape, padding.axes), [&](Position at) {
        for (auto [index, size, sides] :
             llvm::zip_equal(at, x.shape.dims(), padding.axes))
          index = (padding.cropsThenRepeats ? repeatedSourceOf : sourceOf)(
              ctx, padding.mode, size, sides, index - sides.low);
        return at;
      }));
  return {};
}

Status convertConstantPadNd(LoweringContext &ctx) {
  const Tensor &x = ctx.operand(kX);
  OPFORGE_ASSIGN(uint64_t bits, readFillAttr(ctx));
  ctx.addResult(padAndCrop(ctx, x, readPadAttr(ctx, x.shape.rank()).axes,
                           constant(ctx, x.dtype, bits)));
  return {};
}

Position offsetAlong(const Tensor &x, size_t axis, Dim offset) {
  Position start(x.shape.rank(), 0);
  start[axis] = offset;
  return start;
}

Tensor sliceAlong(LoweringContext &ctx, const Tensor &x, size_t axis, Dim start,
                  Dim length) {
  Shape shape = x.shape;
  shape[axis] = length;
  return slice(ctx, x, offsetAlong(x, axis, start), shape);
}

/// A border's gradient, in the order of the positions that it was read from.
Tensor foldBorder(LoweringContext &ctx, PadMode mode, const Tensor &border,
                  size_t axis) {
  Dim width = border.shape[axis];
  if (mode == PadMode::Circular || width.is(1))
    return border;
  if (mode != PadMode::Edge)
    return gather(ctx, border, border.shape, [&](Position at) {
      at[axis] = width - 1 - at[axis];
      return at;
    });
  Shape line = border.shape;
  line[axis] = 1;
  Tensor total =
      reduce(ctx, border, {static_cast<int64_t>(axis)}, Reduction::Sum);
  // An empty axis has no edge, even to add nothing to.
  return sliceAlong(ctx, reshape(ctx, total, line), axis, 0, min(width, 1));
}

/// Undoes the padding of one axis of a gradient.
Tensor unpadAxis(LoweringContext &ctx, PadMode mode, const Tensor &padded,
                 size_t axis, AxisPadding sides) {
  std::vector<AxisPadding> inverse(padded.shape.rank());
  inverse[axis] = {-sides.low, -sides.high};
  Tensor sums = padAndCrop(ctx, padded, inverse, constant(ctx, padded.dtype));
  for (bool isLow : {true, false}) {
    Dim width = max(isLow ? sides.low : sides.high, 0);
    if (width.is(0))
      continue;
    Tensor terms =
        foldBorder(ctx, mode,
                   sliceAlong(ctx, padded, axis,
                              isLow ? 0 : padded.shape[axis] - width, width),
                   axis);
    Dim length = terms.shape[axis];
    Dim inset = mode == PadMode::Reflect ? min(width, 1) : 0;
    Dim start = isLow != (mode == PadMode::Circular)
                    ? inset
                    : sums.shape[axis] - inset - length;
    Tensor window = sliceAlong(ctx, sums, axis, start, length);
    sums =
        insert(ctx, compute(ctx, {window, terms}, sums.dtype, terms.shape, add),
               sums, offsetAlong(sums, axis, start));
  }
  return sums;
}

Status convertPadGrad(LoweringContext &ctx) {
  const Tensor &x = ctx.operand(kX);
  OPFORGE_ASSIGN(Padding padding, loadPaddings(ctx));
  if (padding.mode == PadMode::Constant) {
    for (AxisPadding &sides : padding.axes)
      sides = {-sides.low, -sides.high};
    ctx.addResult(padAndCrop(ctx, x, padding.axes, constant(ctx, x.dtype)));
    return {};
  }
  // Every sum starts from +0, even that of one term.
  DType wide = accumulatorOf(x.dtype);
  Tensor sums = compute(ctx, {x, fill(ctx, wide, Shape(), constant(ctx, wide))},
                        wide, x.shape, add);
  for (auto [axis, sides] : llvm::enumerate(padding.axes))
    sums = unpadAxis(ctx, padding.mode, sums, axis, sides);
  ctx.addResult(narrow(ctx, sums, x.dtype));
  return {};
}

} // namespace

void registerPadConverters(Converters &converters) {
  for (const char *name : {"PadV3", "Pad", "MirrorPad"})
    converters[name] = convertPad;
  converters["ConstantPadNd"] = convertConstantPadNd;
  converters["PadV3Grad"] = convertPadGrad;
}

} // namespace opforge::npu::upstream
