#include "opforge/ops/transforms/PaddingLanes.h"

#include "opforge/infershape/FormatRule.h"
#include "opforge/ops/Ops.h"
#include "opforge/ops/ir/Constants.h"
#include "opforge/ops/transforms/Conversions.h"
#include "opforge/ops/transforms/Weights.h"

#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::npu {
namespace {

enum class State : uint8_t {
  /// As they came from outside.
  Unknown,
  Zero,
  Dirty,
};

bool hasZeroLanes(ElementsAttr elements) {
  Result<ConstantData> constant = ConstantData::read(elements);
  if (!constant.ok())
    return false;
  const TensorDesc &desc = constant->getDesc();
  Attributes attributes =
      describeConversion(desc.blocking->layout, desc.blocking->layout);
  Result<std::vector<ComputedTensor>> cleaned = evaluate(
      {*getRegistry(elements.getContext()).find(TransDataOp::getOperatorName()),
       {&desc, 1},
       attributes},
      constant->data());
  return cleaned.ok() &&
         std::equal(constant->data(), constant->data() + desc.numBytes(),
                    cleaned->front().data.data());
}

/// Whether an elementwise op makes zero of its blocked operands' zeros, and of
/// its other operands, which must be constants of one element.
bool keepsZero(Operation *op, const OpContext &use) {
  constexpr uint64_t kZero = 0;
  std::vector<TensorDesc> scalars;
  std::vector<ConstantData> constants;
  SmallVector<const std::byte *> data;
  for (auto [operand, input] :
       llvm::zip_equal(op->getOperands(), use.getInputs())) {
    scalars.push_back({input.dtype, {}});
    data.push_back(reinterpret_cast<const std::byte *>(&kZero));
    if (input.blocking)
      continue;
    ElementsAttr elements = findWeights(operand);
    if (!elements || elements.size() != 1)
      return false;
    Result<ConstantData> constant = ConstantData::read(elements);
    if (!constant.ok())
      return false;
    data.back() = constants.emplace_back(*std::move(constant)).data();
  }
  Result<std::vector<ComputedTensor>> results =
      evaluate({use.getDef(), scalars, use.getAttributes()}, data);
  return results.ok() &&
         llvm::all_of(*results, [](const ComputedTensor &result) {
           return loadElement(result.data.data(), 0, result.desc.dtype) == 0;
         });
}

class LaneTracker {
public:
  explicit LaneTracker(const DenseSet<OpOperand *> &alsoNeeded)
      : alsoNeeded(alsoNeeded) {}

  void visit(Operation *op) {
    if (isa<TransDataOp>(op))
      states[op->getResult(0)] = State::Zero;
    else if (isa<YieldOp>(op))
      for (auto [inner, outer] :
           llvm::zip_equal(op->getOperands(), op->getParentOp()->getResults()))
        copyState(inner, outer);
    else if (llvm::any_of(op->getOperandTypes(), getLayoutAttr))
      visitConsumer(op);
    if (isa<tensor::CastOp>(op))
      copyState(op->getOperand(0), op->getResult(0));
  }

private:
  void copyState(Value from, Value to) {
    State state = stateOf(from);
    states[to] = state;
  }

  State stateOf(Value value) {
    if (getLayoutAttr(value.getType()))
      if (Result<TensorDesc> desc = describeType(value.getType());
          desc.ok() && isUnpadded(*desc).isProven())
        return State::Zero;
    auto [entry, isNew] = states.try_emplace(value, State::Unknown);
    if (ElementsAttr elements = findWeights(value);
        isNew && elements && getLayoutAttr(value.getType()) &&
        hasZeroLanes(elements))
      entry->second = State::Zero;
    return entry->second;
  }

  void visitConsumer(Operation *op) {
    const OpDef *def = findDef(op);
    if (def && def->getFormatRule())
      return visitWithRule(cast<OperatorInterface>(op));
    for (OpOperand &use : op->getOpOperands()) {
      bool readsNothing = def &&
                          def->checkInputCount(op->getNumOperands()).ok() &&
                          def->inputAt(use.getOperandNumber()).isShapeOnly;
      if (!readsNothing && getLayoutAttr(use.get().getType()) &&
          (alsoNeeded.contains(&use) || stateOf(use.get()) == State::Dirty))
        clean(use);
    }
  }

  void visitWithRule(OperatorInterface op) {
    Result<OperatorUse> use = OperatorUse::fromOperands(op);
    Result<BlockedUse> blocked =
        use.ok() ? inferBlocked(use->getContext()) : use.error();
    // A rule that lacks a value cannot say what it will need.
    bool isOpen = !blocked.ok() || blocked->outputs.front().mayBeBlocked;
    bool inputsAreZero = true;
    bool fillsAreZero = true;
    for (OpOperand &operand : op->getOpOperands()) {
      if (!getLayoutAttr(operand.get().getType())) {
        fillsAreZero &=
            !isOpen && blocked->lanes == Lanes::Kept &&
            (findDef(op)->inputAt(operand.getOperandNumber()).needsValue ||
             isAllZeros(operand.get()));
        continue;
      }
      if (isOpen || blocked->needsZeroLanes)
        clean(operand);
      inputsAreZero &= stateOf(operand.get()) == State::Zero;
    }
    Lanes lanes = isOpen ? Lanes::Dirty : blocked->lanes;
    bool isZero = lanes == Lanes::Zero ||
                  (lanes == Lanes::Kept && inputsAreZero && fillsAreZero) ||
                  (lanes == Lanes::Computed && inputsAreZero &&
                   keepsZero(op, use->getContext()));
    for (Value result : op->getResults())
      states[result] = isZero ? State::Zero : State::Dirty;
  }

  void clean(OpOperand &use) {
    Value value = use.get();
    if (stateOf(value) == State::Zero)
      return;
    Value &copy = cleaned[value];
    if (!copy) {
      OpBuilder builder(value.getContext());
      setInsertionPointFor(builder, value, use.getOwner());
      copy = castIfNeeded(
          builder,
          convert(builder, value.getLoc(), value,
                  getLayoutAttr(value.getType()).getLayout(),
                  describeCause(use.getOwner()) + ", which needs zero lanes",
                  nullptr),
          value.getType());
      states[copy] = State::Zero;
    }
    use.set(copy);
  }

  const DenseSet<OpOperand *> &alsoNeeded;
  DenseMap<Value, State> states;
  DenseMap<Value, Value> cleaned;
};

} // namespace

void cleanLanes(Operation *root, const DenseSet<OpOperand *> &alsoNeeded) {
  LaneTracker tracker(alsoNeeded);
  root->walk<WalkOrder::PreOrder>([&](Operation *op) { tracker.visit(op); });
}

} // namespace opforge::npu
