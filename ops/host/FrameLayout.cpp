#include "opforge/ops/host/FrameLayout.h"

#include "opforge/ops/host/Slots.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::npu {

/// Makes one block's steps. It walks backwards, so that the first mention of a
/// slot is its last use. A block frees only the slots that it fills: what a
/// region reads from outside lives until the region's op is done.
class FrameLayout::BlockPlanner {
public:
  static std::vector<Step> plan(const FrameLayout &layout, Region &region) {
    if (region.empty())
      return {};
    BlockPlanner planner(layout, region.front());
    for (Operation &op : llvm::reverse(region.front()))
      planner.add(&op);
    planner.addFrees(region.getParentOp(),
                     planner.takeDying(region.getArguments()));
    std::ranges::reverse(planner.steps);
    return std::move(planner.steps);
  }

private:
  using Kind = Step::Kind;
  using Slots = SmallVector<int64_t, 2>;

  BlockPlanner(const FrameLayout &layout, Block &block) : layout(layout) {
    if (!isa<func::FuncOp>(block.getParentOp()))
      unfreed.insert_range(layout.slotsOf(block.getArguments()));
    for (Operation &op : block)
      if (!isa<tensor::CastOp>(op) && !isSlotConstant(&op))
        unfreed.insert_range(layout.slotsOf(op.getResults()));
  }

  Slots takeDying(ValueRange values) {
    Slots dying = layout.slotsOf(values);
    llvm::erase_if(dying, [&](int64_t slot) { return !unfreed.erase(slot); });
    return dying;
  }

  void addFrees(Operation *op, Slots frees) {
    if (!frees.empty())
      steps.push_back({Kind::Move, op, {}, {}, std::move(frees)});
  }

  void addMove(Operation *op, Slots outputs) {
    if (!outputs.empty())
      steps.push_back({Kind::Move, op, layout.slotsOf(op->getOperands()),
                       std::move(outputs), takeDying(op->getOperands())});
  }

  void addComputation(Kind kind, Operation *op) {
    Slots frees = takeDying(op->getOperands());
    frees.append(takeDying(op->getResults()));
    steps.push_back({kind, op, layout.slotsOf(op->getOperands()),
                     layout.slotsOf(op->getResults()), std::move(frees)});
  }

  void addControlFlow(Kind kind, Operation *op, int64_t condition) {
    Slots frees = takeDying(op->getResults());
    op->walk([&](Operation *inner) {
      if (inner != op || kind == Kind::If)
        frees.append(takeDying(inner->getOperands()));
    });
    addFrees(op, std::move(frees));
    Step step{kind, op, {condition}};
    for (Region &region : op->getRegions())
      step.regions.push_back(plan(layout, region));
    steps.push_back(std::move(step));
  }

  void add(Operation *op) {
    auto loop = dyn_cast<scf::WhileOp>(op->getParentOp());
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](LaunchOp) { addComputation(Kind::Launch, op); })
        .Case([&](func::CallOp) { addComputation(Kind::Call, op); })
        // It reads no data, so it keeps nothing alive.
        .Case([&](tensor::CastOp) {
          steps.push_back({Kind::Check, op, layout.slotsOf(op->getOperands())});
        })
        .Case([&](scf::IfOp branch) {
          addControlFlow(Kind::If, op, layout.slotOf.at(branch.getCondition()));
        })
        .Case([&](scf::WhileOp inner) {
          addControlFlow(Kind::While, op, layout.conditionOf.at(op));
          addMove(op, layout.slotsOf(inner.getBeforeArguments()));
        })
        .Case([&](scf::ConditionOp) {
          Slots outputs{layout.conditionOf.at(loop)};
          outputs.append(layout.slotsOf(loop.getResults()));
          addMove(op, std::move(outputs));
        })
        .Case([&](scf::YieldOp) {
          addMove(op, loop ? layout.slotsOf(loop.getBeforeArguments())
                           : layout.slotsOf(op->getParentOp()->getResults()));
        })
        // Results are never freed.
        .Case([&](func::ReturnOp) { takeDying(op->getOperands()); });
  }

  const FrameLayout &layout;
  DenseSet<int64_t> unfreed;
  std::vector<Step> steps;
};

LogicalResult FrameLayout::addSlots(ValueRange values) {
  for (Value value : values) {
    if (Result<TensorDesc> desc = describeSlot(value.getType()); !desc.ok()) {
      auto argument = dyn_cast<BlockArgument>(value);
      return emitError(value.getLoc())
             << (argument
                     ? "argument #" + std::to_string(argument.getArgNumber())
                     : "the value")
             << " " << desc.error().message;
    }
    slotOf[value] = std::ssize(slots);
    slots.push_back(
        {getSlotType(value.getType()), value.getLoc(), getSlotConstant(value)});
  }
  return success();
}

LogicalResult FrameLayout::addSlots(Operation *op) {
  if (auto cast = dyn_cast<tensor::CastOp>(op)) {
    int64_t slot = slotOf.at(cast.getSource());
    slotOf[cast] = slot;
    return success();
  }
  if (op->use_empty() && isSlotConstant(op))
    return success();
  if (failed(addSlots(op->getResults())))
    return failure();
  auto loop = dyn_cast<scf::WhileOp>(op);
  if (!loop)
    return success();
  // The condition passes its values on before it is known whether to the body
  // or out of the loop.
  for (auto [argument, slot] :
       llvm::zip_equal(loop.getAfterArguments(), slotsOf(loop.getResults())))
    slotOf[argument] = slot;
  conditionOf[loop] = std::ssize(slots);
  slots.push_back({getSlotType(loop.getConditionOp().getCondition().getType()),
                   loop.getLoc(), nullptr});
  return addSlots(loop.getBeforeArguments());
}

FailureOr<FrameLayout> FrameLayout::compute(func::FuncOp function) {
  FrameLayout layout;
  auto visit = [&](Operation *op) -> WalkResult { return layout.addSlots(op); };
  if (failed(layout.addSlots(function.getArguments())) ||
      function.getBody().walk<WalkOrder::PreOrder>(visit).wasInterrupted())
    return failure();
  layout.steps = BlockPlanner::plan(layout, function.getBody());
  return layout;
}

SmallVector<int64_t, 2> FrameLayout::slotsOf(ValueRange values) const {
  return llvm::map_to_vector<2>(values,
                                [&](Value value) { return slotOf.at(value); });
}

} // namespace opforge::npu
