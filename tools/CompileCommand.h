// `opforge compile`: a function becomes a shared library and its C header.

#ifndef OPFORGE_TOOLS_COMPILECOMMAND_H
#define OPFORGE_TOOLS_COMPILECOMMAND_H

#include "opforge/tools/Command.h"

namespace opforge::tools {

std::unique_ptr<Command> makeCompileCommand();

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_COMPILECOMMAND_H
