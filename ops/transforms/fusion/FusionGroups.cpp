// A group grows backwards from its last op. Ops are known by their plans at the
// default sizes, so a plugin's fuse too. The runtime plans each group again for
// the real sizes.

#include "opforge/ops/transforms/fusion/FusionGroups.h"

#include "opforge/infershape/Infer.h"
#include "opforge/ops/analysis/CostShapes.h"
#include "opforge/ops/ir/Fused.h"
#include "opforge/tiling/fusion/MapReduceFusion.h"
#include "opforge/tiling/ops/index/Gather.h"

#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace opforge::npu {
namespace {

enum class PlanKind : uint8_t {
  Other,
  View,
  Move,
  Elementwise,
  RowWise,
  Heavy
};

struct PlannedOp {
  PlanKind kind = PlanKind::Other;
  /// The positions that it visits, if it is not heavy.
  int64_t size = 0;
  /// Whether it makes one value for each row of a reduction, its own or not.
  bool isPerRow = false;
};

struct GrowingGroup {
  /// That of the whole: a move, or one of the two map-reduce kinds.
  PlannedOp plan;
  /// Without the heavy op.
  FusionGroup members;
  /// It reads nothing that the others make, and runs first.
  Operation *heavy = nullptr;
  /// Those that are not views.
  size_t launches = 1;
  /// Whether all members are elementwise ops with results of one shape.
  bool isPlainChain = true;

  Operation *last() const { return members.ops.back(); }
  /// Casts have room of their own, so that a change of type parts no group.
  bool hasRoomFor(Operation *op) const {
    constexpr size_t kMostOps = 12;
    size_t steps = members.ops.size() + (heavy ? 1 : 0);
    size_t casts = llvm::count_if(members.ops, llvm::IsaPred<CastOp>);
    return steps < kMaxFusedSteps &&
           (isa<CastOp>(op) || steps - casts < kMostOps);
  }
};

class Grouper {
public:
  Grouper(FunctionOpInterface function, const Target &target)
      : target(target), shapes(function) {
    shapes.assumeDefaultSizes();
    SmallVector<Operation *> ops;
    function.walk([&](OperatorInterface op) {
      if (!isa<LaunchOp>(op) && op->getNumResults() > 0 &&
          op->getNumRegions() == 0) {
        ops.push_back(op);
        plans[op] = planAlone(op);
      }
    });
    for (Operation *op : llvm::reverse(ops))
      visit(op);
    if (target.isHost())
      for (GrowingGroup &group : groups)
        growIntoAttention(group);
  }

  std::vector<FusionGroup> takeGroups() {
    std::vector<FusionGroup> taken;
    for (GrowingGroup &group : groups) {
      if (group.heavy)
        group.members.ops.insert(group.members.ops.begin(), group.heavy);
      if (group.launches > 1)
        taken.push_back(std::move(group.members));
    }
    return taken;
  }

private:
  PlannedOp classify(const Result<OperatorUse> &use) const {
    if (!use.ok())
      return {};
    OpContext op = use->getContext();
    Result<std::vector<TensorDesc>> outputs = inferShapes(op, LogLevel::Trace);
    if (!outputs.ok() || !canPlan(op) ||
        llvm::any_of(op.getInputs(), std::mem_fn(&TensorDesc::mayBeBlocked)))
      return {};
    bool hasOneResult = outputs->size() == 1;
    if (op.getDef().isHeavy())
      return {hasOneResult ? PlanKind::Heavy : PlanKind::Other};
    Result<Plan> plan = planOp(op, *outputs, target, LogLevel::Trace);
    if (!plan.ok())
      return {};
    if (hasOneResult &&
        (plan->loops.find<View>() || plan->loops.find<StridedMap>()))
      return {plan->loops.find<View>() ? PlanKind::View : PlanKind::Move,
              outputs->front().numStored()};
    // The host can also go on with the rows that it has gathered.
    if (const auto *gather = plan->loops.find<IndexLoops>();
        gather && target.isHost() &&
        kindOf(gather->dtype) == DTypeKind::Float &&
        gather->sizes.inner >= kShortestFusedRun)
      return {PlanKind::Heavy};
    const auto *nest = plan->loops.find<MapReduceLoops>();
    if (!nest || nest->program.mayFail() || nest->hasStridedRows())
      return {};
    return {nest->hasRows() ? PlanKind::RowWise : PlanKind::Elementwise,
            nest->numPositions(), nest->writes.front().isPerRow};
  }

  PlannedOp planAlone(OperatorInterface op) const {
    PlannedOp plan = classify(shapes.useOf(op));
    auto isRowValue = [&](Value operand) {
      return plans.lookup(operand.getDefiningOp()).isPerRow &&
             shapes.find(operand)->shape.numElements().is(plan.size);
    };
    if (plan.kind == PlanKind::Elementwise || plan.kind == PlanKind::View)
      plan.isPerRow = llvm::any_of(op->getOperands(), isRowValue);
    return plan;
  }

  /// The group of the first op that uses `op`, if `op` may move into it.
  GrowingGroup *findUser(Operation *op) const {
    Block *block = op->getBlock();
    Operation *first = nullptr;
    for (Operation *user : op->getUsers()) {
      Operation *inBlock = block->findAncestorOpInBlock(*user);
      if (!inBlock)
        return nullptr;
      if (!first || inBlock->isBeforeInBlock(first))
        first = inBlock;
    }
    GrowingGroup *group = groupOf.lookup(first);
    if (!group || !group->hasRoomFor(op))
      return nullptr;
    auto allows = [&](OpOperand &use) {
      Operation *user = use.getOwner();
      if (groupOf.lookup(user) == group)
        return !findDef(user)->inputAt(use.getOperandNumber()).needsValue;
      // A further output, such as the residual sum before a normalization.
      return group->plan.kind == PlanKind::RowWise &&
             group->last()->isBeforeInBlock(
                 block->findAncestorOpInBlock(*user));
    };
    return llvm::all_of(op->getUses(), allows) ? group : nullptr;
  }

  bool hasShapeOfLast(Operation *op, const GrowingGroup &group) const {
    TensorDesc own = *shapes.find(op->getResult(0));
    TensorDesc last = *shapes.find(group.last()->getResult(0));
    own.dtype = last.dtype;
    return own.blocking.has_value() == last.blocking.has_value() &&
           conforms(own, last);
  }

  /// Whether its result can be left in the output, for the others to change.
  bool canBeHead(Operation *op, const GrowingGroup &group) const {
    auto isElementwise = [&](Operation *user) {
      return plans.lookup(user).kind == PlanKind::Elementwise;
    };
    return group.plan.kind == PlanKind::Elementwise && !group.heavy &&
           group.last()->getNumResults() == 1 &&
           llvm::all_of(op->getUsers(), isElementwise) &&
           hasShapeOfLast(op, group) &&
           getElementTypeOrSelf(op->getResult(0)) ==
               getElementTypeOrSelf(group.last()->getResult(0));
  }

  /// A smaller value would be computed again for each element that it meets.
  static bool isWorthTrying(const PlannedOp &op, const GrowingGroup &group) {
    bool isMove = op.kind == PlanKind::Move || op.kind == PlanKind::View;
    if (group.plan.kind == PlanKind::Move)
      return isMove;
    if (op.kind == PlanKind::RowWise)
      return !group.heavy;
    if (isMove)
      return op.isPerRow ||
             op.size >= std::max(group.plan.size, kShortestFusedRun);
    return op.kind == PlanKind::Elementwise &&
           (op.isPerRow || op.size >= group.plan.size);
  }

  bool join(Operation *op, const PlannedOp &plan, GrowingGroup &group) {
    if (plan.kind == PlanKind::Heavy) {
      if (canBeHead(op, group)) {
        group.heavy = op;
        takenProducts.insert(op);
      }
      return group.heavy == op;
    }
    FusionGroup grown = group.members;
    grown.ops.insert(grown.ops.begin(), op);
    // The commonest case needs no trial.
    bool staysPlain = group.isPlainChain &&
                      plan.kind == PlanKind::Elementwise &&
                      hasShapeOfLast(op, group);
    if (!staysPlain) {
      if (!isWorthTrying(plan, group))
        return false;
      FusedLaunch launch = FusedLaunch::of(grown.ops, grown.findOutputs());
      PlannedOp whole = classify(shapes.useOf(launch.steps, launch.inputs));
      if (whole.kind == PlanKind::Other ||
          (group.plan.kind == PlanKind::Move && whole.kind != PlanKind::Move))
        return false;
      group.plan = whole;
      group.isPlainChain = false;
    }
    group.members = std::move(grown);
    groupOf[op] = &group;
    return true;
  }

  void visit(Operation *op) {
    PlannedOp plan = plans.lookup(op);
    if (plan.kind == PlanKind::Other)
      return;
    if (GrowingGroup *group = findUser(op); group && join(op, plan, *group))
      group->launches += plan.kind == PlanKind::View ? 0 : 1;
    else if (plan.kind != PlanKind::View && plan.kind != PlanKind::Heavy)
      groupOf[op] = &groups.emplace_back(
          GrowingGroup{.plan = plan,
                       .members = {{op}},
                       .isPlainChain = plan.kind == PlanKind::Elementwise});
  }

  /// Takes in the product that makes a row-wise group's scores, and the one
  /// that uses its result, if they run as attention.
  void growIntoAttention(GrowingGroup &group) {
    auto isFreeProduct = [&](Operation *op) {
      return plans.lookup(op).kind == PlanKind::Heavy &&
             !takenProducts.contains(op) &&
             op->getBlock() == group.last()->getBlock();
    };
    if (group.plan.kind != PlanKind::RowWise || !group.last()->hasOneUse() ||
        group.members.ops.size() + 2 > kMaxFusedSteps ||
        !isFreeProduct(*group.last()->user_begin()))
      return;
    FusionGroup grown = group.members;
    grown.ops.push_back(*group.last()->user_begin());
    grown.ops.insert(grown.ops.begin(), nullptr);
    for (Operation *member : group.members.ops)
      for (Value operand : member->getOperands()) {
        grown.ops.front() = operand.getDefiningOp();
        if (isFreeProduct(grown.ops.front()) && runsAsAttention(grown)) {
          takenProducts.insert_range(
              std::array{grown.ops.front(), grown.ops.back()});
          group.members = std::move(grown);
          group.launches += 2;
          return;
        }
      }
  }

  bool runsAsAttention(const FusionGroup &group) const {
    SmallVector<Value> outputs = group.findOutputs();
    if (outputs.size() != 1)
      return false;
    FusedLaunch launch = FusedLaunch::of(group.ops, outputs);
    Result<OperatorUse> use = shapes.useOf(launch.steps, launch.inputs);
    if (!use.ok())
      return false;
    OpContext op = use->getContext();
    Result<std::vector<TensorDesc>> results = inferShapes(op, LogLevel::Trace);
    if (!results.ok() || !canPlan(op))
      return false;
    Result<Plan> plan = planOp(op, *results, target, LogLevel::Trace);
    return plan.ok() && plan->loops.find<AttentionLoops>();
  }

  const Target &target;
  CostShapes shapes;
  DenseMap<Operation *, PlannedOp> plans;
  std::deque<GrowingGroup> groups;
  DenseMap<Operation *, GrowingGroup *> groupOf;
  /// The heavy ops that a group has.
  DenseSet<Operation *> takenProducts;
};

} // namespace

SmallVector<Value> FusionGroup::findOutputs() const {
  SmallVector<Value> outputs;
  auto isOutside = [&](Operation *user) {
    return !llvm::is_contained(ops, user);
  };
  for (Operation *op : llvm::reverse(ops))
    for (Value result : op->getResults())
      if (result == ops.back()->getResult(0) ||
          llvm::any_of(result.getUsers(), isOutside))
        outputs.push_back(result);
  return outputs;
}

std::vector<FusionGroup> findFusionGroups(FunctionOpInterface function,
                                          const Target &target) {
  return Grouper(function, target).takeGroups();
}

} // namespace opforge::npu
