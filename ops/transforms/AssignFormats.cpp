// --npu-assign-formats: solves each function's layout problem, and writes the
// answer into its types and conversions.

#include "opforge/ops/ir/Fused.h"
#include "opforge/ops/ir/Names.h"
#include "opforge/ops/transforms/Conversions.h"
#include "opforge/ops/transforms/LayoutChoices.h"
#include "opforge/ops/transforms/LayoutGraph.h"
#include "opforge/ops/transforms/PaddingLanes.h"
#include "opforge/ops/transforms/RightOperands.h"
#include "opforge/ops/transforms/TargetPass.h"
#include "opforge/ops/transforms/Weights.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

using namespace mlir;

namespace opforge::npu {

#define GEN_PASS_DEF_ASSIGNFORMATSPASS
#include "opforge/ops/Passes.h.inc"

namespace {

Layout layoutOf(Value value) {
  LayoutAttr attr = getLayoutAttr(value.getType());
  return attr ? attr.getLayout() : Layout();
}

class Rewriter {
public:
  Rewriter(const LayoutGraph &graph, Assignment assignment, Weights &weights)
      : graph(graph), assignment(std::move(assignment)), weights(weights),
        anchors(findAnchors(graph.problem, this->assignment)),
        copies(graph.tensors.size()), written(graph.tensors.size()) {
    for (auto [op, tensor] : graph.conversions)
      written[tensor].push_back(op);
    for (const LayoutGraph::Node &node : graph.nodes)
      for (OpOperand *use : node.uses)
        oldTypes[use] = use->get().getType();
  }

  /// Returns the uses that a conversion gave zero lanes to, and no longer does.
  DenseSet<OpOperand *> run() {
    for (size_t node = 0; node < graph.nodes.size(); ++node)
      rewrite(node);
    for (auto [use, tensor] : graph.shapeUses)
      use->set(graph.tensors[tensor]);
    for (auto [op, tensor] : llvm::reverse(graph.conversions)) {
      Value x = op->getOperand(0);
      op->erase();
      weights.eraseIfUnused(x);
    }
    return std::move(needZeros);
  }

private:
  void rewrite(size_t index) {
    const LayoutGraph::Node &node = graph.nodes[index];
    const LayoutProblem::Op &op = graph.problem.ops[index];
    const LayoutProblem::Choice &choice = op.choices[assignment[index]];
    for (auto [use, tensor, layout] :
         llvm::zip_equal(node.uses, op.inputs, choice.inputs)) {
      Value old = use->get();
      Value value = copyFor(index, tensor, graph.layouts[layout]);
      if (!node.isFlexible) {
        OpBuilder builder(node.op);
        value = castIfNeeded(builder, value, oldTypes.at(use));
      }
      use->set(value);
      if (old != graph.tensors[tensor] || old != value)
        needZeros.insert(use);
      weights.eraseIfUnused(old);
    }
    if (node.isFlexible)
      for (auto [result, layout] :
           llvm::zip_equal(node.op->getResults(), choice.outputs))
        result.setType(withLayout(result.getType(), graph.layouts[layout]));
  }

  Value copyFor(size_t node, size_t tensor, const Layout &layout) {
    Value value = graph.tensors[tensor];
    if (layoutOf(value) == layout)
      return value;
    for (Value copy : copies[tensor])
      if (layoutOf(copy) == layout)
        return copy;
    OpBuilder builder(value.getContext());
    setInsertionPointFor(builder, value, graph.nodes[node].op);
    return copies[tensor].emplace_back(
        convert(builder, locate(tensor, layout), value, layout,
                describeCause(findCause(node, layoutOf(value))), &weights));
  }

  /// The consumer, unless it could have taken the tensor as it is.
  Operation *findCause(size_t node, const Layout &made) const {
    bool hadChoice = llvm::any_of(graph.problem.ops[node].choices,
                                  [&](const LayoutProblem::Choice &choice) {
                                    return graph.layouts[choice.layout] == made;
                                  });
    return graph.nodes[hadChoice ? anchors[node] : node].op;
  }

  /// A copy has the name of the conversion that the user wrote for it, or else
  /// its tensor's.
  Location locate(size_t tensor, const Layout &layout) const {
    for (Operation *op : written[tensor])
      if (layoutOf(op->getResult(0)) == layout)
        return op->getLoc();
    Value value = graph.tensors[tensor];
    std::string name = nameOf(value);
    return name.empty() ? value.getLoc()
                        : withResultNames(value.getLoc(), name);
  }

  const LayoutGraph &graph;
  Assignment assignment;
  Weights &weights;
  std::vector<size_t> anchors;
  /// By tensor.
  std::vector<SmallVector<Value, 1>> copies;
  std::vector<SmallVector<Operation *, 1>> written;
  DenseMap<OpOperand *, Type> oldTypes;
  DenseSet<OpOperand *> needZeros;
};

bool hasBlockedTensor(func::FuncOp function) {
  auto stopAtBlocked = [](Operation *op) {
    return llvm::any_of(op->getOperandTypes(), getLayoutAttr)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return function.walk(stopAtBlocked).wasInterrupted();
}

struct AssignFormatsPass
    : TargetPass<impl::AssignFormatsPassBase<AssignFormatsPass>> {
  using TargetPass::TargetPass;

  LogicalResult runFor(const Target &chip) override {
    if (infer && failed(runInference()))
      return failure();
    if (layout == LayoutChoice::None)
      return success();
    bool mayHaveChanged = dissolveFusions(getOperation()) || infer;
    Weights weights(getOperation(), releaseWeights);
    getOperation().walk([&](func::FuncOp function) {
      bool isHeavy = hasHeavyOp(function);
      if (isHeavy)
        weights.foldOps(function);
      if (chip.isa != Isa::None) {
        mayHaveChanged = true;
        transposeWeights(function, weights);
      }
      if (!isHeavy && !hasBlockedTensor(function))
        return;
      mayHaveChanged = true;
      LayoutGraph graph = LayoutGraph::of(function, chip);
      cleanLanes(function,
                 Rewriter(graph, solve(graph.problem), weights).run());
      if (chip.isHost())
        packWeights(function, weights);
    });
    if (!mayHaveChanged)
      markAllAnalysesPreserved();
    return success();
  }

  Assignment solve(const LayoutProblem &problem) const {
    if (layout == LayoutChoice::Local)
      return Assignment(problem.ops.size());
    return layout == LayoutChoice::Greedy ? assignGreedily(problem)
                                          : assignByCuts(problem);
  }
};

} // namespace

std::unique_ptr<Pass>
createAssignFormatsPass(Target target,
                        const AssignFormatsPassOptions &options) {
  return std::make_unique<AssignFormatsPass>(std::move(target), options);
}

} // namespace opforge::npu
