// The npu dialect without its ops: the registry's owner, the layout encoding,
// and the interface that binds an op to a rule.

#ifndef OPFORGE_OPS_DIALECT_H
#define OPFORGE_OPS_DIALECT_H

#include "opforge/registry/Registry.h"

#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Dialect.h>
#include <mlir/IR/OpDefinition.h>
#include <mlir/IR/TensorEncoding.h>
#include <mlir/Interfaces/InferTypeOpInterface.h>

namespace opforge::npu {

/// The context's operators. Add to it before any pass runs.
Registry &getRegistry(mlir::MLIRContext *context);

/// Runs the shape rule on the op's own types and attributes, and accepts any
/// result type compatible with the answer, as well as a name that is not
/// registered. It never looks at the operands' producers: if it did, folding
/// one could make valid IR invalid.
mlir::LogicalResult verifyOperator(mlir::Operation *op);

/// InferShapedTypeOpInterface, through the shape rule.
mlir::LogicalResult inferOperatorTypes(
    llvm::StringRef operatorName, std::optional<mlir::Location> location,
    mlir::ValueShapeRange operands, mlir::DictionaryAttr attributes,
    llvm::SmallVectorImpl<mlir::ShapedTypeComponents> &results);

/// ReifyRankedShapedTypeOpInterface, through the shape rule.
mlir::LogicalResult
reifyOperatorShapes(mlir::Operation *op, mlir::OpBuilder &builder,
                    mlir::ReifiedRankedShapedTypeDims &shapes);

} // namespace opforge::npu

#include "opforge/ops/Dialect.h.inc"
#include "opforge/ops/Interfaces.h.inc"

#define GET_ATTRDEF_CLASSES
#include "opforge/ops/Attrs.h.inc"

#endif // OPFORGE_OPS_DIALECT_H
