#include "opforge/ops/linalg/Retype.h"

#include "opforge/ops/ir/Types.h"

#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/IR/AttrTypeSubElements.h>
#include <mlir/IR/DialectResourceBlobManager.h>

using namespace mlir;

namespace opforge::npu::upstream {
namespace {

bool ignoresSignedness(Operation *op) {
  return llvm::is_contained({"affine", "arith", "bufferization", "builtin",
                             "cf", "func", "linalg", "memref", "scf", "tensor",
                             "vector"},
                            op->getName().getDialectNamespace());
}

/// The values whose types are the op's to decide.
SmallVector<Value> definedBy(Operation *op) {
  SmallVector<Value> values(op->getResults());
  for (Region &region : op->getRegions())
    for (Block &block : region)
      llvm::append_range(values, block.getArguments());
  return values;
}

Operation *createCast(OpBuilder &builder, Type type, Value value) {
  if (isa<TensorType>(type) &&
      tensor::BitcastOp::areCastCompatible(value.getType(), type))
    return tensor::BitcastOp::create(builder, value.getLoc(), type, value);
  return UnrealizedConversionCastOp::create(builder, value.getLoc(), type,
                                            value);
}

/// Casts what the op defines to lowered types, and its operands back.
void insulate(Operation *op, TypeRange operandTypes) {
  OpBuilder builder(op);
  for (auto [use, type] : llvm::zip_equal(op->getOpOperands(), operandTypes))
    if (lowerType(type) != type)
      use.set(createCast(builder, type, use.get())->getResult(0));
  for (Value value : definedBy(op)) {
    if (Type type = lowerType(value.getType()); type != value.getType()) {
      builder.setInsertionPointAfterValue(value);
      Operation *cast = createCast(builder, type, value);
      value.replaceAllUsesExcept(cast->getResult(0), cast);
    }
  }
}

void retype(Operation *op) {
  for (Value value : definedBy(op))
    value.setType(lowerType(value.getType()));
  for (NamedAttribute attr : op->getAttrDictionary()) {
    if (auto type = dyn_cast<TypeAttr>(attr.getValue()))
      op->setAttr(attr.getName(), TypeAttr::get(lowerType(type.getValue())));
    else if (auto elements = dyn_cast<ElementsAttr>(attr.getValue()))
      op->setAttr(attr.getName(), lowerElements(elements));
  }
}

} // namespace

Type lowerType(Type type) {
  return type.replace(
      [](IntegerType integer) -> std::optional<Type> {
        return IntegerType::get(integer.getContext(), integer.getWidth());
      },
      [](RankedTensorType tensor) -> std::optional<Type> {
        return getLayoutAttr(tensor) ? tensor.dropEncoding() : tensor;
      });
}

ElementsAttr lowerElements(ElementsAttr elements) {
  auto type = cast<ShapedType>(lowerType(elements.getType()));
  if (type == elements.getType())
    return elements;
  if (auto dense = dyn_cast<DenseIntOrFPElementsAttr>(elements))
    return DenseElementsAttr::getFromRawBuffer(type, dense.getRawData());
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(elements))
    return DenseResourceElementsAttr::get(type, resource.getRawHandle());
  if (auto sparse = dyn_cast<SparseElementsAttr>(elements))
    return SparseElementsAttr::get(
        type, sparse.getIndices(),
        cast<DenseElementsAttr>(lowerElements(sparse.getValues())));
  return elements;
}

void lowerTypes(ModuleOp module) {
  SmallVector<Operation *> retyped;
  SmallVector<std::pair<Operation *, SmallVector<Type>>> kept;
  module.walk([&](Operation *op) {
    // What a terminator yields is its parent's business.
    if (ignoresSignedness(
            op->hasTrait<OpTrait::IsTerminator>() ? op->getParentOp() : op))
      retyped.push_back(op);
    else
      kept.emplace_back(op, op->getOperandTypes());
  });
  llvm::for_each(retyped, retype);
  for (auto &[op, operandTypes] : kept)
    insulate(op, operandTypes);
  module.walk([](Operation *op) {
    if (isa<UnrealizedConversionCastOp, tensor::BitcastOp, tensor::CastOp>(
            op) &&
        llvm::equal(op->getOperandTypes(), op->getResultTypes())) {
      op->replaceAllUsesWith(op->getOperands());
      op->erase();
    }
  });
}

} // namespace opforge::npu::upstream
