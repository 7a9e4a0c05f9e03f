// Upstream's shape interfaces, answered by the registry.

#include "opforge/infershape/Infer.h"
#include "opforge/ops/analysis/Reify.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>

using namespace mlir;

namespace opforge::npu {

static Result<std::vector<TensorDesc>>
inferFromShapes(StringRef name, ValueShapeRange operands,
                DictionaryAttr attributes) {
  SmallVector<Type> types;
  for (auto [index, operand] : llvm::enumerate(operands)) {
    // The caller may know more of a shape than the type does.
    auto type = dyn_cast<TensorType>(operand.getType());
    SmallVector<int64_t> sizes;
    if (ShapeAdaptor shape = operands.getShape(static_cast<int>(index));
        type && shape && shape.hasRank()) {
      shape.getDims(sizes);
      type = type.clone(sizes);
    }
    types.push_back(type ? type : operand.getType());
  }
  OPFORGE_ASSIGN(OperatorUse use,
                 OperatorUse::fromParts(name, types, attributes));
  OPFORGE_TRY(use.setConstants(operands));
  return inferShapes(use.getContext(), LogLevel::Trace);
}

LogicalResult
inferOperatorTypes(StringRef operatorName, std::optional<Location> location,
                   ValueShapeRange operands, DictionaryAttr attributes,
                   SmallVectorImpl<ShapedTypeComponents> &results) {
  Result<std::vector<TensorDesc>> inferred =
      inferFromShapes(operatorName, operands, attributes);
  if (!inferred.ok())
    return emitOptionalError(location, operatorName, ": ",
                             inferred.error().message);
  for (const TensorDesc &desc : *inferred) {
    TensorType type = refineType(UnrankedTensorType::get(toElementType(
                                     desc.dtype, attributes.getContext())),
                                 desc);
    if (auto ranked = dyn_cast<RankedTensorType>(type))
      results.emplace_back(ranked.getShape(), ranked.getElementType(),
                           ranked.getEncoding());
    else
      results.emplace_back(type.getElementType());
  }
  return success();
}

LogicalResult reifyOperatorShapes(Operation *op, OpBuilder &builder,
                                  ReifiedRankedShapedTypeDims &shapes) {
  IndexSymbols symbols(op->getLoc());
  Result<ReifiedOp> reified = ReifiedOp::create(cast<OperatorInterface>(op),
                                                op->getOperands(), symbols);
  // A pattern that fails must have emitted nothing.
  if (!reified.ok() ||
      !llvm::all_of(op->getResultTypes(), llvm::IsaPred<RankedTensorType>))
    return failure();
  for (const TensorDesc &result : reified->results)
    if (llvm::any_of(result.storageShape().dims(),
                     std::mem_fn(&Dim::isUnknown)))
      return failure();
  for (auto [type, result] :
       llvm::zip_equal(op->getResultTypes(), reified->results)) {
    SmallVector<OpFoldResult> &sizes = shapes.emplace_back();
    for (auto [axis, dim] : llvm::enumerate(result.storageShape().dims())) {
      // The interface wants a value exactly where the type is dynamic.
      OpFoldResult size = symbols.emit(builder, dim);
      sizes.push_back(
          cast<ShapedType>(type).isDynamicDim(axis)
              ? getValueOrCreateConstantIndexOp(builder, op->getLoc(), size)
              : size);
    }
  }
  return success();
}

} // namespace opforge::npu
