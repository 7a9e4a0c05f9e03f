#include "opforge/ops/linalg/Cleanup.h"

#include "opforge/ops/Dialect.h"

#include <mlir/IR/Iterators.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

using namespace mlir;

namespace opforge::npu {

void eraseUnusedUpstreamOps(ModuleOp module) {
  auto isOperator = [](OperatorInterface) { return WalkResult::interrupt(); };
  module.getBodyRegion().walk<WalkOrder::PostOrder, ReverseIterator>(
      [&](Operation *op) {
        if (isOpTriviallyDead(op) && !op->walk(isOperator).wasInterrupted())
          op->erase();
      });
}

} // namespace opforge::npu
