// Builds the conversions that passes insert.

#ifndef OPFORGE_OPS_TRANSFORMS_CONVERSIONS_H
#define OPFORGE_OPS_TRANSFORMS_CONVERSIONS_H

#include "opforge/registry/Attributes.h"
#include "opforge/registry/TensorDesc.h"

#include <mlir/IR/Builders.h>

namespace opforge::npu {

class Weights;

/// On an inserted TransData: the op or the boundary that needs it, in words.
constexpr llvm::StringLiteral kForcedByAttr = "npu.forced_by";

/// "Conv2D 'first'", or "the return".
std::string describeCause(mlir::Operation *op);

/// The type of the same origin in `layout`, which is plain by default. The type
/// must be ranked, and fit that layout.
mlir::TensorType withLayout(mlir::Type type, const Layout &layout);

/// The attributes of a TransData that keeps the origin as it is.
Attributes describeConversion(const Layout &from, const Layout &to);

/// `value`, whose type records any layout, in `layout` and with zero lanes.
/// With `weights`, a constant is converted at once.
mlir::Value convert(mlir::OpBuilder &builder, mlir::Location loc,
                    mlir::Value value, const Layout &layout,
                    llvm::StringRef cause, Weights *weights);

/// Where a value that serves `user`, and all later users of `value`, can be
/// made.
void setInsertionPointFor(mlir::OpBuilder &builder, mlir::Value value,
                          mlir::Operation *user);

} // namespace opforge::npu

#endif // OPFORGE_OPS_TRANSFORMS_CONVERSIONS_H
