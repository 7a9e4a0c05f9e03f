// --npu-infer-shapes: one forward sweep over each function, callees first.

#include "opforge/ops/Adapter.h"
#include "opforge/ops/BlockedFlow.h"
#include "opforge/ops/Passes.h"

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

/// Whether an operand may change to a more precise type. Returns are mended
/// afterwards.
bool acceptsRefinement(OpOperand &use) {
  return isa<OperatorInterface, tensor::CastOp, func::ReturnOp>(use.getOwner());
}

void castOperand(OpOperand &use, Type type) {
  OpBuilder builder(use.getOwner());
  if (use.get().getType() != type)
    use.set(tensor::CastOp::create(builder, use.getOwner()->getLoc(), type,
                                   use.get()));
}

/// Refines the values in one function's body.
class BodyRefiner {
public:
  LogicalResult refine(func::FuncOp function) {
    SmallVector<Operation *> ops;
    function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (isa<OperatorInterface, tensor::CastOp>(op)) {
        ops.push_back(op);
        if (!alwaysRuns(op))
          originalOperandTypes.try_emplace(op, op->getOperandTypes());
      }
      return isa<func::FuncOp>(op) ? WalkResult::skip() : WalkResult::advance();
    });
    bool allValid = true;
    for (Operation *op : ops) {
      auto castOp = dyn_cast<tensor::CastOp>(op);
      Status status = castOp ? refineCast(castOp)
                             : refineOperator(cast<OperatorInterface>(op));
      if (!status.ok() && failed(handleError(op, status.error())))
        allValid = false;
    }
    return success(allValid);
  }

private:
  static void refineResult(OpResult result, const TensorDesc &desc) {
    IRRewriter rewriter(result.getContext());
    setResultType(result, refineType(cast<TensorType>(result.getType()), desc),
                  std::not_fn(acceptsRefinement), rewriter);
  }

  static Status refineOperator(OperatorInterface op) {
    OPFORGE_ASSIGN(OperatorUse use, OperatorUse::fromOperands(op));
    OPFORGE_ASSIGN(std::vector<TensorDesc> results, use.inferResults());
    for (auto [result, inferred] : llvm::zip_equal(op->getResults(), results))
      refineResult(result, inferred);
    return {};
  }

  static Status refineCast(tensor::CastOp op) {
    Result<TensorDesc> source = describeValue(op.getSource());
    Result<TensorDesc> claimed = describeType(op.getType());
    // A tensor that no operator could take is none of this pass's business.
    if (!source.ok() || !claimed.ok())
      return {};
    std::optional<TensorDesc> both = meet(*source, *claimed);
    if (!both)
      return makeError("casts to {}, expected {} (inferred for its operand)",
                       *claimed, *source);
    if (refineType(op.getType(), *both) != op.getSource().getType()) {
      refineResult(op->getResult(0), *both);
      return {};
    }
    // The cast only forgets. It stays for the users that need its type.
    op.getResult().replaceUsesWithIf(op.getSource(), acceptsRefinement);
    if (op->use_empty())
      op.erase();
    return {};
  }

  LogicalResult handleError(Operation *op, const Error &error) {
    auto original = originalOperandTypes.find(op);
    if (original == originalOperandTypes.end())
      return report(op, error);
    op->emitWarning() << "'" << op->getName()
                      << "' op fails if it runs: " << error.message;
    // With its refined operands it might no longer verify.
    for (auto [use, type] :
         llvm::zip_equal(op->getOpOperands(), original->second))
      castOperand(use, type);
    return success();
  }

  /// For the ops that may not run.
  DenseMap<Operation *, SmallVector<Type>> originalOperandTypes;
};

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

struct InferShapesPass : impl::InferShapesPassBase<InferShapesPass> {
  using Base::Base;

  LogicalResult initialize(MLIRContext *context) override {
    return loadPlugins(context, plugins);
  }

  void runOnOperation() override {
    FunctionUsers users(getOperation());
    const CallGraph &graph = getAnalysis<CallGraph>();
    for (auto cycle = llvm::scc_begin(&graph); !cycle.isAtEnd(); ++cycle) {
      for (const CallGraphNode *node : *cycle) {
        auto function = node->isExternal()
                            ? nullptr
                            : dyn_cast<func::FuncOp>(
                                  node->getCallableRegion()->getParentOp());
        if (!function)
          continue;
        if (failed(BodyRefiner().refine(function)))
          signalPassFailure();
        refineSignature(function, users);
      }
    }
    if (failed(checkBlockedFlow(getOperation(), users)))
      signalPassFailure();
  }
};

} // namespace
} // namespace opforge::npu
