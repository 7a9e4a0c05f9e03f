// Takes out of types what upstream ops do not accept: signedness and layouts.

#ifndef OPFORGE_OPS_LINALG_RETYPE_H
#define OPFORGE_OPS_LINALG_RETYPE_H

#include <mlir/IR/BuiltinOps.h>

namespace opforge::npu::upstream {

/// Also lowers the types that `type` is made of.
mlir::Type lowerType(mlir::Type type);
/// The same bits, under the lowered type.
mlir::ElementsAttr lowerElements(mlir::ElementsAttr elements);

/// Lowers the types of all ops that only hold or pass on their values, and
/// removes the unrealized casts that this leaves with nothing to do. An op that
/// may heed signedness keeps its types, between casts.
void lowerTypes(mlir::ModuleOp module);

} // namespace opforge::npu::upstream

#endif // OPFORGE_OPS_LINALG_RETYPE_H
