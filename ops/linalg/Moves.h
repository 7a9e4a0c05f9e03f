// Upstream ops that make and move elements, with dims for their sizes. All of
// them keep every bit. Prefer the structured ones to `gather`: other back ends
// tile and fuse those.

#ifndef OPFORGE_OPS_LINALG_MOVES_H
#define OPFORGE_OPS_LINALG_MOVES_H

#include "opforge/ops/linalg/Context.h"

namespace opforge::npu::upstream {

/// One coordinate for each axis.
using Position = std::vector<Dim>;

/// A scalar, as `encodeScalar` spells it.
mlir::Value constant(LoweringContext &ctx, DType dtype, uint64_t bits = 0);
mlir::Value extract(LoweringContext &ctx, const Tensor &x, const Position &at);
/// The element of a tensor that has just one.
mlir::Value extractScalar(LoweringContext &ctx, const Tensor &x);

Tensor empty(LoweringContext &ctx, DType dtype, const Shape &shape);
Tensor fill(LoweringContext &ctx, DType dtype, const Shape &shape,
            mlir::Value scalar);

/// No amount may be negative: MLIR folds a pad of (-1, 1) to its input.
Tensor pad(LoweringContext &ctx, const Tensor &x, const Position &low,
           const Position &high, mlir::Value scalar);
Tensor slice(LoweringContext &ctx, const Tensor &x, const Position &start,
             const Shape &shape);
/// `whole`, with `part` written over it.
Tensor insert(LoweringContext &ctx, const Tensor &part, const Tensor &whole,
              const Position &start);
Tensor reshape(LoweringContext &ctx, const Tensor &x, const Shape &shape);
/// Axis i of the result is axis `order[i]` of `x`.
Tensor transpose(LoweringContext &ctx, const Tensor &x,
                 llvm::ArrayRef<int64_t> order);

/// Emits each element with `element`, from those of the inputs, which are
/// broadcast to `shape` as in NumPy.
Tensor map(LoweringContext &ctx, llvm::ArrayRef<Tensor> inputs, DType dtype,
           const Shape &shape,
           llvm::function_ref<mlir::Value(mlir::ValueRange)> element);
/// Emits each element with `element`, from its position.
Tensor generate(LoweringContext &ctx, DType dtype, const Shape &shape,
                llvm::function_ref<mlir::Value(const Position &)> element);
/// Reads each element from the position in `x` that `source` gives for it.
Tensor gather(LoweringContext &ctx, const Tensor &x, const Shape &shape,
              llvm::function_ref<Position(Position)> source);
/// The element at `at` where the condition holds, and `otherwise` elsewhere.
/// It always loads, so `x` must not be empty.
mlir::Value extractIf(LoweringContext &ctx, const Condition &condition,
                      const Tensor &x, Position at, mlir::Value otherwise);

} // namespace opforge::npu::upstream

#endif // OPFORGE_OPS_LINALG_MOVES_H
