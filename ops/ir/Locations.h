// What a location says, for messages and tables.

#ifndef OPFORGE_OPS_IR_LOCATIONS_H
#define OPFORGE_OPS_IR_LOCATIONS_H

#include <mlir/IR/Location.h>

namespace opforge::npu {

/// "file:line:column". A model has no lines, so its place is a name inside the
/// tensor's: "model.onnx: node 'relu'".
std::string describePlace(mlir::Location loc);

/// The name in a location, or "". An inlined op's is led by its calls':
/// "first.y".
std::string nameIn(mlir::Location loc);

/// For the parts of a composite. `describePlace` then ends with its name.
mlir::Location asPartOf(mlir::Location loc, llvm::StringRef composite);

} // namespace opforge::npu

#endif // OPFORGE_OPS_IR_LOCATIONS_H
