// The attributes that outlast an analysis: names and bounds on a function's
// arguments, and conditions on the function.

#ifndef OPFORGE_OPS_IR_DIMNAMES_H
#define OPFORGE_OPS_IR_DIMNAMES_H

#include "opforge/registry/symbolic/DimParser.h"

#include <mlir/Interfaces/FunctionInterfaces.h>

namespace opforge::npu {

/// One string for each axis of the origin shape: "batch", "width=1..512", or ""
/// for no name.
constexpr llvm::StringLiteral kDimsAttr = "npu.dims";
/// Strings such as "width % 2 == 0", or dictionaries of a `condition` and its
/// `message`.
constexpr llvm::StringLiteral kConditionsAttr = "npu.conditions";

/// Empty if the argument names nothing. Otherwise one for each axis, with an
/// empty name where there is none.
Result<std::vector<NamedDim>> readDimNames(mlir::FunctionOpInterface function,
                                           unsigned argument);
/// By argument. One whose list is empty stays as it is.
void writeDimNames(mlir::FunctionOpInterface function,
                   llvm::ArrayRef<std::vector<NamedDim>> names);

struct EntryCondition {
  std::string text;
  /// What to say if it does not hold, with a place.
  std::string message;
};

Result<std::vector<EntryCondition>>
readConditions(mlir::FunctionOpInterface function);
void writeConditions(mlir::FunctionOpInterface function,
                     llvm::ArrayRef<EntryCondition> conditions);

} // namespace opforge::npu

#endif // OPFORGE_OPS_IR_DIMNAMES_H
