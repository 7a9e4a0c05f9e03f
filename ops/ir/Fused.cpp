#include "opforge/ops/ir/Fused.h"

#include "opforge/ops/ir/Adapter.h"
#include "opforge/ops/ir/Locations.h"

#include <llvm/ADT/SetVector.h>

using namespace mlir;

namespace opforge::npu {

LogicalResult FusedOp::verifyRegions() {
  auto yield = dyn_cast<YieldOp>(getBody()->back());
  if (!yield)
    return emitOpError("ends with '")
           << getBody()->back().getName() << "', expected 'npu.yield'";
  if (yield.getValue().getType() != getType())
    return yield.emitOpError("gives ")
           << yield.getValue().getType() << ", expected " << getType();
  return success();
}

void dissolveFusions(Operation *root) {
  IRRewriter rewriter(root->getContext());
  root->walk([&](FusedOp op) {
    Operation *yield = op.getBody()->getTerminator();
    rewriter.inlineBlockBefore(op.getBody(), op);
    rewriter.replaceOp(op, yield->getOperands());
    rewriter.eraseOp(yield);
  });
}

FusedLaunch FusedLaunch::of(ArrayRef<Operation *> ops) {
  llvm::SetVector<Value> inputs;
  for (Operation *op : ops)
    for (Value operand : op->getOperands())
      if (!llvm::is_contained(ops, operand.getDefiningOp()))
        inputs.insert(operand);
  DenseMap<Value, int64_t> numbers;
  for (Value input : inputs)
    numbers.try_emplace(input, numbers.size());

  Builder builder(ops.front());
  SmallVector<Attribute> steps;
  for (Operation *op : ops) {
    auto step = cast<OperatorInterface>(op);
    steps.push_back(StepAttr::get(
        op->getContext(), step.getOperatorName(),
        builder.getDenseI64ArrayAttr(llvm::map_to_vector(
            op->getOperands(), [&](Value value) { return numbers.at(value); })),
        step.getOperatorAttrs(), cast<TensorType>(op->getResult(0).getType()),
        builder.getStringAttr(describePlace(op->getLoc()))));
    numbers.try_emplace(op->getResult(0), numbers.size());
  }
  return {SmallVector<Value>(inputs.getArrayRef()),
          builder.getArrayAttr(steps)};
}

Result<std::vector<FusedStep>> readSteps(ArrayAttr steps) {
  std::vector<FusedStep> read;
  if (!steps)
    return read;
  for (StepAttr step : steps.getAsRange<StepAttr>()) {
    OPFORGE_ASSIGN(Attributes attributes, toAttributes(step.getAttrs()));
    OPFORGE_ASSIGN(TensorDesc type, describeType(step.getResult()));
    ArrayRef<int64_t> inputs = step.getInputs();
    read.push_back({step.getOp().str(), std::move(attributes),
                    std::vector<size_t>(inputs.begin(), inputs.end()),
                    std::move(type), step.getPlace().str()});
  }
  return read;
}

} // namespace opforge::npu
