// Refuses the text on which upstream's parser would crash.

#ifndef OPFORGE_TOOLS_LIMITS_H
#define OPFORGE_TOOLS_LIMITS_H

#include "opforge/registry/Result.h"

#include <llvm/Support/MemoryBuffer.h>

namespace opforge::tools {

/// MLIR's parser recurses at each bracket, and has no limit of its own.
Status checkNesting(const llvm::MemoryBuffer &source);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_LIMITS_H
