// Inlining every call, unless the result would be too large.

#ifndef OPFORGE_OPS_TRANSFORMS_INLINING_H
#define OPFORGE_OPS_TRANSFORMS_INLINING_H

#include <mlir/Pass/PassManager.h>

namespace opforge::npu {

/// Those that `addInliner` adds, so that a printed pipeline parses.
void registerInliningPasses();

/// Forty functions that each call the next twice would inline to 2^40 ops, so a
/// pass refuses those first.
void addInliner(mlir::OpPassManager &manager);

} // namespace opforge::npu

#endif // OPFORGE_OPS_TRANSFORMS_INLINING_H
