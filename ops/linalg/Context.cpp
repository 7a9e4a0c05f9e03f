#include "opforge/ops/linalg/Context.h"

#include "opforge/ops/ir/Types.h"
#include "opforge/ops/linalg/Retype.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Arith/Utils/Utils.h>

using namespace mlir;

namespace opforge::npu::upstream {

LoweringContext::LoweringContext(const OpContext &op,
                                 std::span<const TensorDesc> outputs,
                                 ValueRange operands, IndexSymbols &symbols,
                                 Checks &checks, ImplicitLocOpBuilder &builder)
    : OpContext(op), outputs(outputs), symbols(symbols), checks(checks),
      builder(builder) {
  for (auto [value, input] : llvm::zip_equal(operands, op.getInputs()))
    this->operands.push_back(
        describe(value, input.dtype, input.storageShape()));
}

LoweringContext::LoweringContext(const OpContext &op,
                                 std::span<const TensorDesc> outputs,
                                 ValueRange operands, LoweringContext &whole)
    : LoweringContext(op, outputs, operands, whole.symbols, whole.checks,
                      whole.builder) {
  outermost = whole.outermost;
}

Status LoweringContext::nameUnknowns(TensorDesc &tensor, Value value,
                                     const InputDef &input) {
  if (tensor.values &&
      llvm::any_of(*tensor.values, std::mem_fn(&Dim::isUnknown)))
    tensor.values.reset();
  if (input.needsValue)
    symbols.nameElements(tensor, value, input.name);
  return symbols.nameSizes(tensor, value, input.name);
}

Dim LoweringContext::bind(Value integer, Interval range,
                          std::string_view name) {
  return symbols.bind(getValueOrCreateCastToIndexLike(builder, builder.getLoc(),
                                                      builder.getIndexType(),
                                                      integer),
                      range, name);
}

Dim LoweringContext::compute(Dim dim) {
  return dim.isConstant() ? dim : bind(emit(dim), dim.range());
}

Dim LoweringContext::select(const Condition &condition, Dim then,
                            Dim otherwise) {
  if (condition.isProven() || then.isSameAs(otherwise))
    return then;
  if (condition.isRefuted())
    return otherwise;
  std::array operands{emit(condition), emit(then), emit(otherwise)};
  return bind(
      arith::SelectOp::create(builder, operands[0], operands[1], operands[2]),
      {std::min(then.range().min, otherwise.range().min),
       std::max(then.range().max, otherwise.range().max)});
}

Value LoweringContext::emit(Dim dim) {
  if (OpFoldResult size = symbols.emit(builder, dim))
    return getValueOrCreateConstantIndexOp(builder, builder.getLoc(), size);
  outermost->hasUnknown = true;
  return emit(Dim(0));
}

Value LoweringContext::emit(const Condition &condition) {
  if (Value holds = symbols.emit(builder, condition))
    return holds;
  outermost->hasUnknown = true;
  return emit(Condition(false));
}

SmallVector<OpFoldResult> LoweringContext::emitMixed(ArrayRef<Dim> dims) {
  return llvm::map_to_vector(dims, [&](Dim dim) {
    return dim.isConstant() ? OpFoldResult(builder.getIndexAttr(dim.value()))
                            : OpFoldResult(emit(dim));
  });
}

Type LoweringContext::getType(DType dtype) const {
  return lowerType(toElementType(dtype, builder.getContext()));
}

RankedTensorType LoweringContext::getType(DType dtype,
                                          const Shape &shape) const {
  return cast<RankedTensorType>(
      withShape(RankedTensorType::get({}, getType(dtype)), shape));
}

Tensor LoweringContext::describe(Value value, DType dtype, Shape shape) const {
  return {castIfNeeded(builder, value, getType(dtype, shape)), dtype,
          std::move(shape)};
}

} // namespace opforge::npu::upstream
