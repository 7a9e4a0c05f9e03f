#include "opforge/infershape/ops/move/Broadcast.h"

#include "opforge/infershape/common/BlockedRules.h"
#include "opforge/infershape/common/MoveOperands.h"
#include "opforge/infershape/ops/Families.h"

namespace opforge {
namespace {

constexpr size_t kList = 1;

Status requireNoneBelow(const InferContext &ctx, size_t input, int64_t least) {
  OPFORGE_TRY(requireAtMostMaxRank(ctx, input));
  std::vector<Dim> entries = entriesOf(ctx, input, 0);
  for (size_t index = 0; index < entries.size(); ++index)
    OPFORGE_TRY(ctx.require(
        entries[index] >= least, "{}[{}] is {}, expected at least {}",
        ctx.getDef().inputAt(input).name, index, entries[index], least));
  return {};
}

Status inferFill(InferContext &ctx) {
  constexpr size_t kDims = 0;
  constexpr size_t kValue = 1;
  OPFORGE_TRY(requireNoneBelow(ctx, kDims, 0));
  OPFORGE_TRY(ctx.requireScalar(kValue));
  std::optional<std::vector<Dim>> dims = ctx.values(kDims);
  ctx.addOutput(ctx.dtype(kValue), dims ? Shape(*dims) : Shape::unranked());
  return {};
}

Result<Shape> broadcastShape(const InferContext &ctx) {
  OPFORGE_TRY(requireNoneBelow(ctx, kList, -1));
  std::optional<std::vector<Dim>> target = ctx.values(kList);
  if (!target)
    return Shape::unranked();
  size_t rank = target->size();
  Shape x = ctx.shape(kX).hasRank() ? ctx.shape(kX) : Shape::ofRank(rank);
  OPFORGE_TRY(ctx.require(
      rank >= x.rank(),
      "'shape' has {} entries, expected at least {} (the rank of 'x')", rank,
      x.rank()));
  size_t added = rank - x.rank();
  Shape result = withLeadingOnes(x.dims(), rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    Dim size = result[axis];
    Dim wanted = (*target)[axis];
    if (axis >= added)
      OPFORGE_TRY(ctx.require(
          {{kX, axis - added}}, wanted == -1 || size == 1 || size == wanted,
          "axis {} of 'x' has size {}, expected 1 or {} (shape[{}])",
          axis - added, size, wanted, axis));
    Dim stretched = select(wanted == -1, size, wanted);
    if (!(size != 1).isProven() || isBetterKnown(stretched, size))
      result[axis] = stretched;
  }
  return result;
}

Result<Shape> expandedShape(const InferContext &ctx) {
  OPFORGE_TRY(requireNoneBelow(ctx, kList, 0));
  const Shape &x = ctx.shape(kX);
  std::optional<std::vector<Dim>> target = ctx.values(kList);
  if (!target || !x.hasRank())
    return Shape::unranked();
  std::vector<Dim> result = withLeadingOnes(*target, x.rank());
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    Dim &wanted = result[result.size() - x.rank() + axis];
    OPFORGE_TRY(ctx.require({{kX, axis}},
                            x[axis] == wanted || x[axis] == 1 || wanted == 1,
                            "axis {} of 'x' has size {} and 'shape' has {} "
                            "there, expected them equal or one of them 1",
                            axis, x[axis], wanted));
    wanted = broadcast(x[axis], wanted);
  }
  return result;
}

Status formatBroadcast(FormatContext &ctx) {
  OPFORGE_ASSIGN(Layout layout, ctx.commonLayout());
  OPFORGE_TRY(ctx.blockOutputs(layout, Lanes::Kept));
  StorageView &view = ctx.viewStorage();
  OPFORGE_ASSIGN(view.inputs[kX].shape, broadcastInStorage(ctx, kX));
  view.inputs[kList] =
      FormatContext::listOf(placementOf(ctx.output(0)).unfoldedShape().dims());
  return {};
}

Status inferTile(InferContext &ctx) {
  OPFORGE_TRY(requireNoneBelow(ctx, kList, 0));
  Shape shape = Shape::unranked();
  if (ctx.shape(kX).hasRank() && ctx.values(kList)) {
    Shape split = readRepetition(ctx).to;
    shape = Shape();
    for (size_t axis = 0; axis < split.rank(); axis += 2)
      shape.append(split[axis] * split[axis + 1]);
  }
  ctx.addOutput(ctx.dtype(kX), std::move(shape));
  return {};
}

} // namespace

std::vector<Dim> withLeadingOnes(std::vector<Dim> dims, size_t rank) {
  if (dims.size() < rank)
    dims.insert(dims.begin(), rank - dims.size(), 1);
  return dims;
}

Repetition readRepetition(const OpContext &op) {
  const Shape &x = op.shape(kX);
  std::vector<Dim> multiples =
      withLeadingOnes(entriesOf(op, kList, 0), x.rank());
  std::vector<Dim> sizes = withLeadingOnes(x.dims(), multiples.size());
  Repetition repetition;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    repetition.from.append(1);
    repetition.from.append(sizes[axis]);
    repetition.to.append(multiples[axis]);
    repetition.to.append(sizes[axis]);
  }
  return repetition;
}

void registerBroadcastShapes(Registry &registry) {
  registry.define("Fill")
      .summary("A tensor of the given shape, with one value everywhere")
      .valueInput("dims")
      .input("value", DTypeSet::all())
      .output("y")
      .inferShape(inferFill);
  registry.define("BroadcastTo")
      .summary("Repeats axes of size 1 to reach a shape")
      .input("x", DTypeSet::all())
      .inAnyFormat()
      .valueInput("shape")
      .output("y")
      .inferShape(inferSameType<broadcastShape>)
      .formats(formatBroadcast);
  registry.define("Expand")
      .summary("Broadcasts a tensor and a shape against each other")
      .input("x", DTypeSet::all())
      .inAnyFormat()
      .valueInput("shape")
      .output("y")
      .inferShape(inferSameType<expandedShape>)
      .formats(formatBroadcast);
  registry.define("Tile")
      .summary("Repeats the whole tensor along each axis")
      .input("x", DTypeSet::all())
      .valueInput("multiples")
      .output("y")
      .inferShape(inferTile);
}

} // namespace opforge
