// Refuses the graphs on which upstream's parser or inliner would crash or hang.

#ifndef OPFORGE_TOOLS_LIMITS_H
#define OPFORGE_TOOLS_LIMITS_H

#include "opforge/registry/Result.h"

#include <llvm/Support/MemoryBuffer.h>
#include <mlir/IR/BuiltinOps.h>

namespace opforge::tools {

/// MLIR's parser recurses at each bracket, and has no limit of its own.
Status checkNesting(const llvm::MemoryBuffer &source);

/// Forty functions that each call the next twice would inline to 2^40 ops.
Status checkInlinedSize(mlir::ModuleOp module);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_LIMITS_H
