// The entry function's arguments, from files or made up.

#ifndef OPFORGE_TOOLS_CLI_ARGUMENTS_H
#define OPFORGE_TOOLS_CLI_ARGUMENTS_H

#include "opforge/tools/io/Tensor.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace opforge::tools {

struct Parameter {
  std::string name;
  TensorDesc type;
  /// The operator that reads it first, if any, for messages.
  std::string reader;
  /// Whether a shape rule reads its value, which then cannot be random.
  bool decidesShape = false;
  /// The sizes that each axis may have.
  std::vector<Interval> bounds;
};

/// The parameters of a tiled function.
Result<std::vector<Parameter>> readParameters(mlir::func::FuncOp function);

/// The names of those `inputs` that are `name=path`.
std::vector<std::string> namesIn(llvm::ArrayRef<std::string> inputs);

/// Each of `inputs` is `name=path`, or a path for the next parameter without
/// one. With a `seed`, the parameters left over get random values.
Result<std::vector<Tensor>> loadArguments(llvm::ArrayRef<Parameter> parameters,
                                          llvm::ArrayRef<std::string> inputs,
                                          std::optional<uint64_t> seed);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_CLI_ARGUMENTS_H
