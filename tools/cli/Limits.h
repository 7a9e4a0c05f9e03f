// Refuses the text on which upstream's parser would crash.

#ifndef OPFORGE_TOOLS_CLI_LIMITS_H
#define OPFORGE_TOOLS_CLI_LIMITS_H

#include "opforge/registry/Result.h"

#include <llvm/Support/MemoryBuffer.h>
#include <mlir/IR/DialectRegistry.h>

namespace opforge::tools {

/// MLIR recurses into regions, attributes and types, and has no limit of its
/// own. `source` is text or bytecode.
Status checkNesting(const llvm::MemoryBuffer &source,
                    const mlir::DialectRegistry &dialects);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_CLI_LIMITS_H
