// Transpose as linalg.transpose. A permutation that arrives at run time, and
// Roll, are gathers.

#include "opforge/infershape/ops/move/Transpose.h"

#include "opforge/infershape/common/MoveOperands.h"
#include "opforge/ops/linalg/Converters.h"
#include "opforge/ops/linalg/Lists.h"
#include "opforge/ops/linalg/Moves.h"

namespace opforge::npu::upstream {
namespace {

Tensor transposeAtRunTime(LoweringContext &ctx, const Tensor &x) {
  int64_t rank = std::ssize(x.shape.dims());
  std::vector<Dim> perm = entriesOf(ctx, 1, rank);
  requireDistinctAxes(ctx, "perm", perm, rank);
  Shape shape = x.shape;
  for (int64_t to = 0; to < rank; ++to)
    for (int64_t from = 0; from < rank; ++from)
      shape[to] =
          ctx.select(namesAxis(perm[to], from, rank), x.shape[from], shape[to]);
  return gather(ctx, x, shape, [&](const Position &at) {
    Position source(rank, 0);
    for (int64_t to = 0; to < rank; ++to)
      for (int64_t from = 0; from < rank; ++from)
        source[from] =
            ctx.select(namesAxis(perm[to], from, rank), at[to], source[from]);
    return source;
  });
}

Status convertTranspose(LoweringContext &ctx) {
  OPFORGE_TRY(requireStaticLists(ctx));
  std::optional<Ints> order = readPermutation(ctx);
  ctx.addResult(order ? transpose(ctx, ctx.operand(0), *order)
                      : transposeAtRunTime(ctx, ctx.operand(0)));
  return {};
}

Status convertRoll(LoweringContext &ctx) {
  const Tensor &x = ctx.operand(0);
  Rotation rotation = readRotation(ctx);
  for (Dim &shift : rotation.shifts)
    shift = ctx.compute(shift);
  Tensor rolled = gather(
      ctx, reshape(ctx, x, rotation.shape), rotation.shape, [&](Position at) {
        for (auto [index, size, shift] :
             llvm::zip_equal(at, rotation.shape.dims(), rotation.shifts))
          index =
              ctx.select(index < shift, index - shift + size, index - shift);
        return at;
      });
  ctx.addResult(reshape(ctx, rolled, x.shape));
  return {};
}

} // namespace

void registerTransposeConverters(Converters &converters) {
  converters["Transpose"] = convertTranspose;
  converters["Roll"] = convertRoll;
}

} // namespace opforge::npu::upstream
