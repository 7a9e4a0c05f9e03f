#include "opforge/ops/transforms/Evaluate.h"

#include "opforge/infershape/FormatRule.h"
#include "opforge/kernels/launch/PreparedOp.h"
#include "opforge/ops/ir/Constants.h"

using namespace mlir;

namespace opforge::npu {

Result<std::vector<ComputedTensor>>
evaluate(const OpContext &op, ArrayRef<const std::byte *> inputs) {
  OPFORGE_ASSIGN(PreparedOp prepared, PreparedOp::prepare(op, Target::host()));
  std::vector<ComputedTensor> results;
  std::vector<std::byte *> outputs;
  for (const TensorDesc &output : prepared.getOutputs()) {
    OPFORGE_ASSIGN(Buffer data, Buffer::allocate(output.numBytes()));
    outputs.push_back(data.data());
    results.push_back({output, std::move(data)});
  }
  OPFORGE_ASSIGN(Buffer workspace,
                 Buffer::allocate(prepared.getPlan().workspaceBytes));
  OPFORGE_TRY(prepared.run({inputs, outputs, workspace.data()}));
  return results;
}

Result<std::vector<ComputedTensor>> evaluate(OperatorInterface op,
                                             ArrayRef<Attribute> operands) {
  OPFORGE_ASSIGN(OperatorUse use, OperatorUse::fromOperands(op));
  if (use.getContext().getDef().getFormatRule() &&
      hasBlockedInput(use.getContext()))
    return makeError("may depend on its padding lanes");
  std::vector<ConstantData> constants;
  std::vector<const std::byte *> inputs;
  for (auto [index, operand] : llvm::enumerate(operands)) {
    OPFORGE_TRY(use.setConstant(index, operand));
    OPFORGE_ASSIGN(ConstantData constant,
                   ConstantData::read(cast<ElementsAttr>(operand)));
    inputs.push_back(constants.emplace_back(std::move(constant)).data());
  }
  OPFORGE_ASSIGN(std::vector<TensorDesc> results, use.inferResults());
  for (auto [type, result] : llvm::zip_equal(op->getResultTypes(), results))
    if (result.blocking && refineType(cast<TensorType>(type), result) != type)
      return makeError("a constant of this type would lose the layout");
  return evaluate(use.getContext(), inputs);
}

} // namespace opforge::npu
