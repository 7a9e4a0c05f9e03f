#include "opforge/ops/transforms/Inlining.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <mlir/Analysis/CallGraph.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/Interfaces/CallInterfaces.h>
#include <mlir/Pass/Pass.h>
#include <mlir/Transforms/Passes.h>

using namespace mlir;

namespace opforge::npu {
namespace {

constexpr int64_t kMaxInlinedOps = 5'000'000;

struct LimitInliningPass
    : PassWrapper<LimitInliningPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LimitInliningPass)

  StringRef getArgument() const override { return "npu-limit-inlining"; }
  StringRef getDescription() const override {
    return "Refuse a function that would be too large with its calls inlined";
  }

protected:
  void runOnOperation() override {
    markAllAnalysesPreserved();
    const auto &graph = getAnalysis<CallGraph>();
    SymbolTableCollection symbols;
    // A recursive call finds no size yet, and counts as one op.
    DenseMap<const CallGraphNode *, int64_t> sizes;
    for (const CallGraphNode *node : llvm::post_order(&graph)) {
      if (node->isExternal())
        continue;
      int64_t size = 0;
      node->getCallableRegion()->walk([&](Operation *op) {
        auto call = dyn_cast<CallOpInterface>(op);
        size +=
            1 + (call ? sizes.lookup(graph.resolveCallable(call, symbols)) : 0);
      });
      if (size > kMaxInlinedOps) {
        emitError(node->getCallableRegion()->getLoc())
            << "the function has " << size
            << " ops once its calls are inlined, expected at most "
            << kMaxInlinedOps;
        return signalPassFailure();
      }
      sizes[node] = size;
    }
  }
};

} // namespace

std::unique_ptr<Pass> createLimitInliningPass() {
  return std::make_unique<LimitInliningPass>();
}

void addInliner(OpPassManager &manager) {
  manager.addPass(createLimitInliningPass());
  // The inliner would canonicalize by default, and erase an unused op before
  // its errors were reported.
  manager.addPass(createInlinerPass({}, nullptr));
}

} // namespace opforge::npu
