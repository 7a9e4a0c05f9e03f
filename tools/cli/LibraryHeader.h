// The C header of a compiled library or a package.

#ifndef OPFORGE_TOOLS_CLI_LIBRARYHEADER_H
#define OPFORGE_TOOLS_CLI_LIBRARYHEADER_H

#include "opforge/kernels/runtime/Library.h"

namespace opforge::tools {

/// A name that C accepts.
std::string toIdentifier(std::string text);

/// It lists the inputs and outputs, and declares `function`.
std::string spellHeader(const StoredProgram &stored,
                        const std::string &function);

/// The user never named the header, so it replaces only one of its kind.
Status checkHeaderIsOurs(const std::string &path);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_CLI_LIBRARYHEADER_H
