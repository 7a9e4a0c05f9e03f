// --npu-fuse. A group grows backwards from its last op, by each op that only
// the group uses. Ops are known by their plans, so a plugin's moves fuse too.

#include "opforge/infershape/Infer.h"
#include "opforge/infershape/ops/math/Elementwise.h"
#include "opforge/ops/analysis/CostShapes.h"
#include "opforge/ops/ir/Fused.h"
#include "opforge/ops/transforms/HeavyFolds.h"
#include "opforge/ops/transforms/TargetPass.h"
#include "opforge/tiling/Tiling.h"
#include "opforge/tiling/ops/math/Elementwise.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

using namespace mlir;

namespace opforge::npu {

#define GEN_PASS_DEF_FUSEPASS
#include "opforge/ops/Passes.h.inc"

namespace {

enum class Kind : uint8_t { Other, View, Move, Elementwise, Heavy };

struct Group {
  /// Move or Elementwise.
  Kind kind;
  /// The last to run comes first.
  SmallVector<Operation *> ops;
  Operation *heavy = nullptr;
  /// Those that are not views.
  size_t launches = 1;

  /// A heavy op reads nothing that the others make, and runs first.
  SmallVector<Operation *> inOrder() const {
    SmallVector<Operation *> ordered(llvm::reverse(ops));
    if (heavy)
      ordered.insert(ordered.begin(), heavy);
    return ordered;
  }
};

class Grouper {
public:
  Grouper(func::FuncOp function, const Target &target)
      : target(target), shapes(function) {
    shapes.assumeDefaultSizes();
    SmallVector<Operation *> ops;
    function.walk([&](OperatorInterface op) { ops.push_back(op); });
    for (Operation *op : llvm::reverse(ops))
      visit(op);
  }

  const std::deque<Group> &getGroups() const { return groups; }

private:
  /// At the default sizes. The runtime decides again for the real ones.
  Kind classify(const Result<OperatorUse> &use) const {
    if (!use.ok())
      return Kind::Other;
    OpContext op = use->getContext();
    Result<std::vector<TensorDesc>> outputs = inferShapes(op, LogLevel::Trace);
    if (!outputs.ok() || outputs->size() != 1 || !canPlan(op) ||
        llvm::any_of(op.getInputs(), std::mem_fn(&TensorDesc::mayBeBlocked)))
      return Kind::Other;
    if (op.getDef().isHeavy())
      return Kind::Heavy;
    Result<Plan> plan = planOp(op, *outputs, target, LogLevel::Trace);
    if (!plan.ok())
      return Kind::Other;
    if (plan->loops.find<View>())
      return Kind::View;
    if (plan->loops.find<StridedMap>())
      return Kind::Move;
    return plan->loops.find<ElementwiseLoops>() && !mayDivideByZero(op)
               ? Kind::Elementwise
               : Kind::Other;
  }

  /// The one group that uses `op`, and only as data, if it has room.
  Group *findOnlyUser(Operation *op) const {
    Group *group =
        op->use_empty() ? nullptr : groupOf.lookup(*op->user_begin());
    auto isDataUse = [&](OpOperand &use) {
      return groupOf.lookup(use.getOwner()) == group &&
             !findDef(use.getOwner())
                  ->inputAt(use.getOperandNumber())
                  .needsValue;
    };
    if (!group || group->ops.front()->getBlock() != op->getBlock() ||
        group->ops.size() + (group->heavy ? 1 : 0) == kMaxFusedSteps ||
        !llvm::all_of(op->getUses(), isDataUse))
      return nullptr;
    return group;
  }

  bool join(Operation *op, Kind kind, Group &group) {
    if (group.kind == Kind::Move) {
      if (kind != Kind::Move && kind != Kind::View)
        return false;
      group.ops.push_back(op);
      FusedLaunch launch = FusedLaunch::of(group.inOrder());
      if (classify(shapes.useOf(launch.steps, launch.inputs)) == Kind::Move)
        return true;
      group.ops.pop_back();
      return false;
    }

    TensorDesc own = *shapes.find(op->getResult(0));
    TensorDesc last = *shapes.find(group.ops.front()->getResult(0));
    bool isSameType = std::exchange(own.dtype, last.dtype) == last.dtype;
    if (own.blocking.has_value() != last.blocking.has_value() ||
        !conforms(own, last))
      return false;
    if (kind == Kind::Elementwise)
      group.ops.push_back(op);
    else if (kind == Kind::Heavy && isSameType && !group.heavy)
      group.heavy = op;
    else
      return false;
    return true;
  }

  void visit(Operation *op) {
    if (isa<LaunchOp>(op) || op->getNumResults() != 1 ||
        op->getNumRegions() > 0)
      return;
    Kind kind = classify(shapes.useOf(cast<OperatorInterface>(op)));
    if (Group *group = findOnlyUser(op); group && join(op, kind, *group)) {
      group->launches += kind == Kind::View ? 0 : 1;
      if (kind != Kind::Heavy)
        groupOf[op] = group;
    } else if (kind == Kind::Move || kind == Kind::Elementwise) {
      groupOf[op] = &groups.emplace_back(Group{kind, {op}});
    }
  }

  const Target &target;
  CostShapes shapes;
  std::deque<Group> groups;
  DenseMap<Operation *, Group *> groupOf;
};

void wrap(ArrayRef<Operation *> ops) {
  Operation *last = ops.back();
  Value result = last->getResult(0);
  OpBuilder builder(last);
  auto fused = FusedOp::create(builder, last->getLoc(), result.getType());
  result.replaceAllUsesWith(fused);
  Block *body = builder.createBlock(&fused.getSteps());
  for (Operation *op : ops)
    op->moveBefore(body, body->end());
  YieldOp::create(builder, last->getLoc(), result);
}

struct FusePass : TargetPass<impl::FusePassBase<FusePass>> {
  using TargetPass::TargetPass;

  LogicalResult runFor(const Target &chip) override {
    if (infer && failed(runInference()))
      return failure();
    dissolveFusions(getOperation());
    Weights weights(getOperation(), releaseWeights);
    getOperation().walk([&](func::FuncOp function) {
      if (hasHeavyOp(function)) {
        weights.foldOps(function);
        foldIntoHeavyOps(function, weights);
      }
      if (foldOnly)
        return;
      Grouper grouper(function, chip);
      for (const Group &group : grouper.getGroups())
        if (group.launches > 1)
          wrap(group.inOrder());
    });
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createFusePass(Target target,
                                     const FusePassOptions &options) {
  return std::make_unique<FusePass>(std::move(target), options);
}

} // namespace opforge::npu
