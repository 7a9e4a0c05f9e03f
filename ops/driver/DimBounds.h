// The sizes that a function's named dims may have, and narrowing them as
// `--dim` does.

#ifndef OPFORGE_OPS_DRIVER_DIMBOUNDS_H
#define OPFORGE_OPS_DRIVER_DIMBOUNDS_H

#include "opforge/registry/symbolic/DimParser.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace opforge::driver {

/// Each flag is NAME=SIZE or NAME=LEAST..MOST, for a dim that the function
/// names or for a `?` as `opforge shapes` calls it. It narrows the bounds in
/// the IR, and a fixed size also goes into the argument's type.
Status applyDimBounds(mlir::func::FuncOp function,
                      llvm::ArrayRef<std::string> flags);

/// What the function's bounds and conditions allow, by argument and axis.
std::vector<std::vector<Interval>> readDimBounds(mlir::func::FuncOp function);

} // namespace opforge::driver

#endif // OPFORGE_OPS_DRIVER_DIMBOUNDS_H
