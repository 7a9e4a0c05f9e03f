#include "opforge/infershape/ops/move/Slice.h"

#include "opforge/infershape/common/MoveOperands.h"
#include "opforge/infershape/ops/Families.h"
#include "opforge/registry/Axes.h"

#include <fmt/ranges.h>

#include <bit>

namespace opforge {
namespace {

constexpr size_t kOffsets = 1;
constexpr size_t kSize = 2;
constexpr size_t kBegin = 1;
constexpr size_t kEnd = 2;
/// Only StridedSliceV3 has them.
constexpr size_t kSlicedAxes = 3;

size_t stridesInput(const OpContext &op) { return op.getInputs().size() - 1; }
bool listsAxes(const OpContext &op) { return stridesInput(op) > kSlicedAxes; }

/// No axis is longer, so a bound or a step beyond it needs no arithmetic, which
/// could overflow.
constexpr int64_t kLongestAxis = int64_t{1} << kMaxElementsLog2;

Status inferSlice(InferContext &ctx) {
  OPFORGE_ASSIGN(Shape shape, rankedByLists(ctx, {kOffsets, kSize}));
  size_t rank = shape.hasRank() ? shape.rank() : 0;
  std::vector<Dim> offsets = entriesOf(ctx, kOffsets, rank);
  std::vector<Dim> sizes = entriesOf(ctx, kSize, rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    Dim offset = offsets[axis];
    Dim size = sizes[axis];
    OPFORGE_TRY(ctx.require(
        offset >= 0 && offset <= shape[axis],
        "offsets[{}] is {}, expected 0 to {} (the size of that axis)", axis,
        offset, shape[axis]));
    Dim rest = shape[axis] - offset;
    OPFORGE_TRY(ctx.require(size >= -1 && size <= rest,
                            "size[{}] is {}, expected -1 or 0 to {} (what "
                            "follows offset {} on an axis of {})",
                            axis, size, rest, offset, shape[axis]));
    shape[axis] = select(size == -1, rest, size);
  }
  ctx.addOutput(ctx.dtype(kX), std::move(shape));
  return {};
}

/// A mask, without the bits that describe no entry.
uint64_t readMask(const OpContext &op, std::string_view name, size_t entries) {
  auto mask = static_cast<uint64_t>(op.getInt(name));
  return entries < 64 ? mask & ((uint64_t{1} << entries) - 1) : mask;
}

/// The number of entries in each of the lists.
Result<Dim> countEntries(const InferContext &ctx) {
  size_t best = kBegin;
  Dim entries = ctx.shape(kBegin).numElements();
  for (size_t list = kEnd; ctx.hasInput(list); ++list) {
    Dim count = ctx.shape(list).numElements();
    OPFORGE_TRY(ctx.require(count == entries,
                            "'{}' has {} entries, expected {} (as '{}' has)",
                            ctx.getDef().inputAt(list).name, count, entries,
                            ctx.getDef().inputAt(best).name));
    if (isBetterKnown(count, entries)) {
      best = list;
      entries = count;
    }
  }
  OPFORGE_TRY(ctx.require(
      entries <= kMaxTrackedValues,
      "'{}' has {} entries, expected at most {} (one for each bit of a mask)",
      ctx.getDef().inputAt(best).name, entries, kMaxTrackedValues));
  return entries;
}

Status checkShrink(const InferContext &ctx, size_t axis,
                   const AxisIndex &index) {
  Dim size = ctx.shape(kX)[axis];
  Dim position = index.begin.value_or(0);
  OPFORGE_TRY(
      ctx.require(index.step > 0,
                  "axis {} is shrunk with stride {}, expected a positive one",
                  axis, index.step));
  return ctx.require(
      {{kX, axis}}, position >= -size && position < size,
      "axis {} is shrunk to index {}, expected one inside its size, {}", axis,
      position, size);
}

Result<Shape> stridedSliceShape(const InferContext &ctx) {
  const Shape &x = ctx.shape(kX);
  OPFORGE_ASSIGN(Dim count, countEntries(ctx));
  if (!count.isConstant() || (listsAxes(ctx) && !ctx.constants(kSlicedAxes))) {
    bool keepsRank = x.hasRank() &&
                     (listsAxes(ctx) || (ctx.getInt("new_axis_mask") == 0 &&
                                         ctx.getInt("shrink_axis_mask") == 0));
    return keepsRank ? Shape::ofRank(x.rank()) : Shape::unranked();
  }
  size_t entries = count.value();
  std::vector<Dim> steps = entriesOf(ctx, stridesInput(ctx), entries);
  for (size_t entry = 0; entry < entries; ++entry)
    OPFORGE_TRY(ctx.require(steps[entry] != 0,
                            "strides[{}] is {}, expected anything but 0", entry,
                            steps[entry]));
  int ellipses = listsAxes(ctx)
                     ? 0
                     : std::popcount(readMask(ctx, "ellipsis_mask", entries));
  OPFORGE_TRY(ctx.require(
      ellipses <= 1, "'ellipsis_mask' marks {} entries, expected at most 1",
      ellipses));
  if (!x.hasRank())
    return x;

  OPFORGE_ASSIGN(SliceIndex index, readSliceIndex(ctx, entries));
  Shape box;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    if (index.axes[axis].shrinks)
      OPFORGE_TRY(checkShrink(ctx, axis, index.axes[axis]));
    box.append(index.axes[axis].on(x[axis]).count);
  }
  return index.resultShape(box);
}

/// The place `shift` after `index`, which counts from the end if negative, as
/// the low or the high end of a range. Only the clamp that widens no range is
/// left out, since an empty one comes out empty without it.
Dim rangeEnd(std::optional<Dim> index, int64_t shift, Dim size, bool isLow) {
  if (!index)
    return isLow ? 0 : size;
  if ((*index >= kLongestAxis).isProven())
    return size;
  if ((*index < -kLongestAxis).isProven())
    return 0;
  Dim fromFront = *index + shift;
  Dim fromBack = fromFront + size;
  return isLow ? select(*index < 0, max(fromBack, 0), fromFront)
               : select(*index < 0, fromBack, min(fromFront, size));
}

/// Exporters say "to the end" with a number such as 2^31 - 1. It is dropped
/// where the axis may be assumed to be shorter.
Dim withoutSentinel(Dim index, Dim size) {
  constexpr int64_t kLeastSentinel = 999'999'999;
  if (!index.isConstant() || !size.isSymbolic() ||
      index.value() >= kLongestAxis || index.value() < -kLongestAxis ||
      std::abs(index.value()) < kLeastSentinel)
    return index;
  bool isBeyond = InferContext::assume(
      size <= std::abs(index.value()) - (index.value() < 0 ? 1 : 0),
      fmt::format("inference took a slice to {} to reach the end", index));
  return isBeyond ? (index.value() < 0 ? -2 : 2) * kLongestAxis : index;
}

Result<SliceIndex> readListedAxes(const OpContext &op, size_t entries) {
  const Shape &x = op.shape(kX);
  SliceIndex index{std::vector<AxisIndex>(x.rank())};
  for (size_t axis = 0; axis < x.rank(); ++axis)
    index.sources.emplace_back(axis);
  std::optional<Ints> axes = op.constants(kSlicedAxes);
  if (!axes)
    return makeError(
        "has 'axes' that only run time knows, expected a constant");
  std::vector<Dim> begins = entriesOf(op, kBegin, entries);
  std::vector<Dim> ends = entriesOf(op, kEnd, entries);
  std::vector<Dim> steps = entriesOf(op, stridesInput(op), entries);
  for (size_t entry = 0; entry < entries; ++entry) {
    OPFORGE_ASSIGN(size_t axis, normalizeAxis((*axes)[entry], x.rank()));
    if (index.axes[axis].begin)
      return makeError("axis {} is repeated in {}, expected each axis once",
                       axis, *axes);
    // Going backwards, a start before the axis is clamped onto it, where NumPy
    // would take nothing.
    Dim begin = begins[entry];
    if (!(steps[entry] > 0 || begin >= -1).isProven())
      begin = max(begin, -x[axis]);
    index.axes[axis] = {begin, withoutSentinel(ends[entry], x[axis]),
                        steps[entry]};
  }
  return index;
}

} // namespace

Progression AxisIndex::spanOn(Dim size, bool isForward) const {
  int64_t shift = isForward ? 0 : 1;
  Dim low = rangeEnd(isForward ? begin : end, shift, size, /*isLow=*/true);
  Dim high = rangeEnd(isForward ? end : begin, shift, size, /*isLow=*/false);
  return {isForward ? low : high - 1, max(high - low, 0), isForward ? 1 : -1};
}

Progression AxisIndex::on(Dim size) const {
  if (shrinks) {
    Dim position = begin.value_or(0);
    return {select(position < 0, position + size, position), 1};
  }
  Dim stride = step.isConstant()
                   ? std::clamp(step.value(), -kLongestAxis, kLongestAxis)
                   : step;
  Condition isForward = stride > 0;
  Progression span = spanOn(size, !isForward.isRefuted());
  if (!isForward.isProven() && !isForward.isRefuted()) {
    Progression backward = spanOn(size, /*isForward=*/false);
    span = {select(isForward, span.start, backward.start),
            select(isForward, span.count, backward.count)};
  }
  return {span.start, ceilDiv(span.count, max(stride, -stride)), stride};
}

Shape SliceIndex::resultShape(const Shape &box) const {
  Shape shape;
  for (std::optional<size_t> axis : sources)
    shape.append(axis ? box[*axis] : 1);
  return shape;
}

Result<SliceIndex> readSliceIndex(const OpContext &op, size_t entries) {
  if (listsAxes(op))
    return readListedAxes(op, entries);
  size_t rank = op.shape(kX).rank();
  uint64_t ellipsis = readMask(op, "ellipsis_mask", entries);
  uint64_t newAxes = readMask(op, "new_axis_mask", entries) & ~ellipsis;
  size_t indexed = entries - std::popcount(ellipsis | newAxes);
  if (indexed > rank)
    return makeError(
        "the entries index {} axes, expected at most {} (the rank of 'x')",
        indexed, rank);

  std::vector<Dim> begins = entriesOf(op, kBegin, entries);
  std::vector<Dim> ends = entriesOf(op, kEnd, entries);
  std::vector<Dim> steps = entriesOf(op, stridesInput(op), entries);
  SliceIndex index;
  auto add = [&](const AxisIndex &axis) {
    if (!axis.shrinks)
      index.sources.emplace_back(index.axes.size());
    index.axes.push_back(axis);
  };
  for (size_t entry = 0; entry < entries; ++entry) {
    auto isIn = [&](uint64_t mask) { return (mask >> entry & 1) != 0; };
    auto unlessMasked = [&](std::string_view mask, Dim bound) {
      return isIn(op.getInt(mask)) ? std::nullopt : std::optional(bound);
    };
    if (isIn(ellipsis))
      for (size_t skipped = indexed; skipped < rank; ++skipped)
        add({});
    else if (isIn(newAxes))
      index.sources.emplace_back();
    else if (isIn(op.getInt("shrink_axis_mask")))
      add({.begin = begins[entry], .step = steps[entry], .shrinks = true});
    else
      add({unlessMasked("begin_mask", begins[entry]),
           unlessMasked("end_mask", ends[entry]), steps[entry]});
  }
  while (index.axes.size() < rank)
    add({});
  return index;
}

void registerSliceShapes(Registry &registry) {
  registry.define("Slice")
      .summary("A box of a tensor, by offsets and sizes")
      .input("x", DTypeSet::all())
      .valueInput("offsets")
      .valueInput("size")
      .output("y")
      .inferShape(inferSlice);
  registry.define("StridedSliceV3")
      .summary("A range on each listed axis")
      .input("x", DTypeSet::all())
      .valueInput("begin")
      .valueInput("end")
      .valueInput("axes")
      .valueInput("strides")
      .output("y")
      .inferShape(inferSameType<stridedSliceShape>);
  OpDef &strided = registry.define("StridedSlice")
                       .summary("NumPy's basic indexing")
                       .input("x", DTypeSet::all())
                       .valueInput("begin")
                       .valueInput("end")
                       .valueInput("strides")
                       .output("y")
                       .inferShape(inferSameType<stridedSliceShape>);
  for (const char *mask : {"begin_mask", "end_mask", "ellipsis_mask",
                           "new_axis_mask", "shrink_axis_mask"})
    strided.optionalAttr(mask, AttrKind::Int, Scalar(int64_t{0}));
}

} // namespace opforge
