#include "opforge/infershape/common/Picks.h"

#include "opforge/infershape/common/Matching.h"
#include "opforge/registry/Axes.h"

#include <ranges>

namespace opforge {

constexpr size_t kIndexed = 0;

Picks Picks::ofElements(const OpContext &op, int64_t axis) {
  const Ints x = op.shape(kIndexed).toSizes();
  const Ints indices = op.shape(kIndices).toSizes();
  Picks picks{.firstAxis = *normalizeAxis(axis, x.size()),
              .count = product(indices)};
  picks.loops.push_back({1, 0});
  for (size_t at = 0; at < x.size(); ++at) {
    int64_t stride = product(std::span(x).subspan(at + 1));
    if (at == picks.firstAxis) {
      picks.indexed.push_back({x[at], stride});
      stride = 0;
    }
    Axis &last = picks.loops.back();
    if (last.size == 1 || last.stride == indices[at] * stride)
      last = {last.size * indices[at], stride};
    else if (indices[at] != 1)
      picks.loops.push_back({indices[at], stride});
  }
  return picks;
}

Picks Picks::ofSlices(const OpContext &op, size_t batchDims) {
  const Ints x = op.shape(kIndexed).toSizes();
  Ints indices = op.shape(kIndices).toSizes();
  std::span sizes = std::span(x).subspan(batchDims, indices.back());
  indices.pop_back();
  Picks picks{
      .loops = {{product(std::span(x).first(batchDims)), product(sizes)},
                {product(std::span(indices).subspan(batchDims)), 0}},
      .firstAxis = batchDims,
      .count = product(indices),
      .rowLength = product(std::span(x).subspan(batchDims + sizes.size()))};
  for (size_t at = 0; at < sizes.size(); ++at)
    picks.indexed.push_back({sizes[at], product(sizes.subspan(at + 1))});
  return picks;
}

int64_t Picks::baseOf(int64_t pick) const {
  int64_t row = 0;
  for (auto [size, stride] : std::views::reverse(loops)) {
    row += pick % size * stride;
    pick /= size;
  }
  return row;
}

std::optional<int64_t> Picks::rowOf(int64_t pick,
                                    std::span<const Dim> indices) const {
  int64_t row = baseOf(pick);
  size_t next = pick * indexed.size();
  for (auto [size, stride] : indexed) {
    Dim index = indices[next++];
    if (!index.isConstant() || index.value() < -size || index.value() >= size)
      return std::nullopt;
    row += mod(index, size).value() * stride;
  }
  return row;
}

static Status checkCanPick(const InferContext &ctx, size_t axis,
                           const Shape &picked) {
  const Shape &x = ctx.shape(kIndexed);
  if (x.hasRank() && x[axis].is(0) && (picked.numElements() > 0).isProven())
    return makeError("axis {} of '{}' has size 0, expected an element for the "
                     "indices to select",
                     axis, ctx.inputName(kIndexed));
  return {};
}

Result<Shape> inferPickedElements(const InferContext &ctx, int64_t axis) {
  const Shape &x = ctx.shape(kIndexed);
  const Shape &ranked = x.hasRank() ? x : ctx.shape(kIndices);
  if (!ranked.hasRank())
    return ranked;
  OPFORGE_ASSIGN(size_t along, normalizeAxis(axis, ranked.rank()));
  OPFORGE_ASSIGN(Shape indices, shapeOfRank(ctx, kIndices, ranked.rank()));
  for (size_t at = 0; x.hasRank() && at < x.rank(); ++at)
    OPFORGE_TRY(ctx.require(
        {{kIndexed, at}, {kIndices, at}}, at == along || indices[at] <= x[at],
        "axis {} of '{}' has size {}, expected at most {} (that of '{}')", at,
        ctx.inputName(kIndices), indices[at], x[at], ctx.inputName(kIndexed)));
  OPFORGE_TRY(checkCanPick(ctx, along, indices));
  return indices;
}

Result<Shape> inferPickedSlices(const InferContext &ctx, int64_t batchDims) {
  const Shape &x = ctx.shape(kIndexed);
  const Shape &indices = ctx.shape(kIndices);
  if (batchDims < 0)
    return makeError("'batch_dims' is {}, expected at least 0", batchDims);
  auto batches = static_cast<size_t>(batchDims);
  if (indices.hasRank() && indices.rank() <= batches)
    return makeError("'indices' has rank {}, expected at least {}",
                     indices.rank(), batches + 1);
  if (x.hasRank() && x.rank() < batches)
    return makeError("'x' has rank {}, expected at least {}", x.rank(),
                     batches);
  if (!x.hasRank() || !indices.hasRank())
    return Shape::unranked();

  Dim depth = indices.dims().back();
  auto most = static_cast<int64_t>(x.rank() - batches);
  OPFORGE_TRY(ctx.require(depth <= most,
                          "the last axis of 'indices' has size {}, expected at "
                          "most {} (the axes of 'x' to index)",
                          depth, most));
  Shape picked(std::vector(indices.dims().begin(), indices.dims().end() - 1));
  for (size_t axis = 0; axis < batches; ++axis) {
    OPFORGE_ASSIGN(picked[axis],
                   matchDims(ctx, {kIndexed, axis}, {kIndices, axis}));
  }
  if (!depth.isConstant())
    return Shape::unranked();
  for (size_t axis = batches + depth.value(); axis < x.rank(); ++axis)
    picked.append(x[axis]);
  for (int64_t entry = 0; entry < depth.value(); ++entry)
    OPFORGE_TRY(checkCanPick(ctx, batches + entry, picked));
  return picked;
}

} // namespace opforge
