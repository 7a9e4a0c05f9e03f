#include "opforge/infershape/ops/move/Concat.h"

#include "opforge/infershape/common/BlockedRules.h"
#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/common/MoveOperands.h"
#include "opforge/infershape/ops/Families.h"
#include "opforge/registry/Axes.h"

namespace opforge {
namespace {

/// The first input whose rank is known, which the others must share along with
/// their element type.
Result<std::optional<size_t>> findRanked(const InferContext &ctx) {
  std::optional<size_t> first;
  for (size_t input = 0; ctx.hasInput(input); ++input) {
    OPFORGE_TRY(requireSameType(ctx, input));
    if (!ctx.shape(input).hasRank())
      continue;
    first = first.value_or(input);
    if (ctx.shape(input).rank() != ctx.shape(*first).rank())
      return makeError("'{}' has rank {}, expected {} (that of '{}')",
                       ctx.inputName(input), ctx.shape(input).rank(),
                       ctx.shape(*first).rank(), ctx.inputName(*first));
  }
  return first;
}

/// The size that all inputs must have on an axis.
Result<Dim> commonSize(const InferContext &ctx, size_t first, size_t axis) {
  size_t best = first;
  for (size_t input = first + 1; ctx.hasInput(input); ++input) {
    if (!ctx.shape(input).hasRank())
      continue;
    Dim size = ctx.shape(input)[axis];
    Dim expected = ctx.shape(best)[axis];
    OPFORGE_TRY(ctx.require(
        {{best, axis}, {input, axis}}, size == expected,
        "axis {} of 'x[{}]' has size {}, expected {} (that of 'x[{}]')", axis,
        input, size, expected, best));
    if (isBetterKnown(size, expected))
      best = input;
  }
  return ctx.shape(best)[axis];
}

Dim totalSize(const InferContext &ctx, size_t axis) {
  Dim total = 0;
  for (const TensorDesc &input : ctx.getInputs())
    total =
        total + (input.shape.hasRank() ? input.shape[axis] : Dim::unknown());
  return total;
}

template <bool kStacks>
Result<Shape> joinedShape(const InferContext &ctx) {
  OPFORGE_ASSIGN(std::optional<size_t> first, findRanked(ctx));
  if (!first)
    return Shape::unranked();
  Shape shape = ctx.shape(*first);
  OPFORGE_ASSIGN(
      size_t joined,
      normalizeAxis(ctx.getInt("axis"), shape.rank() + (kStacks ? 1 : 0)));
  for (size_t axis = 0; axis < shape.rank(); ++axis) {
    OPFORGE_ASSIGN(shape[axis], !kStacks && axis == joined
                                    ? totalSize(ctx, axis)
                                    : commonSize(ctx, *first, axis));
  }
  return kStacks ? withAxis(shape, joined, std::ssize(ctx.getInputs())) : shape;
}

Status inferPack(InferContext &ctx) {
  OPFORGE_TRY(ctx.require(ctx.getInt("N") == std::ssize(ctx.getInputs()),
                          "'N' is {}, expected {} (the number of operands)",
                          ctx.getInt("N"), ctx.getInputs().size()));
  return inferSameType<joinedShape</*kStacks=*/true>>(ctx);
}

Result<int64_t> readCount(const InferContext &ctx, std::string_view name,
                          int64_t most) {
  int64_t count = ctx.getInt(name);
  OPFORGE_TRY(ctx.require(count >= 1 && count <= most,
                          "'{}' is {}, expected 1 to {}", name, count, most));
  return count;
}

/// Nothing if it is not known yet.
Result<std::optional<size_t>> readSplitAxis(const InferContext &ctx,
                                            SplitInputs inputs) {
  OPFORGE_TRY(ctx.requireScalar(inputs.axis));
  const Shape &x = ctx.shape(inputs.x);
  if (!x.hasRank())
    return std::nullopt;
  return checkAxis(ctx, "split_dim", entriesOf(ctx, inputs.axis, 1).front(),
                   x.rank());
}

/// One of `count` parts of `x`, whose size on the axis is given.
Shape partShape(Shape x, std::optional<size_t> axis, int64_t count, Dim size) {
  if (count == 1 || !x.hasRank())
    return x;
  if (!axis)
    return Shape::ofRank(x.rank());
  x[*axis] = size;
  return x;
}

Status inferSplit(InferContext &ctx) {
  const TensorDesc &x = ctx.input(kSplitInputs.x);
  OPFORGE_ASSIGN(int64_t count, readCount(ctx, "num_split", kMaxResults));
  OPFORGE_ASSIGN(std::optional<size_t> axis, readSplitAxis(ctx, kSplitInputs));
  Dim size = axis ? x.shape[*axis] : Dim::unknown();
  if (axis)
    OPFORGE_TRY(ctx.require(
        {{kSplitInputs.x, *axis}}, mod(size, count) == 0,
        "axis {} of 'x' has size {}, expected a multiple of {} ('num_split')",
        *axis, size, count));
  Shape part = partShape(x.shape, axis, count, floorDiv(size, count));
  for (int64_t index = 0; index < count; ++index)
    ctx.addOutput(x.dtype, part);
  return {};
}

/// The `count` sizes, with the remainder of an axis of `whole` for -1.
Result<std::vector<Dim>> readSplitSizes(const InferContext &ctx, int64_t count,
                                        Dim whole) {
  Dim entries = ctx.shape(kSizeSplits).numElements();
  OPFORGE_TRY(
      ctx.require(entries == count,
                  "'size_splits' has {} entries, expected {} ('num_split')",
                  entries, count));
  std::vector<Dim> sizes = entriesOf(ctx, kSizeSplits, count);
  Dim total = 0;
  Dim remainders = 0;
  for (size_t index = 0; index < sizes.size(); ++index) {
    OPFORGE_TRY(ctx.require(sizes[index] >= -1,
                            "size_splits[{}] is {}, expected at least -1",
                            index, sizes[index]));
    total = total + max(sizes[index], 0);
    remainders = remainders + select(sizes[index] == -1, 1, 0);
  }
  OPFORGE_TRY(ctx.require(
      remainders <= 1, "'size_splits' has -1 {} times, expected at most once",
      remainders));
  OPFORGE_TRY(ctx.require(
      remainders == 1 || total == whole,
      "'size_splits' sums to {}, expected {} (the size of the axis)", total,
      whole));
  OPFORGE_TRY(ctx.require(total <= whole,
                          "'size_splits' sums to {} without the remainder, "
                          "expected at most {} (the size of the axis)",
                          total, whole));
  for (Dim &size : sizes)
    size = select(size == -1, whole - total, size);
  return sizes;
}

Status inferSplitV(InferContext &ctx) {
  const TensorDesc &x = ctx.input(kSplitVInputs.x);
  OPFORGE_ASSIGN(int64_t count, readCount(ctx, "num_split", kMaxTrackedValues));
  OPFORGE_ASSIGN(std::optional<size_t> axis, readSplitAxis(ctx, kSplitVInputs));
  OPFORGE_ASSIGN(
      std::vector<Dim> sizes,
      readSplitSizes(ctx, count, axis ? x.shape[*axis] : Dim::unknown()));
  for (Dim size : sizes) {
    Shape part = partShape(x.shape, axis, count, size);
    if (axis && isBetterKnown(size, part[*axis]))
      part[*axis] = size;
    ctx.addOutput(x.dtype, std::move(part));
  }
  return {};
}

Status formatConcat(FormatContext &ctx) {
  OPFORGE_ASSIGN(Layout layout, ctx.commonLayout());
  std::vector<Shape> pieces;
  for (size_t input = 0; ctx.hasInput(input); ++input) {
    if (!ctx.input(input).blocking)
      return makeError("'{}' is plain, expected {}: convert it with TransData",
                       ctx.inputName(input), layout);
    pieces.push_back(withoutSymbols(ctx.shape(input)));
  }
  OPFORGE_ASSIGN(size_t axis,
                 remapConcatAxis(pieces, layout, ctx.getInt("axis")));
  ctx.viewStorage().attributes.set("axis", Scalar(static_cast<int64_t>(axis)));
  return ctx.blockOutputs(layout, Lanes::Kept);
}

template <SplitInputs kInputs>
Status formatSplit(FormatContext &ctx) {
  OPFORGE_ASSIGN(Layout layout, ctx.commonLayout());
  std::optional<Ints> given = ctx.constants(kInputs.axis);
  if (!given) {
    ctx.leaveOutputsOpen();
    return {};
  }
  Shape x = withoutSymbols(ctx.shape(kInputs.x));
  OPFORGE_ASSIGN(size_t originAxis, normalizeAxis(given->front(), x.rank()));
  std::vector<Dim> sizes;
  sizes.reserve(ctx.numOutputs());
  for (size_t part = 0; part < ctx.numOutputs(); ++part)
    sizes.push_back(withoutSymbols(ctx.output(part).shape)[originAxis]);
  OPFORGE_ASSIGN(size_t axis, remapSplitAxis(x, layout, given->front(), sizes));
  OPFORGE_TRY(ctx.blockOutputs(layout, Lanes::Kept));

  StorageView &view = ctx.viewStorage();
  view.inputs[kInputs.axis] =
      FormatContext::listOf({static_cast<int64_t>(axis)});
  if (kInputs.x == kSplitVInputs.x) {
    for (size_t part = 0; part < sizes.size(); ++part)
      sizes[part] = placementOf(ctx.output(part)).axes[axis].size;
    view.inputs[kSizeSplits] = FormatContext::listOf(std::move(sizes));
  }
  return {};
}

Status inferUnpack(InferContext &ctx) {
  OPFORGE_ASSIGN(int64_t count, readCount(ctx, "num", kMaxResults));
  Shape shape = ctx.shape(0);
  if (shape.hasRank()) {
    OPFORGE_ASSIGN(size_t axis,
                   normalizeAxis(ctx.getInt("axis"), shape.rank()));
    OPFORGE_TRY(ctx.require({{0, axis}}, shape[axis] == count,
                            "axis {} of 'x' has size {}, expected {} ('num')",
                            axis, shape[axis], count));
    shape = withoutAxis(shape, axis);
  }
  for (int64_t index = 0; index < count; ++index)
    ctx.addOutput(ctx.dtype(0), shape);
  return {};
}

} // namespace

size_t readAxisAttr(const OpContext &op, size_t rank) {
  return *normalizeAxis(op.getInt("axis"), rank);
}

Shape withAxis(const Shape &shape, size_t axis, Dim size) {
  std::vector<Dim> dims = shape.dims();
  dims.insert(dims.begin() + axis, size);
  return dims;
}

Shape withoutAxis(const Shape &shape, size_t axis) {
  std::vector<Dim> dims = shape.dims();
  dims.erase(dims.begin() + axis);
  return dims;
}

void registerConcatShapes(Registry &registry) {
  registry.define("Concat")
      .summary("Joins tensors along an axis")
      .variadicInput("x", DTypeSet::all())
      .inAnyFormat()
      .output("y")
      .requiredAttr("axis", AttrKind::Int)
      .inferShape(inferSameType<joinedShape</*kStacks=*/false>>)
      .formats(formatConcat);
  registry.define("Pack")
      .summary("Stacks tensors along a new axis")
      .variadicInput("x", DTypeSet::all())
      .output("y")
      .optionalAttr("axis", AttrKind::Int, Scalar(int64_t{0}))
      .optionalAttr("N", AttrKind::Int, Scalar(int64_t{1}))
      .inferShape(inferPack);
  registry.define("Split")
      .summary("Cuts an axis into equal parts")
      .valueInput("split_dim")
      .input("x", DTypeSet::all())
      .inAnyFormat()
      .variadicOutput("y")
      .requiredAttr("num_split", AttrKind::Int)
      .inferShape(inferSplit)
      .formats(formatSplit<kSplitInputs>);
  registry.define("SplitV")
      .summary("Cuts an axis into parts of given sizes")
      .input("x", DTypeSet::all())
      .inAnyFormat()
      .valueInput("size_splits")
      .valueInput("split_dim")
      .variadicOutput("y")
      .requiredAttr("num_split", AttrKind::Int)
      .inferShape(inferSplitV)
      .formats(formatSplit<kSplitVInputs>);
  registry.define("Unpack")
      .summary("One tensor for each position on an axis")
      .input("x", DTypeSet::all())
      .variadicOutput("y")
      .requiredAttr("num", AttrKind::Int)
      .optionalAttr("axis", AttrKind::Int, Scalar(int64_t{0}))
      .inferShape(inferUnpack);
}

} // namespace opforge
