#include "opforge/ops/FrameLayout.h"

#include "opforge/ops/Adapter.h"

#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace opforge::npu {

static bool isTensorConstant(Operation &op) {
  ElementsAttr value;
  return matchPattern(&op, m_Constant(&value));
}

static LogicalResult checkLowerable(func::FuncOp function) {
  bool lowerable = true;
  DenseSet<OperationName> reported;
  for (Operation &op : function.getOps()) {
    if (isa<LaunchOp, tensor::CastOp, func::ReturnOp>(op) ||
        matchPattern(&op, m_Constant()))
      continue;
    lowerable = false;
    if (!reported.insert(op.getName()).second)
      continue;
    if (isa<OperatorInterface>(op))
      op.emitOpError("is not tiled, expected --npu-tile to run first");
    else if (isa<func::CallOp>(op))
      op.emitOpError("cannot be lowered, expected a call that can be inlined: "
                     "not recursive, and to a function with a body");
    else
      op.emitOpError("cannot be lowered to kernel calls, expected only npu "
                     "ops, tensor constants, tensor.cast and func.call");
  }
  if (lowerable && !function.getBody().hasOneBlock())
    return function.emitOpError("has several blocks, expected one");
  return success(lowerable);
}

LogicalResult FrameLayout::addSlot(Value value) {
  auto fail = [&](const Twine &message) {
    auto argument = dyn_cast<BlockArgument>(value);
    return emitError(value.getLoc())
           << (argument ? "argument #" + std::to_string(argument.getArgNumber())
                        : "the value")
           << " " << message;
  };
  if (Result<TensorDesc> desc = describeType(value.getType()); !desc.ok())
    return fail(desc.error().message);
  if (auto ranked = dyn_cast<RankedTensorType>(value.getType());
      ranked && ranked.getEncoding() && !getLayoutAttr(ranked))
    return fail("has the encoding " + printed(ranked.getEncoding()) +
                ", expected none or an #npu.layout");
  slotOf[value] = std::ssize(slots);
  slots.push_back(value);
  return success();
}

void FrameLayout::findLastUses(Block &body) {
  // Walking backwards, the first mention of a slot is its last use.
  BitVector live(slots.size());
  for (int64_t slot : slotsOf(body.getTerminator()->getOperands()))
    live.set(slot);
  for (LaunchOp launch : llvm::reverse(body.getOps<LaunchOp>())) {
    for (Value value :
         llvm::concat<Value>(launch.getInputs(), launch.getOutputs())) {
      int64_t slot = slotOf.at(value);
      if (!live.test(slot) && slots[slot].getDefiningOp<LaunchOp>())
        frees[launch].push_back(slot);
      live.set(slot);
    }
  }
}

FailureOr<FrameLayout> FrameLayout::compute(func::FuncOp function) {
  if (failed(checkLowerable(function)))
    return failure();
  FrameLayout layout;
  for (Value argument : function.getArguments())
    if (failed(layout.addSlot(argument)))
      return failure();
  for (Operation &op : function.getOps()) {
    if (auto cast = dyn_cast<tensor::CastOp>(op)) {
      int64_t slot = layout.slotOf.at(cast.getSource());
      layout.slotOf[cast] = slot;
      continue;
    }
    if (op.use_empty() && !isa<LaunchOp>(op))
      continue;
    for (Value result : op.getResults())
      if (failed(layout.addSlot(result)))
        return failure();
    if (!isa<LaunchOp>(op) && !isTensorConstant(op))
      return op.emitOpError("has no elements, expected a dense, sparse or "
                            "dense_resource constant");
  }
  layout.findLastUses(function.front());
  return layout;
}

SmallVector<int64_t> FrameLayout::slotsOf(ValueRange values) const {
  return llvm::map_to_vector(values,
                             [&](Value value) { return slotOf.at(value); });
}

} // namespace opforge::npu
