// Files that must not outlast the process, however it ends. LLVM's list for
// this takes quadratic time, and a dump has a file for each tensor.

#ifndef OPFORGE_TOOLS_IO_TEMPORARIES_H
#define OPFORGE_TOOLS_IO_TEMPORARIES_H

#include <string>

namespace opforge::tools {

/// Call this before InitLLVM, whose handlers pass each signal on to these.
void removeTemporariesOnSignals();

/// Call this before the file, or the empty folder, is made.
void noteTemporary(std::string path);

/// Removes them, the newest first. A signal handler may call it.
void removeTemporaries();

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_IO_TEMPORARIES_H
