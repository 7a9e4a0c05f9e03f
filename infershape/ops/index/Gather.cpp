#include "opforge/infershape/ops/index/Gather.h"

#include "opforge/infershape/common/Picks.h"
#include "opforge/infershape/ops/Families.h"
#include "opforge/infershape/values/Values.h"
#include "opforge/registry/Axes.h"

namespace opforge {
namespace {

constexpr size_t kAxis = 2;

/// `x`, with the batch sizes that either operand knows.
Result<Shape> matchBatches(const InferContext &ctx, size_t batchDims) {
  Shape x = ctx.shape(kX);
  const Shape &indices = ctx.shape(kIndices);
  if (x.rank() <= batchDims)
    return makeError("'x' has rank {}, expected at least {}", x.rank(),
                     batchDims + 1);
  for (size_t axis = 0; axis < batchDims; ++axis) {
    OPFORGE_TRY(ctx.require(
        {{kX, axis}, {kIndices, axis}}, x[axis] == indices[axis],
        "batch axis {} has size {} in 'x' and {} in 'indices', expected them "
        "equal",
        axis, x[axis], indices[axis]));
    if (x[axis].isUnknown() || indices[axis].isConstant())
      x[axis] = indices[axis];
  }
  return x;
}

Result<Shape> gatherShape(const InferContext &ctx) {
  OPFORGE_TRY(ctx.requireScalar(kAxis));
  const Shape &indices = ctx.shape(kIndices);
  if (!indices.hasRank())
    return indices;
  OPFORGE_ASSIGN(size_t batchDims, readBatchDims(ctx));
  if (!ctx.shape(kX).hasRank())
    return Shape::unranked();
  OPFORGE_ASSIGN(Shape x, matchBatches(ctx, batchDims));

  std::optional<Ints> given = ctx.constants(kAxis);
  if (!given) {
    Shape result = gatheredShape(x, indices, batchDims, batchDims);
    for (size_t axis = batchDims + 1; axis < x.rank(); ++axis)
      result = join(result, gatheredShape(x, indices, batchDims, axis));
    return result;
  }
  OPFORGE_ASSIGN(size_t axis, normalizeAxis(given->front(), x.rank()));
  if (axis < batchDims)
    return makeError("axis {} is a batch axis, expected at least {} "
                     "('batch_dims')",
                     axis, batchDims);
  Shape result = gatheredShape(x, indices, batchDims, axis);
  if (x[axis].is(0) && (result.numElements() > 0).isProven())
    return makeError("axis {} of 'x' has size 0, expected an element for the "
                     "indices to select",
                     axis);
  return result;
}

/// An index out of range gives an unknown value, and the kernel reports it.
Status gatherValues(const InferContext &ctx, TensorDesc &y) {
  std::optional<std::vector<Dim>> x = ctx.carriedValues(kX);
  std::optional<std::vector<Dim>> indices = ctx.carriedValues(kIndices);
  if (!x || !indices || !ctx.constants(kAxis) || !carriesValues(y))
    return {};
  OPFORGE_ASSIGN(GatherSizes sizes, readGatherSizes(ctx));
  int64_t least = ctx.getBool("negative_index_support") ? -sizes.size : 0;
  std::vector<Dim> values(y.numStored(), Dim::unknown());
  for (int64_t at = 0; at < std::ssize(values); ++at) {
    int64_t row = at / sizes.inner / sizes.count;
    Dim index = (*indices)[row / sizes.outer * sizes.count +
                           at / sizes.inner % sizes.count];
    if (index.isConstant() && index.value() >= least &&
        index.value() < sizes.size)
      values[at] = (*x)[(row * sizes.size + mod(index, sizes.size).value()) *
                            sizes.inner +
                        at % sizes.inner];
  }
  y.values = std::move(values);
  return {};
}

Status inferGather(InferContext &ctx) {
  OPFORGE_ASSIGN(Shape shape, gatherShape(ctx));
  TensorDesc y{ctx.dtype(kX), std::move(shape)};
  OPFORGE_TRY(gatherValues(ctx, y));
  ctx.addOutput(std::move(y));
  return {};
}

/// Adds the output of `shape`, with values where the inputs have them.
void addPicked(InferContext &ctx, Shape shape,
               const std::function<Picks()> &readPicks) {
  TensorDesc y{ctx.dtype(kX), std::move(shape)};
  std::optional<std::vector<Dim>> x = ctx.carriedValues(kX);
  std::optional<std::vector<Dim>> indices = ctx.carriedValues(kIndices);
  if (x && indices && carriesValues(y)) {
    Picks picks = readPicks();
    std::vector<Dim> &values = y.values.emplace(y.numStored(), Dim::unknown());
    int64_t length = picks.rowLength;
    for (int64_t at = 0; at < std::ssize(values); ++at)
      if (std::optional<int64_t> row = picks.rowOf(at / length, *indices))
        values[at] = (*x)[*row * length + at % length];
  }
  ctx.addOutput(std::move(y));
}

Status inferGatherElements(InferContext &ctx) {
  int64_t axis = ctx.getInt("dim");
  OPFORGE_ASSIGN(Shape y, inferPickedElements(ctx, axis));
  addPicked(ctx, std::move(y), [&] { return Picks::ofElements(ctx, axis); });
  return {};
}

Status inferGatherNd(InferContext &ctx) {
  int64_t batchDims = ctx.getInt("batch_dims");
  OPFORGE_ASSIGN(Shape y, inferPickedSlices(ctx, batchDims));
  addPicked(ctx, std::move(y), [&] { return Picks::ofSlices(ctx, batchDims); });
  return {};
}

} // namespace

Result<size_t> readBatchDims(const OpContext &op) {
  int64_t count = op.getInt("batch_dims");
  auto rank = static_cast<int64_t>(op.shape(kIndices).rank());
  if (count < -rank || count > rank)
    return makeError(
        "'batch_dims' is {}, expected {} to {} (the rank of 'indices')", count,
        -rank, rank);
  return count < 0 ? count + rank : count;
}

Shape gatheredShape(const Shape &x, const Shape &indices, size_t batchDims,
                    size_t axis) {
  std::span dims(x.dims());
  Shape result;
  for (std::span<const Dim> part :
       {dims.first(axis), std::span(indices.dims()).subspan(batchDims),
        dims.subspan(axis + 1)})
    for (Dim size : part)
      result.append(size);
  return result;
}

Result<GatherSizes> readGatherSizes(const OpContext &op) {
  const Ints xSizes = op.shape(kX).toSizes();
  const Ints indexSizes = op.shape(kIndices).toSizes();
  OPFORGE_ASSIGN(size_t batchDims, readBatchDims(op));
  OPFORGE_ASSIGN(
      size_t axis,
      normalizeAxis(op.constants(kAxis).value_or(Ints()).at(0), xSizes.size()));
  std::span x(xSizes);
  return GatherSizes{.batches = product(x.first(batchDims)),
                     .outer = product(x.first(axis).subspan(batchDims)),
                     .size = x[axis],
                     .count = product(std::span(indexSizes).subspan(batchDims)),
                     .inner = product(x.subspan(axis + 1)),
                     .axis = axis};
}

void registerGatherShapes(Registry &registry) {
  registry.define("GatherV2")
      .summary("Selects positions along an axis")
      .input("x", DTypeSet::all())
      .input("indices", DTypeSet::indices())
      .valueInput("axis")
      .output("y")
      .optionalAttr("batch_dims", AttrKind::Int, Scalar(int64_t{0}))
      .optionalAttr("is_preprocessed", AttrKind::Bool, false)
      .optionalAttr("negative_index_support", AttrKind::Bool, false)
      .inferShape(inferGather);
  registry.define("GatherElements")
      .summary("Selects one element along an axis for each index")
      .input("x", DTypeSet::all() - DTypeSet::fourBit())
      .input("index", DTypeSet::indices())
      .output("y")
      .optionalAttr("dim", AttrKind::Int, Scalar(int64_t{0}))
      .inferShape(inferGatherElements);
  registry.define("GatherNd")
      .summary("Selects slices by their leading coordinates")
      .input("x", DTypeSet::all() - DTypeSet::fourBit())
      .input("indices", DTypeSet::indices())
      .output("y")
      .optionalAttr("batch_dims", AttrKind::Int, Scalar(int64_t{0}))
      .inferShape(inferGatherNd);
}

} // namespace opforge
