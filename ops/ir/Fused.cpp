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
  if (yield.getOperandTypes() != getResultTypes())
    return yield.emitOpError("gives ")
           << yield.getOperandTypes() << ", expected " << getResultTypes();
  return success();
}

bool dissolveFusions(Operation *root) {
  bool foundOne = false;
  IRRewriter rewriter(root->getContext());
  root->walk([&](FusedOp op) {
    Operation *yield = op.getBody()->getTerminator();
    rewriter.inlineBlockBefore(op.getBody(), op);
    rewriter.replaceOp(op, yield->getOperands());
    rewriter.eraseOp(yield);
    foundOne = true;
  });
  return foundOne;
}

FusedLaunch FusedLaunch::of(ArrayRef<Operation *> ops, ValueRange outputs) {
  llvm::SmallSetVector<Value, 8> inputs;
  for (Operation *op : ops)
    for (Value operand : op->getOperands())
      if (!llvm::is_contained(ops, operand.getDefiningOp()))
        inputs.insert(operand);
  llvm::SmallDenseMap<Value, int64_t, 32> numbers;
  for (Value input : inputs)
    numbers.try_emplace(input, numbers.size());

  Builder builder(ops.front());
  SmallVector<Attribute> steps;
  for (Operation *op : ops) {
    auto step = cast<OperatorInterface>(op);
    SmallVector<int64_t> outputNumbers;
    for (Value result : op->getResults()) {
      auto found = llvm::find(outputs, result);
      outputNumbers.push_back(found == outputs.end() ? -1
                                                     : found - outputs.begin());
      numbers.try_emplace(result, numbers.size());
    }
    steps.push_back(StepAttr::get(
        op->getContext(), step.getOperatorName(),
        builder.getDenseI64ArrayAttr(llvm::map_to_vector(
            op->getOperands(), [&](Value value) { return numbers.at(value); })),
        step.getOperatorAttrs(), builder.getTypeArrayAttr(op->getResultTypes()),
        builder.getDenseI64ArrayAttr(outputNumbers),
        builder.getStringAttr(describePlace(op->getLoc()))));
  }
  return {SmallVector<Value>(inputs.getArrayRef()),
          builder.getArrayAttr(steps)};
}

Result<std::vector<FusedStep>> readSteps(ArrayAttr steps) {
  std::vector<FusedStep> read;
  if (!steps)
    return read;
  read.reserve(steps.size());
  for (StepAttr step : steps.getAsRange<StepAttr>()) {
    OPFORGE_ASSIGN(Attributes attributes, toAttributes(step.getAttrs()));
    std::vector<FusedStep::Value> results;
    for (auto [entry, output] :
         llvm::zip(step.getResults(), step.getOutputs().asArrayRef())) {
      auto type = dyn_cast<TypeAttr>(entry);
      if (!type)
        return makeError("has a step with the result {}, expected a type",
                         printed(entry));
      OPFORGE_ASSIGN(results.emplace_back().type,
                     describeType(type.getValue()));
      if (output >= 0)
        results.back().output = output;
    }
    ArrayRef<int64_t> inputs = step.getInputs();
    read.push_back({step.getOp().str(), std::move(attributes),
                    std::vector<size_t>(inputs.begin(), inputs.end()),
                    std::move(results), step.getPlace().str()});
  }
  return read;
}

} // namespace opforge::npu
