#include "opforge/ops/transforms/Inlining.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <mlir/Analysis/CallGraph.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/Interfaces/CallInterfaces.h>
#include <mlir/Pass/Pass.h>
#include <mlir/Transforms/Inliner.h>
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

/// Upstream's inliner works from the leaves, so it moves an op, and rebuilds
/// its location, once for each call above it. This moves the functions that
/// have only one call first, from the top.
struct InlineSoleCallsPass
    : PassWrapper<InlineSoleCallsPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(InlineSoleCallsPass)

  StringRef getArgument() const override { return "npu-inline-sole-calls"; }
  StringRef getDescription() const override {
    return "Move each private function that has one call into its caller";
  }

protected:
  void runOnOperation() override {
    SymbolTableCollection symbols;
    SymbolUserMap users(symbols, getOperation());
    SmallVector<func::CallOp> calls;
    auto addCallsIn = [&](Operation *function) {
      function->walk([&](func::CallOp call) { calls.push_back(call); });
    };
    auto hasSoleCall = [&](func::FuncOp function) {
      return function.isPrivate() && function.getBody().hasOneBlock() &&
             users.getUsers(function).size() == 1;
    };
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (!hasSoleCall(function))
        addCallsIn(function);

    InlinerInterface interface(&getContext());
    InlinerConfig config;
    SmallVector<Operation *> emptied;
    while (!calls.empty()) {
      func::CallOp call = calls.pop_back_val();
      auto callee = symbols.lookupNearestSymbolFrom<func::FuncOp>(
          call, call.getCalleeAttr());
      if (!callee || !hasSoleCall(callee))
        continue;
      addCallsIn(callee);
      limitCallStack(call);
      if (failed(inlineCall(interface, config.getCloneCallback(), call, callee,
                            &callee.getBody(),
                            /*shouldCloneInlinedRegion=*/false)))
        continue;
      call.erase();
      emptied.push_back(callee);
    }
    for (Operation *function : emptied)
      function->erase();
  }

private:
  /// Names and messages spell out the calls, so only the outer ones are kept.
  static void limitCallStack(Operation *call) {
    constexpr int kMostFrames = 32;
    int frames = 0;
    for (auto site = dyn_cast<CallSiteLoc>(call->getLoc()); site;
         site = dyn_cast<CallSiteLoc>(site.getCaller()))
      ++frames;
    if (frames >= kMostFrames)
      call->setLoc(cast<CallSiteLoc>(call->getLoc()).getCaller());
  }
};

} // namespace

void registerInliningPasses() {
  PassRegistration<LimitInliningPass>();
  PassRegistration<InlineSoleCallsPass>();
}

void addInliner(OpPassManager &manager) {
  manager.addPass(std::make_unique<LimitInliningPass>());
  manager.addPass(std::make_unique<InlineSoleCallsPass>());
  // The inliner would canonicalize by default, and erase an unused op before
  // its errors were reported.
  manager.addPass(createInlinerPass({}, nullptr));
}

} // namespace opforge::npu
