// Upstream's shape interfaces, answered by the registry.

#include "opforge/ops/Dialect.h"

using namespace mlir;

namespace opforge::npu {

LogicalResult inferOperatorTypes(StringRef, std::optional<Location>,
                                 ValueShapeRange, DictionaryAttr,
                                 SmallVectorImpl<ShapedTypeComponents> &) {
  return failure();
}
LogicalResult reifyOperatorShapes(Operation *, OpBuilder &,
                                  ReifiedRankedShapedTypeDims &) {
  return failure();
}

} // namespace opforge::npu
