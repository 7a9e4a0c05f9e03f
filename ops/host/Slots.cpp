#include "opforge/ops/host/Slots.h"

#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace opforge::npu {

TensorType getSlotType(Type type) {
  auto tensor = dyn_cast<TensorType>(type);
  if (type.isIntOrIndexOrFloat() || isa<ComplexType>(type))
    tensor = RankedTensorType::get({}, type);
  if (!tensor || !tensor.getElementType().isIndex())
    return tensor;
  return tensor.cloneWith(std::nullopt,
                          IntegerType::get(type.getContext(), 64));
}

Result<TensorDesc> describeSlot(Type type) {
  TensorType tensor = getSlotType(type);
  if (!tensor)
    return makeError("has type {}, expected a tensor or a number",
                     printed(type));
  if (auto ranked = dyn_cast<RankedTensorType>(tensor);
      ranked && ranked.getEncoding() && !getLayoutAttr(ranked))
    return makeError("has the encoding {}, expected none or an #npu.layout",
                     printed(ranked.getEncoding()));
  return describeType(tensor);
}

bool isSlotConstant(Operation *op) {
  Attribute value;
  if (!matchPattern(op, m_Constant(&value)))
    return false;
  return isa<TensorType>(op->getResult(0).getType())
             ? isa<ElementsAttr>(value)
             : isa<IntegerAttr, FloatAttr>(value);
}

ElementsAttr getSlotConstant(Value value) {
  Attribute constant;
  if (!matchPattern(value, m_Constant(&constant)) ||
      !isSlotConstant(value.getDefiningOp()))
    return nullptr;
  TensorType type = getSlotType(value.getType());
  if (auto integer = dyn_cast<IntegerAttr>(constant))
    return DenseElementsAttr::get(type, integer.getValue());
  if (auto real = dyn_cast<FloatAttr>(constant))
    return DenseElementsAttr::get(type, real.getValue());
  if (auto dense = dyn_cast<DenseIntElementsAttr>(constant);
      dense && dense.getElementType().isIndex())
    return DenseElementsAttr::getFromRawBuffer(type, dense.getRawData());
  return cast<ElementsAttr>(constant);
}

} // namespace opforge::npu
