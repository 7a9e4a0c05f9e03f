// `--dim`, and the sizes that a function's named dims may have.

#ifndef OPFORGE_TOOLS_CLI_DIMFLAGS_H
#define OPFORGE_TOOLS_CLI_DIMFLAGS_H

#include "opforge/registry/symbolic/DimParser.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace opforge::tools {

/// Each flag is NAME=SIZE or NAME=LEAST..MOST, for a dim that the function
/// names or for a `?` as `opforge shapes` calls it. It narrows the bounds in
/// the IR, and a fixed size also goes into the argument's type.
Status applyDimFlags(mlir::func::FuncOp function,
                     llvm::ArrayRef<std::string> flags);

/// What the function's bounds and conditions allow, by argument and axis.
std::vector<std::vector<Interval>> readDimBounds(mlir::func::FuncOp function);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_CLI_DIMFLAGS_H
