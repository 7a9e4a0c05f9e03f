// Block shuffles as a linalg.transpose between reshapes, after a pad or before
// a slice.

#include "opforge/infershape/ops/move/Space.h"

#include "opforge/ops/linalg/Converters.h"
#include "opforge/ops/linalg/Lists.h"
#include "opforge/ops/linalg/Moves.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>

using namespace mlir;

namespace opforge::npu::upstream {
namespace {

Tensor apply(LoweringContext &ctx, const Tensor &x, const Shuffle &shuffle,
             const Shape &result) {
  return reshape(ctx,
                 transpose(ctx, reshape(ctx, x, shuffle.split), shuffle.order),
                 result);
}

template <auto read>
Status convertShuffle(LoweringContext &ctx) {
  ctx.addResult(apply(ctx, ctx.operand(0), read(ctx), ctx.output(0).shape));
  return {};
}

/// From the padded tensor with space, of `entries` in its batch, to `batch`.
Shuffle toBatch(Dim entries, const Shape &batch,
                ArrayRef<BlockedAxis> blocked) {
  Shuffle shuffle{{entries}};
  Ints kept{0};
  for (size_t axis = 1; axis < batch.rank(); ++axis) {
    kept.push_back(std::ssize(shuffle.split.dims()));
    shuffle.split.append(batch[axis]);
    if (axis <= blocked.size()) {
      shuffle.order.push_back(kept.back() + 1);
      shuffle.split.append(blocked[axis - 1].block);
    }
  }
  llvm::append_range(shuffle.order, kept);
  return shuffle;
}

std::vector<BlockedAxis> readCheckedAxes(LoweringContext &ctx) {
  std::vector<BlockedAxis> axes =
      readBlockedAxes(ctx, ctx.input(1).numStored());
  Position blocks;
  for (const auto &[block, sides] : axes) {
    ctx.getChecks().requireModest({sides.low, sides.high});
    blocks.push_back(block);
  }
  ctx.getChecks().requireCountable(blocks);
  ctx.getChecks().requireCountable(ctx.output(0).shape.dims());
  return axes;
}

Status convertSpaceToBatch(LoweringContext &ctx) {
  OPFORGE_TRY(requireStaticLists(ctx));
  const Tensor &x = ctx.operand(0);
  std::vector<BlockedAxis> blocked = readCheckedAxes(ctx);
  Position low(x.shape.rank(), 0);
  Position high = low;
  for (auto [index, axis] : llvm::enumerate(blocked)) {
    low[index + 1] = axis.sides.low;
    high[index + 1] = axis.sides.high;
  }
  const Shape &batch = ctx.output(0).shape;
  ctx.addResult(apply(ctx, pad(ctx, x, low, high, constant(ctx, x.dtype)),
                      toBatch(x.shape[0], batch, blocked), batch));
  return {};
}

Status convertBatchToSpace(LoweringContext &ctx) {
  OPFORGE_TRY(requireStaticLists(ctx));
  const Tensor &x = ctx.operand(0);
  std::vector<BlockedAxis> blocked = readCheckedAxes(ctx);
  const Shape &space = ctx.output(0).shape;
  Shape padded = space;
  Position start(space.rank(), 0);
  for (auto [index, axis] : llvm::enumerate(blocked)) {
    padded[index + 1] = x.shape[index + 1] * axis.block;
    start[index + 1] = axis.sides.low;
  }
  Shuffle forward = toBatch(space[0], x.shape, blocked);
  Shuffle inverse;
  for (int64_t axis : forward.order)
    inverse.split.append(forward.split[axis]);
  llvm::append_range(inverse.order, invertPermutationVector(forward.order));
  ctx.addResult(slice(ctx, apply(ctx, x, inverse, padded), start, space));
  return {};
}

} // namespace

void registerSpaceConverters(Converters &converters) {
  converters["DepthToSpace"] = convertShuffle<readDepthToSpace>;
  converters["SpaceToDepth"] = convertShuffle<readSpaceToDepth>;
  converters["SpaceToBatchND"] = convertSpaceToBatch;
  converters["BatchToSpaceND"] = convertBatchToSpace;
}

} // namespace opforge::npu::upstream
