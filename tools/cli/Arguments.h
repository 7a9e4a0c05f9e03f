// The entry function's arguments, from files or made up.

#ifndef OPFORGE_TOOLS_CLI_ARGUMENTS_H
#define OPFORGE_TOOLS_CLI_ARGUMENTS_H

#include "opforge/tools/io/Files.h"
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

/// Keeps `files` from replacing the files that `inputs` name.
void spareInputs(llvm::ArrayRef<std::string> inputs, OutputFiles &files);

/// Each of `inputs` is `name=path`, or a path for the next parameter without
/// one. `supply` is asked for each parameter that is left over, by its number.
Result<std::vector<Tensor>>
loadArguments(llvm::ArrayRef<Parameter> parameters,
              llvm::ArrayRef<std::string> inputs,
              llvm::function_ref<Result<Tensor>(size_t)> supply);
/// With a `seed`, those get random values.
Result<std::vector<Tensor>> loadArguments(llvm::ArrayRef<Parameter> parameters,
                                          llvm::ArrayRef<std::string> inputs,
                                          std::optional<uint64_t> seed);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_CLI_ARGUMENTS_H
