// Upstream ops that compute as our kernels do: f16 and bf16 in f32, with one
// rounding at the end.

#ifndef OPFORGE_OPS_LINALG_ARITHMETIC_H
#define OPFORGE_OPS_LINALG_ARITHMETIC_H

#include "opforge/ops/linalg/Moves.h"
#include "opforge/registry/Axes.h"

namespace opforge::npu::upstream {

/// Emits one element's arithmetic. The operands have been widened, and `dtype`
/// is the first one's.
using ScalarBuilder = mlir::Value (*)(mlir::ImplicitLocOpBuilder &, DType dtype,
                                      mlir::ValueRange operands);

/// Stands in `byKind` for a kind that the operator does not take.
struct NoOp {};

/// The scalar builder that is one upstream op for each kind of element.
template <typename BoolOp, typename SignedOp, typename UnsignedOp,
          typename FloatOp, typename ComplexOp = NoOp>
mlir::Value byKind(mlir::ImplicitLocOpBuilder &builder, DType dtype,
                   mlir::ValueRange operands) {
  auto create = [&]<typename Op>(std::type_identity<Op>) -> mlir::Value {
    if constexpr (std::is_same_v<Op, NoOp>)
      return operands.front();
    else
      return Op::create(builder, operands,
                        llvm::ArrayRef<mlir::NamedAttribute>());
  };
  switch (kindOf(dtype)) {
  case DTypeKind::Bool:
    return create(std::type_identity<BoolOp>());
  case DTypeKind::Signed:
    return create(std::type_identity<SignedOp>());
  case DTypeKind::Unsigned:
    return create(std::type_identity<UnsignedOp>());
  case DTypeKind::Float:
    return create(std::type_identity<FloatOp>());
  case DTypeKind::Complex:
    break;
  }
  return create(std::type_identity<ComplexOp>());
}

mlir::Value add(mlir::ImplicitLocOpBuilder &builder, DType dtype,
                mlir::ValueRange operands);

/// What folds one more term into a total.
ScalarBuilder combinerOf(Reduction reduction);

/// Refuses the element types that upstream can move but not compute with.
Status checkArithmeticTypes(const LoweringContext &ctx);

/// `x` as `dtype`, which it was widened from.
Tensor narrow(LoweringContext &ctx, const Tensor &x, DType dtype);

/// `map`, with the operands widened and the result narrowed to `dtype`.
Tensor
compute(LoweringContext &ctx, llvm::ArrayRef<Tensor> inputs, DType dtype,
        const Shape &shape,
        llvm::function_ref<std::remove_pointer_t<ScalarBuilder>> element);
/// Drops the `axes`, which ascend. The result is still widened. A mean is not
/// for integers.
Tensor reduce(LoweringContext &ctx, const Tensor &x,
              llvm::ArrayRef<int64_t> axes, Reduction reduction);

/// The shape that `reduce` leaves.
Shape withoutAxes(const Shape &shape, llvm::ArrayRef<int64_t> axes);

/// How many elements `reduce` folds into each result, as an i64.
mlir::Value countTerms(LoweringContext &ctx, const Shape &shape,
                       llvm::ArrayRef<int64_t> axes);

} // namespace opforge::npu::upstream

#endif // OPFORGE_OPS_LINALG_ARITHMETIC_H
