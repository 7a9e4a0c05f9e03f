#include "opforge/infershape/ops/move/Pad.h"

#include "opforge/infershape/FormatRule.h"
#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/common/MoveOperands.h"
#include "opforge/infershape/ops/Families.h"
#include "opforge/registry/support/Text.h"

#include <algorithm>
#include <array>
#include <ranges>

namespace opforge {
namespace {

constexpr size_t kPaddings = 1;
constexpr size_t kConstantValues = 2;

// In the order of PadMode.
constexpr std::array<std::string_view, 5> kModeNames{
    "constant", "edge", "reflect", "symmetric", "circular"};

PadMode readMode(const OpContext &op) {
  if (!op.hasAttr("mode"))
    return PadMode::Constant;
  // MirrorPad spells its modes in capitals.
  std::string name = toLower(op.getString("mode"));
  return static_cast<PadMode>(std::ranges::find(kModeNames, name) -
                              kModeNames.begin());
}

/// The most that one side of an axis of `size` elements can gain: nothing
/// reflects or wraps more than once.
Dim widestPad(PadMode mode, Dim size) {
  return mode == PadMode::Reflect ? max(size - 1, 0) : size;
}

/// Checks one axis, whose sizes without and with its padding are given.
Status checkAxis(const InferContext &ctx, PadMode mode, size_t axis, Dim size,
                 AxisPadding pad, Dim padded) {
  OPFORGE_TRY(ctx.require(
      padded >= 0,
      "axis {}: {} padded by ({}, {}) gives {}, expected 0 to 2^63-1", axis,
      size, pad.low, pad.high, padded));
  for (Dim side : {pad.low, pad.high}) {
    OPFORGE_TRY(ctx.require(side >= -size,
                            "axis {}: padding {} crops more than the size, {}; "
                            "expected at least {}",
                            axis, side, size, -size));
    if (mode == PadMode::Edge)
      OPFORGE_TRY(ctx.require(size > 0 || side == 0,
                              "axis {}: edge padding {} has no element to "
                              "repeat, expected 0 on an empty axis",
                              axis, side));
    else if (mode != PadMode::Constant)
      OPFORGE_TRY(ctx.require(
          side <= widestPad(mode, size),
          "axis {}: {} padding {} is too wide for size {}, expected at most {}",
          axis, kModeNames[static_cast<size_t>(mode)], side, size,
          widestPad(mode, size)));
  }
  return {};
}

Status checkRepeatedAxis(const InferContext &ctx, PadMode mode, size_t axis,
                         Dim size, AxisPadding pad) {
  // A plan lists each repeat.
  constexpr int64_t kMostRepeats = 4096;
  Dim kept = keptSize(size, pad);
  OPFORGE_TRY(ctx.require(
      kept >= 0,
      "axis {}: ({}, {}) crops more than the size, expected at most {}", axis,
      pad.low, pad.high, size));
  for (Dim side : {pad.low, pad.high}) {
    OPFORGE_TRY(ctx.require(kept > 0 || side <= 0,
                            "axis {}: padding {} has no element to repeat, "
                            "expected none on an empty axis",
                            axis, side));
    if (mode != PadMode::Edge && kept.isConstant() && kept.value() > 1 &&
        side.isConstant())
      OPFORGE_TRY(ctx.require(
          floorDiv(side, kept) <= kMostRepeats,
          "axis {}: padding {} repeats {} elements, expected at most {} times",
          axis, side, kept, kMostRepeats));
  }
  return {};
}

Result<Shape> pad(const InferContext &ctx, Shape shape,
                  const Padding &padding) {
  for (size_t axis = 0; axis < shape.rank(); ++axis) {
    AxisPadding sides = padding.axes[axis];
    Dim padded = shape[axis] + (sides.low + sides.high);
    OPFORGE_TRY(
        padding.cropsThenRepeats
            ? checkRepeatedAxis(ctx, padding.mode, axis, shape[axis], sides)
            : checkAxis(ctx, padding.mode, axis, shape[axis], sides, padded));
    shape[axis] = padded;
  }
  return shape;
}

Result<Shape> unpad(const InferContext &ctx, Shape shape,
                    const Padding &padding) {
  for (size_t axis = 0; axis < shape.rank(); ++axis) {
    AxisPadding sides = padding.axes[axis];
    Dim size = shape[axis] - (sides.low + sides.high);
    OPFORGE_TRY(ctx.require(size >= 0,
                            "axis {}: {} less the paddings ({}, {}) leaves {}, "
                            "expected 0 to 2^63-1",
                            axis, shape[axis], sides.low, sides.high, size));
    OPFORGE_TRY(checkAxis(ctx, padding.mode, axis, size, sides, shape[axis]));
    shape[axis] = size;
  }
  return shape;
}

/// The shape of `x`, with the rank that the number of paddings implies.
Result<Shape> rankedInput(const InferContext &ctx) {
  const Shape &x = ctx.shape(kX);
  Dim count = ctx.shape(kPaddings).numElements();
  if (x.hasRank()) {
    OPFORGE_TRY(
        ctx.require(x.rank() > 0, "'x' has rank 0, expected at least 1"));
    auto expected = static_cast<int64_t>(2 * x.rank());
    OPFORGE_TRY(ctx.require(
        count == expected,
        "'paddings' has {} entries, expected {} (twice the rank of 'x')", count,
        expected));
    return x;
  }
  OPFORGE_TRY(ctx.require(mod(count, 2) == 0 && count >= 2 &&
                              count <= kMaxTrackedValues,
                          "'paddings' has {} entries, expected an even number "
                          "from 2 to {} (twice the rank of 'x')",
                          count, kMaxTrackedValues));
  return count.isConstant() ? Shape::ofRank(count.value() / 2) : x;
}

template <auto resize>
Status inferFromPaddings(InferContext &ctx) {
  if (ctx.hasInput(kConstantValues)) {
    OPFORGE_TRY(requireSameType(ctx, kConstantValues));
    OPFORGE_TRY(ctx.requireScalar(kConstantValues));
  }
  OPFORGE_ASSIGN(Shape shape, rankedInput(ctx));
  if (shape.hasRank()) {
    OPFORGE_ASSIGN(shape, resize(ctx, shape, readPaddings(ctx, shape.rank())));
  }
  ctx.addOutput(ctx.dtype(kX), std::move(shape));
  return {};
}

/// The limits that torch_npu puts on fp8 and on fp4, which is packed in pairs
/// along the last axis.
Status checkNarrowFloatPad(const InferContext &ctx, const Ints &pads) {
  DType dtype = ctx.dtype(kX);
  if (dtype != DType::F4E2M1FN && !DTypeSet::fp8().contains(dtype))
    return {};
  for (size_t index = 0; index < pads.size(); ++index) {
    OPFORGE_TRY(
        ctx.require(pads[index] >= 0,
                    "pad[{}] is {}, expected at least 0: {} cannot be cropped",
                    index, pads[index], dtype));
    if (dtype == DType::F4E2M1FN && index < 2)
      OPFORGE_TRY(ctx.require(pads[index] % 2 == 0,
                              "pad[{}] is {}, expected an even number: {} "
                              "packs two values a byte along the last axis",
                              index, pads[index], dtype));
  }
  return {};
}

Status inferConstantPadNd(InferContext &ctx) {
  const Ints &pads = ctx.getInts("pad");
  Shape shape = ctx.shape(kX);
  size_t most = 2 * (shape.hasRank() ? shape.rank() : kMaxRank);
  OPFORGE_TRY(ctx.require(pads.size() % 2 == 0 && pads.size() <= most,
                          "'pad' has {} entries, expected an even number, at "
                          "most {} (twice the rank of 'x')",
                          pads.size(), most));
  OPFORGE_TRY(checkNarrowFloatPad(ctx, pads));
  OPFORGE_TRY(readFillAttr(ctx));
  if (shape.hasRank()) {
    OPFORGE_ASSIGN(shape, pad(ctx, shape, readPadAttr(ctx, shape.rank())));
  }
  ctx.addOutput(ctx.dtype(kX), std::move(shape));
  return {};
}

/// The (before, after) pairs on the axes of the storage, outermost first.
Result<std::vector<AxisPadding>> padStorage(FormatContext &ctx,
                                            const Padding &padding) {
  std::vector<AxisPadding> stored;
  std::vector<bool> isWhole(padding.axes.size());
  for (const StorageAxis &axis : placementOf(ctx.input(kX)).axes) {
    stored.emplace_back();
    if (axis.originAxis && (axis.factor.part == Factor::Part::Whole ||
                            axis.factor.part == Factor::Part::Leading)) {
      stored.back() = padding.axes[*axis.originAxis];
      isWhole[*axis.originAxis] = true;
    }
  }
  for (size_t axis = 0; axis < isWhole.size(); ++axis) {
    auto [low, high] = padding.axes[axis];
    OPFORGE_TRY(ctx.require(Condition(isWhole[axis]) || (low == 0 && high == 0),
                            "axis {} is padded by ({}, {}), expected (0, 0): "
                            "{} does not store it whole",
                            axis, low, high,
                            ctx.input(kX).blocking->layout.storage));
  }
  return stored;
}

Status formatPad(FormatContext &ctx) {
  OPFORGE_ASSIGN(Layout layout, ctx.commonLayout());
  OPFORGE_ASSIGN(std::vector<AxisPadding> stored,
                 padStorage(ctx, readPaddings(ctx, ctx.shape(kX).rank())));
  std::vector<Dim> pairs;
  for (auto [low, high] : stored)
    pairs.insert(pairs.end(), {low, high});
  StorageView &view = ctx.viewStorage();
  view.inputs[kPaddings] = FormatContext::listOf(std::move(pairs));
  if (ctx.hasAttr("paddings_contiguous"))
    view.attributes.set("paddings_contiguous", true);
  return ctx.blockOutputs(layout, Lanes::Kept);
}

Status formatConstantPadNd(FormatContext &ctx) {
  OPFORGE_ASSIGN(Layout layout, ctx.commonLayout());
  OPFORGE_ASSIGN(std::vector<AxisPadding> stored,
                 padStorage(ctx, readPadAttr(ctx, ctx.shape(kX).rank())));
  Ints pairs;
  for (auto [low, high] : std::views::reverse(stored))
    pairs.insert(pairs.end(), {low.value(), high.value()});
  ctx.viewStorage().attributes.set("pad", std::move(pairs));
  OPFORGE_ASSIGN(uint64_t fill, readFillAttr(ctx));
  return ctx.blockOutputs(layout, fill == 0 ? Lanes::Kept : Lanes::Dirty);
}

} // namespace

Padding readPaddings(const OpContext &op, size_t rank) {
  std::vector<Dim> flat = entriesOf(op, kPaddings, 2 * rank);
  bool inPairs =
      !op.hasAttr("paddings_contiguous") || op.getBool("paddings_contiguous");
  Padding padding{readMode(op)};
  padding.cropsThenRepeats = padding.mode != PadMode::Constant &&
                             op.hasAttr("crop_then_repeat") &&
                             op.getBool("crop_then_repeat");
  for (size_t axis = 0; axis < rank; ++axis)
    padding.axes.push_back(inPairs
                               ? AxisPadding{flat[2 * axis], flat[2 * axis + 1]}
                               : AxisPadding{flat[axis], flat[rank + axis]});
  return padding;
}

Padding readPadAttr(const OpContext &op, size_t rank) {
  const Ints &pads = op.getInts("pad");
  Padding padding{PadMode::Constant, std::vector<AxisPadding>(rank)};
  for (size_t pair = 0; pair < pads.size() / 2; ++pair)
    padding.axes[rank - 1 - pair] = {pads[2 * pair], pads[2 * pair + 1]};
  return padding;
}

Result<uint64_t> readFillAttr(const OpContext &op) {
  if (std::ranges::none_of(op.getInts("pad"),
                           [](int64_t pad) { return pad > 0; }))
    return uint64_t{0};
  Result<uint64_t> bits = encodeScalar(op.getNumber("value"), op.dtype(kX));
  if (!bits.ok())
    return makeError("'value' {}", bits.error().message);
  return bits;
}

void registerPadShapes(Registry &registry) {
  std::vector<std::string> modes(kModeNames.begin(), kModeNames.end());
  registry.define("PadV3")
      .summary("Pads or crops each axis, in one of five modes")
      .input("x", DTypeSet::all())
      .inAnyFormat()
      .valueInput("paddings")
      .optionalInput("constant_values", DTypeSet::all())
      .output("y")
      .optionalAttr("mode", AttrKind::String, "constant")
      .oneOf(modes)
      .optionalAttr("paddings_contiguous", AttrKind::Bool, true)
      .optionalAttr("crop_then_repeat", AttrKind::Bool, false)
      .inferShape(inferFromPaddings<pad>);
  registry.define("PadV3Grad")
      .summary("The gradient of PadV3")
      .input("x", DTypeSet::arithmetic())
      .inAnyFormat()
      .valueInput("paddings")
      .output("y")
      .optionalAttr("mode", AttrKind::String, "reflect")
      .oneOf(modes)
      .optionalAttr("paddings_contiguous", AttrKind::Bool, true)
      .inferShape(inferFromPaddings<unpad>);
  registry.define("Pad")
      .summary("PadV3 with a fill of zero")
      .input("x", DTypeSet::all())
      .inAnyFormat()
      .valueInput("paddings")
      .output("y")
      .inferShape(inferFromPaddings<pad>);
  registry.define("MirrorPad")
      .summary("PadV3 in reflect or symmetric mode")
      .input("x", DTypeSet::all())
      .inAnyFormat()
      .valueInput("paddings")
      .output("y")
      .requiredAttr("mode", AttrKind::String)
      .oneOf({"REFLECT", "SYMMETRIC"})
      .inferShape(inferFromPaddings<pad>);
  registry.define("ConstantPadNd")
      .summary("PyTorch's constant pad, last axis first")
      .input("x", DTypeSet::all())
      .inAnyFormat()
      .output("y")
      .requiredAttr("pad", AttrKind::Ints)
      .optionalAttr("value", AttrKind::Number, Scalar(int64_t{0}))
      .inferShape(inferConstantPadNd)
      .formats(formatConstantPadNd);
  for (const char *name : {"PadV3", "PadV3Grad", "Pad", "MirrorPad"})
    registry.define(name).formats(formatPad);
}

} // namespace opforge
