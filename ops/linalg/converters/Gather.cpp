// Each gather as a linalg.generic that extracts each element.

#include "opforge/infershape/ops/index/Gather.h"

#include "opforge/ops/linalg/Converters.h"
#include "opforge/ops/linalg/Lists.h"
#include "opforge/ops/linalg/Moves.h"
#include "opforge/registry/Axes.h"

namespace opforge::npu::upstream {
namespace {

/// What `along` gives for the axis that `given` names, among those from `first`
/// to `rank`. A constant axis leaves no choice to make at run time.
Position chooseByAxis(LoweringContext &ctx, Dim given, int64_t first,
                      int64_t rank,
                      llvm::function_ref<Position(int64_t)> along) {
  std::optional<Position> chosen;
  for (int64_t axis = first; axis < rank; ++axis) {
    Condition isAxis = namesAxis(given, axis, rank);
    if (isAxis.isRefuted())
      continue;
    Position candidate = along(axis);
    if (chosen)
      for (auto [dim, other] : llvm::zip_equal(candidate, *chosen))
        dim = ctx.select(isAxis, dim, other);
    chosen = std::move(candidate);
  }
  return chosen.value_or(Position());
}

/// `index` on an axis of `size`, counted from the front.
Dim checkIndex(LoweringContext &ctx, Dim index, Dim size, bool mayBeNegative) {
  ctx.getChecks().require(
      index >= (mayBeNegative ? -size : 0) && index < size,
      "an index is out of range, expected one inside its axis of 'x'");
  return mayBeNegative ? ctx.select(index < 0, index + size, index) : index;
}

Status convertGather(LoweringContext &ctx) {
  const Tensor &x = ctx.operand(0);
  const Tensor &indices = ctx.operand(1);
  OPFORGE_ASSIGN(size_t batchDims, readBatchDims(ctx));
  std::optional<std::vector<Dim>> values = ctx.values(2);
  Dim given = values && !values->front().isUnknown()
                  ? values->front()
                  : ctx.bind(extractScalar(ctx, ctx.operand(2)));
  auto rank = static_cast<int64_t>(x.shape.rank());
  auto first = static_cast<int64_t>(batchDims);
  ctx.getChecks().require(
      (given >= first && given < rank) || (given >= first - rank && given < 0),
      "'axis' is out of range, expected {} to {}, or {} to -1", first, rank - 1,
      first - rank);
  auto choose = [&](llvm::function_ref<Position(int64_t)> along) {
    return chooseByAxis(ctx, given, first, rank, along);
  };
  Shape shape = choose([&](int64_t axis) {
    return gatheredShape(x.shape, indices.shape, batchDims, axis).dims();
  });
  auto ownRank = static_cast<int64_t>(indices.shape.rank() - batchDims);
  Dim size =
      choose([&](int64_t axis) { return Position{x.shape[axis]}; }).front();

  ctx.addResult(gather(ctx, x, shape, [&](const Position &at) {
    Dim index = ctx.bind(extract(
        ctx, indices, choose([&](int64_t axis) {
          Position place = llvm::ArrayRef(at).take_front(batchDims);
          llvm::append_range(place, llvm::ArrayRef(at).slice(axis, ownRank));
          return place;
        })));
    index = checkIndex(ctx, index, size, ctx.getBool("negative_index_support"));
    return choose([&](int64_t axis) {
      Position source = llvm::ArrayRef(at).take_front(axis);
      source.push_back(index);
      llvm::append_range(source, llvm::ArrayRef(at).drop_front(axis + ownRank));
      return source;
    });
  }));
  return {};
}

/// The index at `place`, counted from the front of this axis of `x`.
Dim readIndex(LoweringContext &ctx, const Position &place, size_t axis) {
  Dim index = ctx.bind(extract(ctx, ctx.operand(1), place));
  return checkIndex(ctx, index, ctx.operand(0).shape[axis],
                    /*mayBeNegative=*/true);
}

Status convertGatherElements(LoweringContext &ctx) {
  const Tensor &x = ctx.operand(0);
  OPFORGE_ASSIGN(size_t axis, normalizeAxis(ctx.getInt("dim"), x.shape.rank()));
  ctx.addResult(gather(ctx, x, ctx.operand(1).shape, [&](const Position &at) {
    Position source = at;
    source[axis] = readIndex(ctx, at, axis);
    return source;
  }));
  return {};
}

Status convertGatherNd(LoweringContext &ctx) {
  const Shape &indices = ctx.operand(1).shape;
  Dim depth = indices.dims().back();
  if (!depth.isConstant())
    return makeError(
        "the last axis of 'indices' is dynamic, expected a static size");
  int64_t batchDims = ctx.getInt("batch_dims");
  ctx.addResult(
      gather(ctx, ctx.operand(0), ctx.output(0).shape, [&](const Position &at) {
        Position source = llvm::ArrayRef(at).take_front(batchDims);
        for (int64_t entry = 0; entry < depth.value(); ++entry) {
          Position place = llvm::ArrayRef(at).take_front(indices.rank() - 1);
          place.emplace_back(entry);
          source.push_back(readIndex(ctx, place, source.size()));
        }
        llvm::append_range(source,
                           llvm::ArrayRef(at).drop_front(indices.rank() - 1));
        return source;
      }));
  return {};
}

} // namespace

void registerGatherConverters(Converters &converters) {
  converters["GatherElements"] = convertGatherElements;
  converters["GatherNd"] = convertGatherNd;
  converters["GatherV2"] = convertGather;
}

} // namespace opforge::npu::upstream
