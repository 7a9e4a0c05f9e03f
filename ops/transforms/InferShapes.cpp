// --npu-infer-shapes: infers and refines each function, callees first.

#include "opforge/ops/Passes.h"
#include "opforge/ops/analysis/BlockedFlow.h"
#include "opforge/ops/ir/Adapter.h"
#include "opforge/ops/ir/Fused.h"
#include "opforge/ops/transforms/Refine.h"

#include <llvm/ADT/SCCIterator.h>
#include <mlir/Analysis/CallGraph.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/IR/BuiltinOps.h>

using namespace mlir;

namespace opforge::npu {

#define GEN_PASS_DEF_INFERSHAPESPASS
#include "opforge/ops/Passes.h.inc"

namespace {

/// The most precise type that every return has at `index`.
Type joinReturned(ArrayRef<func::ReturnOp> returns, size_t index,
                  Type declared) {
  auto typeAt = [&](func::ReturnOp op) {
    return op.getOperand(index).getType();
  };
  Type joined = typeAt(returns.front());
  for (func::ReturnOp op : returns.drop_front())
    if (typeAt(op) != joined)
      joined = withShape(cast<TensorType>(declared),
                         join(toShape(cast<TensorType>(joined)),
                              toShape(cast<TensorType>(typeAt(op)))));
  return joined;
}

void refineSignature(func::FuncOp function, const FunctionUsers &users) {
  auto returns = llvm::to_vector(function.getOps<func::ReturnOp>());
  SmallVector<Type> types(function.getResultTypes());
  if (!returns.empty() && users.canChangeSignature(function))
    for (auto [index, type] : llvm::enumerate(types))
      type = joinReturned(returns, index, type);
  function.setType(
      function.getFunctionType().clone(function.getArgumentTypes(), types));
  for (func::ReturnOp op : returns)
    for (auto [use, type] : llvm::zip_equal(op->getOpOperands(), types))
      castOperand(use, type);
  // Casts keep each caller valid until its own turn, when it looks through
  // them.
  IRRewriter rewriter(function.getContext());
  for (func::CallOp call : users.callsTo(function))
    for (auto [result, type] : llvm::zip_equal(call->getResults(), types))
      setResultType(result, type, [](OpOperand &) { return true; }, rewriter);
}

LogicalResult inferAndRefine(func::FuncOp function, const FunctionUsers &users,
                             Callees &calls) {
  InferenceState state(calls);
  std::unique_ptr<FunctionShapes> shapes =
      FunctionShapes::infer(function, state,
                            {.isEntry = users.isEntry(function),
                             .mayAssume = true,
                             .keepsOnlyCheckedFacts = true});
  if (failed(reportFailures(*shapes)))
    return failure();
  refineBody(function, *shapes);
  refineSignature(function, users);
  return success();
}

struct InferShapesPass : impl::InferShapesPassBase<InferShapesPass> {
  using Base::Base;

  LogicalResult initialize(MLIRContext *context) override {
    return loadPlugins(context, plugins);
  }

  void runOnOperation() override {
    dissolveFusions(getOperation());
    FunctionUsers users(getOperation());
    Callees calls(getOperation());
    const CallGraph &graph = getAnalysis<CallGraph>();
    // With their callers, whose errors might only follow from theirs.
    DenseSet<Operation *> invalid;
    for (auto cycle = llvm::scc_begin(&graph); !cycle.isAtEnd(); ++cycle) {
      for (const CallGraphNode *node : *cycle) {
        auto function = node->isExternal()
                            ? nullptr
                            : dyn_cast<func::FuncOp>(
                                  node->getCallableRegion()->getParentOp());
        if (!function || (!invalid.contains(function) &&
                          succeeded(inferAndRefine(function, users, calls))))
          continue;
        invalid.insert(function);
        for (func::CallOp call : users.callsTo(function))
          invalid.insert(call->getParentOfType<func::FuncOp>());
      }
    }
    if (!invalid.empty() || failed(checkBlockedFlow(getOperation(), users)))
      signalPassFailure();
  }
};

} // namespace
} // namespace opforge::npu
