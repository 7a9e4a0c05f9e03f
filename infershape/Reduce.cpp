#include "opforge/infershape/Reduce.h"

#include "opforge/infershape/Families.h"
#include "opforge/registry/Axes.h"

#include <algorithm>

namespace opforge {
namespace {

constexpr size_t kX = 0;
constexpr size_t kAxes = 1;

/// What is certain when it is not known which `count` axes are reduced.
Shape reduceUnknownAxes(const Shape &x, Dim count, bool keepDims) {
  if (x.rank() == 0)
    return x;
  bool reducesAll = count.is(static_cast<int64_t>(x.rank()));
  if (keepDims) {
    Shape result;
    for (Dim dim : x.dims())
      result.append(reducesAll || dim.is(1) ? 1 : Dim::unknown());
    return result;
  }
  // Repeats are refused, so the number of axes fixes the rank.
  return count.isConstant() ? Shape::ofRank(x.rank() - count.value())
                            : Shape::unranked();
}

Result<Shape> reduceShape(const InferContext &ctx) {
  const Shape &x = ctx.shape(kX);
  bool keepDims = ctx.getBool("keep_dims");
  Dim count = ctx.shape(kAxes).numElements();
  auto most = static_cast<int64_t>(x.hasRank() ? std::max<size_t>(x.rank(), 1)
                                               : kMaxRank);
  OPFORGE_TRY(ctx.require(
      count <= most,
      "'axes' has {} entries, expected at most {} (each axis of 'x' once)",
      count, most));
  if (!x.hasRank()) {
    bool reducesAll = count.is(0) && !ctx.getBool("noop_with_empty_axes");
    return reducesAll && !keepDims ? Shape() : x;
  }
  std::optional<std::vector<Dim>> axes = ctx.values(kAxes);
  if (!axes || !std::ranges::all_of(*axes, &Dim::isConstant))
    return reduceUnknownAxes(x, count, keepDims);

  OPFORGE_ASSIGN(std::vector<size_t> reduced, readReduceAxes(ctx));
  Shape result;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    if (!std::ranges::binary_search(reduced, axis))
      result.append(x[axis]);
    else if (keepDims)
      result.append(1);
  }
  return result;
}

Status inferReduce(InferContext &ctx) {
  OPFORGE_ASSIGN(Shape shape, reduceShape(ctx));
  ctx.addOutput(ctx.dtype(kX), std::move(shape));
  return {};
}

} // namespace

Result<std::vector<size_t>> readReduceAxes(const OpContext &op) {
  Ints axes;
  for (Dim axis : op.values(kAxes).value_or(std::vector<Dim>()))
    axes.push_back(axis.value());
  return normalizeReduceAxes(axes, op.shape(kX).rank(),
                             op.getBool("noop_with_empty_axes"));
}

void registerReduceShapes(Registry &registry) {
  registry.define("ReduceSum")
      .summary("Sums over the given axes")
      .input("x", DTypeSet::arithmetic())
      .valueInput("axes")
      .output("y")
      .optionalAttr("keep_dims", AttrKind::Bool, false)
      .optionalAttr("noop_with_empty_axes", AttrKind::Bool, true)
      .inferShape(inferReduce);
}

} // namespace opforge
