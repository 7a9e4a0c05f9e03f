#include "opforge/infershape/ops/math/Reduce.h"

#include "opforge/infershape/common/BlockedRules.h"
#include "opforge/infershape/ops/Families.h"
#include "opforge/infershape/values/Values.h"
#include "opforge/registry/support/Integral.h"

#include <algorithm>
#include <limits>

namespace opforge {
namespace {

constexpr size_t kReducedAxes = 1;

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
  Dim count = ctx.shape(kReducedAxes).numElements();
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
  std::optional<std::vector<Dim>> axes = ctx.values(kReducedAxes);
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

Dim combine(Reduction reduction, DType dtype, Dim a, Dim b) {
  switch (reduction) {
  case Reduction::Sum:
    return dtype == DType::I1 ? max(a, b) : a + b;
  case Reduction::Product:
    return a * b;
  case Reduction::Max:
    return max(a, b);
  case Reduction::Min:
    return min(a, b);
  case Reduction::Mean:
    break;
  }
  return Dim::unknown();
}

/// Follows computations such as the product of a shape.
Status reduceValues(const InferContext &ctx, Reduction reduction,
                    TensorDesc &y) {
  std::optional<std::vector<Dim>> x = ctx.carriedValues(kX);
  if (!x || !ctx.constants(kReducedAxes) || !carriesValues(y))
    return {};
  OPFORGE_ASSIGN(std::vector<size_t> reduced, readReduceAxes(ctx));
  Ints sizes = ctx.shape(kX).toSizes();
  std::vector<std::optional<Dim>> results(y.numStored());
  for (int64_t index = 0; index < std::ssize(*x); ++index) {
    int64_t output = 0;
    int64_t stride = std::ssize(*x);
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      stride /= sizes[axis];
      if (!std::ranges::binary_search(reduced, axis))
        output = output * sizes[axis] + index / stride % sizes[axis];
    }
    std::optional<Dim> &result = results[output];
    result = result ? combine(reduction, y.dtype, *result, (*x)[index])
                    : (*x)[index];
  }
  Dim ofNothing = reduction == Reduction::Product ? 1 : Dim::unknown();
  std::vector<Dim> &values = y.values.emplace();
  for (const std::optional<Dim> &result : results)
    values.push_back(result.value_or(ofNothing));
  return {};
}

Status inferReduce(InferContext &ctx, Reduction reduction) {
  OPFORGE_ASSIGN(Shape shape, reduceShape(ctx));
  TensorDesc y{ctx.dtype(kX), std::move(shape)};
  if (reduction == Reduction::Mean && isIntegral(y.dtype) &&
      ctx.shape(kX).numElements().is(0) &&
      (y.shape.numElements() > 0).isProven())
    return makeError("takes the mean of no {} elements in {}, expected at "
                     "least 1: only floats have a NaN",
                     y.dtype, ctx.shape(kX));
  OPFORGE_TRY(reduceValues(ctx, reduction, y));
  ctx.addOutput(std::move(y));
  return {};
}

/// Requires that what a reduction leaves of the storage is the plain result.
Status requirePlainRest(const FormatContext &ctx, const Shape &x,
                        const std::vector<size_t> &reduced) {
  std::vector<StorageAxis> axes = placementOf(ctx.input(kX)).axes;
  size_t last = 0;
  for (size_t index = 0; index < axes.size(); ++index) {
    const StorageAxis &axis = axes[index];
    if (std::ranges::binary_search(reduced, index) || axis.size.is(1))
      continue;
    if (!axis.originAxis || axis.factor.part == Factor::Part::Diagonal ||
        last > *axis.originAxis ||
        !(mod(x[*axis.originAxis], axis.block) == 0).isProven())
      return makeError("'x' is {}, of which these axes leave {} in blocks; "
                       "expected 'keep_dims' and no blocked axis among them, "
                       "or a plain format",
                       ctx.input(kX), axis.factor.axis());
    last = *axis.originAxis;
  }
  return {};
}

Status formatReduce(FormatContext &ctx, Reduction reduction) {
  OPFORGE_ASSIGN(Layout layout, ctx.commonLayout());
  if (!ctx.constants(kReducedAxes)) {
    ctx.leaveOutputsOpen();
    return {};
  }
  Shape x = withoutSymbols(ctx.shape(kX));
  OPFORGE_ASSIGN(std::vector<size_t> axes, readReduceAxes(ctx));
  // A mean on the storage would count the lanes, whatever they hold.
  OPFORGE_ASSIGN(StorageReduction stored,
                 remapReduceAxes(x, layout, axes, reduction,
                                 reduction == Reduction::Sum
                                     ? PaddingLanes::Zero
                                     : PaddingLanes::Dirty));
  StorageView &view = ctx.viewStorage();
  std::vector<Dim> list;
  bool crossesLanes = false;
  Placement placement = placementOf(ctx.input(kX));
  for (size_t axis : stored.axes) {
    list.emplace_back(static_cast<int64_t>(axis));
    crossesLanes |= placement.axes[axis].factor.part == Factor::Part::Lane;
  }
  view.inputs[kReducedAxes] = FormatContext::listOf(std::move(list));
  view.attributes.set("noop_with_empty_axes", true);

  if (crossesLanes)
    ctx.needZeroLanes();
  if (crossesLanes || !(axes.empty() || ctx.getBool("keep_dims")))
    return requirePlainRest(ctx, x, stored.axes);
  bool keepsZero = reduction == Reduction::Sum || (stored.count > 0).isProven();
  return ctx.blockOutputs(layout, keepsZero ? Lanes::Kept : Lanes::Dirty);
}

/// The least or greatest element.
uint64_t extremeOf(DType dtype, bool isGreatest) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (kindOf(dtype) == DTypeKind::Float)
    return *encodeScalar(isGreatest ? kInfinity : -kInfinity, dtype);
  if (dtype == DType::UI64 && isGreatest)
    return std::numeric_limits<uint64_t>::max();
  Interval range = rangeOf(dtype);
  return *encodeScalar(isGreatest ? range.max : range.min, dtype);
}

} // namespace

Result<std::vector<size_t>> readReduceAxes(const OpContext &op) {
  Ints axes;
  for (Dim axis : op.values(kReducedAxes).value_or(std::vector<Dim>()))
    axes.push_back(axis.value());
  return normalizeReduceAxes(axes, op.shape(kX).rank(),
                             op.getBool("noop_with_empty_axes"));
}

uint64_t identityOf(Reduction reduction, DType dtype) {
  if (reduction == Reduction::Max || reduction == Reduction::Min)
    return extremeOf(dtype, reduction == Reduction::Min);
  return reduction == Reduction::Product ? *encodeScalar(int64_t{1}, dtype) : 0;
}

void registerReduceShapes(Registry &registry) {
  auto define = [&](const char *name, Reduction reduction, DTypeSet dtypes,
                    const char *summary) {
    registry.define(name)
        .summary(summary)
        .input("x", dtypes)
        .inAnyFormat()
        .valueInput("axes")
        .output("y")
        .optionalAttr("keep_dims", AttrKind::Bool, false)
        .optionalAttr("noop_with_empty_axes", AttrKind::Bool, true)
        .inferShape([reduction](InferContext &ctx) {
          return inferReduce(ctx, reduction);
        })
        .formats([reduction](FormatContext &ctx) {
          return formatReduce(ctx, reduction);
        });
  };
  constexpr DTypeSet kNumbers = DTypeSet::arithmetic();
  constexpr DTypeSet kOrdered = kNumbers - DTypeSet{DType::ComplexF32};
  define("ReduceSum", Reduction::Sum, kNumbers, "Sums over the given axes");
  define("ReduceMean", Reduction::Mean, kNumbers,
         "Averages over the given axes");
  define("ReduceProd", Reduction::Product, kNumbers,
         "Multiplies over the given axes");
  define("ReduceMax", Reduction::Max, kOrdered,
         "The greatest element over the given axes");
  define("ReduceMin", Reduction::Min, kOrdered,
         "The least element over the given axes");
}

} // namespace opforge
