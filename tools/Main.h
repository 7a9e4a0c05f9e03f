// What the two executables' main functions share.

#ifndef OPFORGE_TOOLS_MAIN_H
#define OPFORGE_TOOLS_MAIN_H

#include "opforge/registry/Result.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace opforge::tools {

/// Parses the registered flags and `--log-level`, calls `run`, prints its error
/// if it has a message, and returns the exit status.
int runTool(int argc, char **argv, const std::string &overview,
            llvm::function_ref<Status()> run);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_MAIN_H
