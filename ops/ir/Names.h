// The names that the source gave to values, which are kept in locations.

#ifndef OPFORGE_OPS_IR_NAMES_H
#define OPFORGE_OPS_IR_NAMES_H

#include <mlir/IR/Value.h>

namespace opforge::npu {

/// An op has one location, so this one holds a name for each of its results.
mlir::Location withResultNames(mlir::Location loc,
                               llvm::ArrayRef<std::string> names);

/// The name that an op's location gives its result `index`, or "".
std::string resultNameIn(mlir::Location loc, size_t index);

/// Without its '%'. An argument that has none is "arg0", and so on; any other
/// value, "".
std::string nameOf(mlir::Value value);

} // namespace opforge::npu

#endif // OPFORGE_OPS_IR_NAMES_H
