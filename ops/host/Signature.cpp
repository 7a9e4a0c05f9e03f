#include "opforge/ops/host/Signature.h"

#include "opforge/ops/analysis/FunctionShapes.h"
#include "opforge/ops/ir/DimNames.h"

#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::npu {

/// The runtime can run our rules, but knows nothing of other dialects' ops.
static void addResultSizes(func::FuncOp function, Signature &signature) {
  auto needsNoExpression = [](Operation &op) {
    return isa<OperatorInterface, tensor::CastOp, func::ReturnOp>(op) ||
           op.hasTrait<OpTrait::ConstantLike>();
  };
  if (llvm::all_of(function.getOps(), needsNoExpression) ||
      !function.getBody().hasOneBlock())
    return;
  Callees callees(function);
  InferenceState state(callees);
  std::unique_ptr<FunctionShapes> shapes =
      FunctionShapes::infer(function, state, {.isEntry = true});
  for (auto [result, value] :
       llvm::enumerate(function.front().getTerminator()->getOperands())) {
    std::optional<TensorDesc> desc = shapes->find(value);
    for (size_t axis = 0;
         desc && desc->shape.hasRank() && axis < desc->shape.rank(); ++axis)
      if (desc->shape[axis].isSymbolic() && isKnownOnEntry(desc->shape[axis]))
        signature.resultSizes.push_back(
            {result, axis, toString(desc->shape[axis])});
  }
  for (const SymbolInfo &info : state.getSymbolInfos())
    if (info.kind == SymbolKind::InputDim && !signature.resultSizes.empty())
      signature.dims.push_back({info.name, info.argument, info.axis});
}

Signature readSignature(func::FuncOp function) {
  Signature signature;
  std::string place = describePlace(function.getLoc());
  for (unsigned argument = 0; argument < function.getNumArguments();
       ++argument) {
    std::vector<NamedDim> dims = *readDimNames(function, argument);
    for (auto [axis, dim] : llvm::enumerate(dims)) {
      if (dim.name.empty())
        continue;
      signature.dims.push_back({dim.name, argument, axis});
      std::string message = fmt::format("{}: argument {} has the bounds {}",
                                        place, argument, toString(dim));
      if (dim.range.min > 0)
        signature.requirements.push_back(
            {fmt::format("{} >= {}", dim.name, dim.range.min), message});
      if (dim.range.max < Interval().max)
        signature.requirements.push_back(
            {fmt::format("{} <= {}", dim.name, dim.range.max), message});
    }
  }
  std::vector<EntryCondition> conditions = *readConditions(function);
  for (const auto &[text, message] : conditions)
    signature.requirements.push_back(
        {text,
         message.empty() ? place + ": the function has a condition" : message});
  addResultSizes(function, signature);
  return signature;
}

} // namespace opforge::npu
