// Inlining every call, unless the result would be too large.

#ifndef OPFORGE_OPS_TRANSFORMS_INLINING_H
#define OPFORGE_OPS_TRANSFORMS_INLINING_H

#include <mlir/Pass/PassManager.h>

namespace opforge::npu {

/// Forty functions that each call the next twice would inline to 2^40 ops. This
/// pass refuses them.
std::unique_ptr<mlir::Pass> createLimitInliningPass();

/// That pass, and then upstream's inliner.
void addInliner(mlir::OpPassManager &manager);

} // namespace opforge::npu

#endif // OPFORGE_OPS_TRANSFORMS_INLINING_H
