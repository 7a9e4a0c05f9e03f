// What the two executables' main functions share.

#ifndef OPFORGE_TOOLS_CLI_MAIN_H
#define OPFORGE_TOOLS_CLI_MAIN_H

#include "opforge/ops/Session.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace opforge::tools {

/// Parses the registered flags and `--log-level`, loads each `--plugin` into
/// the session, calls `run`, prints its error unless that is done, and returns
/// the exit status.
int runTool(int argc, char **argv, const std::string &overview,
            Session &session, llvm::function_ref<Status()> run);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_CLI_MAIN_H
