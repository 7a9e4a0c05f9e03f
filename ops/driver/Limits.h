// Refuses the text on which upstream's parser would crash.

#ifndef OPFORGE_OPS_DRIVER_LIMITS_H
#define OPFORGE_OPS_DRIVER_LIMITS_H

#include "opforge/registry/Result.h"

#include <llvm/Support/MemoryBuffer.h>
#include <mlir/IR/DialectRegistry.h>

namespace opforge::driver {

/// MLIR recurses into regions, attributes and types, and has no limit of its
/// own. `source` is text or bytecode.
Status checkNesting(const llvm::MemoryBuffer &source,
                    const mlir::DialectRegistry &dialects);

} // namespace opforge::driver

#endif // OPFORGE_OPS_DRIVER_LIMITS_H
