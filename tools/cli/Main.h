// What the two executables' main functions share.

#ifndef OPFORGE_TOOLS_CLI_MAIN_H
#define OPFORGE_TOOLS_CLI_MAIN_H

#include "opforge/registry/Registry.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace opforge::tools {

/// Parses the registered flags, `--log-level` and `--plugin`, calls `run`,
/// prints its error if it has a message, and returns the exit status.
int runTool(int argc, char **argv, const std::string &overview,
            llvm::function_ref<Status()> run);

/// The built-in operators and, once `runTool` has parsed the flags, those of
/// each `--plugin`.
const Registry &getOperators();
const std::vector<std::string> &getPluginPaths();

/// Gives those operators to each context made from `dialects`.
void registerOperators(mlir::DialectRegistry &dialects);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_CLI_MAIN_H
