#include "opforge/tiling/ops/nn/MatMul.h"

#include "opforge/infershape/ops/move/Broadcast.h"
#include "opforge/infershape/ops/nn/MatMul.h"
#include "opforge/tiling/common/SlidingWindow.h"
#include "opforge/tiling/ops/Families.h"

namespace opforge {

static void appendBatchAxis(MatMulLoops &loops, int64_t left, int64_t right) {
  if (left == 1 && right == 1)
    return;
  if (loops.batch.empty() || (loops.left.batch.back() == 1) != (left == 1) ||
      (loops.right.batch.back() == 1) != (right == 1))
    for (Ints *sizes : {&loops.batch, &loops.left.batch, &loops.right.batch})
      sizes->push_back(1);
  loops.batch.back() *= left == 1 ? right : left;
  loops.left.batch.back() *= left;
  loops.right.batch.back() *= right;
}

static Result<Plan> tileMatMul(const TilingContext &ctx) {
  Matrices left = readMatrices(ctx, 0);
  Matrices right = readMatrices(ctx, 1);
  bool isInteger = kQuantizedTypes.contains(ctx.dtype(0));
  MatMulLoops loops{.dtype = ctx.dtype(0),
                    .rows = left.kept.value_or(1).value(),
                    .columns = right.kept.value_or(1).value(),
                    .left = {{}, left.isTransposed},
                    .right = {{}, right.isTransposed},
                    .hasBias = !isInteger && ctx.hasInput(kBiasInput),
                    .operands = ProductOperands::of(ctx)};
  loops.depth = loops.operands.includeLanes(left.depthAxis, right.depthAxis);
  for (MatMulLoops::Operand *operand : {&loops.left, &loops.right})
    if (isInteger && ctx.hasInput(kFirstZeroPoint + loops.zeroPoints))
      operand->zeroPointSize =
          ctx.input(kFirstZeroPoint + loops.zeroPoints++).numStored();
  size_t rank = std::max(left.batch.size(), right.batch.size());
  std::vector<Dim> leftBatch = withLeadingOnes(left.batch, rank);
  std::vector<Dim> rightBatch = withLeadingOnes(right.batch, rank);
  for (size_t axis = 0; axis < rank; ++axis)
    appendBatchAxis(loops, leftBatch[axis].value(), rightBatch[axis].value());

  // Matrices that all meet the same one are rows of a single product.
  if (!loops.batch.empty() && loops.right.batch.back() == 1 &&
      !left.isTransposed) {
    loops.rows *= loops.batch.back();
    for (Ints *sizes : {&loops.batch, &loops.left.batch, &loops.right.batch})
      sizes->pop_back();
  }
  WindowAxis columns{.positions = loops.columns, .windows = loops.columns};
  return tileProducts(
      ctx, loops, {product(loops.batch), loops.rows, loops.depth, {columns}});
}

int64_t MatMulLoops::findMatrix(const Operand &operand, int64_t index) const {
  int64_t matrix = 0;
  int64_t stride = 1;
  for (size_t axis = batch.size(); axis-- > 0;) {
    matrix += index % batch[axis] % operand.batch[axis] * stride;
    stride *= operand.batch[axis];
    index /= batch[axis];
  }
  return matrix;
}

std::vector<std::string> MatMulLoops::describeAxes(size_t /*grid*/) const {
  return {fmt::format("keep {}", product(batch)),
          fmt::format("{} rows of {}", rows, depth),
          fmt::format("{} columns of {}", columns, depth)};
}

void registerMatMulTiling(Registry &registry) {
  for (const char *name :
       {"MatMul", "BatchMatMul", "MatMulInteger", "WideMatMul"})
    registry.define(name).tiling(tileMatMul);
}

} // namespace opforge
