#include "opforge/infershape/ops/move/Transpose.h"

#include "opforge/infershape/common/MoveOperands.h"
#include "opforge/infershape/ops/Families.h"
#include "opforge/registry/Axes.h"

#include <bitset>

namespace opforge {
namespace {

constexpr size_t kPerm = 1;

Result<Shape> permute(const InferContext &ctx, const Shape &x) {
  std::vector<Dim> perm = entriesOf(ctx, kPerm, x.rank());
  std::bitset<kMaxRank> taken;
  Shape result;
  for (Dim entry : perm) {
    OPFORGE_ASSIGN(std::optional<size_t> axis,
                   checkAxis(ctx, "perm", entry, x.rank()));
    if (axis) {
      OPFORGE_TRY(ctx.require(
          !taken.test(*axis),
          "'perm' is {}, which has axis {} twice; expected each axis once",
          Shape(perm), *axis));
      taken.set(*axis);
    }
    result.append(axis ? x[*axis] : Dim::unknown());
  }
  return result;
}

Status inferTranspose(InferContext &ctx) {
  OPFORGE_ASSIGN(Shape shape, rankedByLists(ctx, {kPerm}));
  if (shape.hasRank()) {
    OPFORGE_ASSIGN(shape, permute(ctx, shape));
  }
  ctx.addOutput(ctx.dtype(kX), std::move(shape));
  return {};
}

Status inferRoll(InferContext &ctx) {
  const Shape &x = ctx.shape(kX);
  const Ints &dims = ctx.getInts("dims");
  size_t count = ctx.getInts("shifts").size();
  size_t expected = std::max<size_t>(dims.size(), 1);
  OPFORGE_TRY(ctx.require(
      count == expected, "'shifts' has {} entries, expected {} ({})", count,
      expected,
      dims.empty() ? "there are no 'dims'" : "one for each of 'dims'"));
  if (x.hasRank())
    for (int64_t axis : dims)
      OPFORGE_TRY(checkAxis(ctx, "dims", axis, x.rank()));
  ctx.addOutput(ctx.dtype(kX), x);
  return {};
}

} // namespace

std::optional<Ints> readPermutation(const OpContext &op) {
  std::optional<Ints> perm = op.constants(kPerm);
  if (perm)
    for (int64_t &axis : *perm)
      axis += axis < 0 ? std::ssize(*perm) : 0;
  return perm;
}

Rotation readRotation(const OpContext &op) {
  const Ints &dims = op.getInts("dims");
  const Ints &shifts = op.getInts("shifts");
  Shape shape = dims.empty() ? Shape{op.shape(kX).numElements()} : op.shape(kX);
  std::vector<Dim> totals(shape.rank(), 0);
  for (size_t index = 0; index < shifts.size(); ++index) {
    size_t axis = dims.empty() ? 0 : *normalizeAxis(dims[index], shape.rank());
    Dim period = max(shape[axis], 1);
    Dim shift = mod(shifts[index], period);
    totals[axis] =
        totals[axis].is(0) ? shift : mod(totals[axis] + shift, period);
  }
  return {std::move(shape), std::move(totals)};
}

void registerTransposeShapes(Registry &registry) {
  registry.define("Transpose")
      .summary("Reorders the axes")
      .input("x", DTypeSet::all())
      .valueInput("perm")
      .output("y")
      .inferShape(inferTranspose);
  registry.define("Roll")
      .summary("Rotates elements along axes")
      .input("x", DTypeSet::all())
      .output("y")
      .requiredAttr("shifts", AttrKind::Ints)
      .optionalAttr("dims", AttrKind::Ints, Ints{})
      .inferShape(inferRoll);
}

} // namespace opforge
