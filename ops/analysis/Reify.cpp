#include "opforge/ops/analysis/Reify.h"

using namespace mlir;

namespace opforge::npu {

Result<ReifiedOp> ReifiedOp::create(OperatorInterface op, ValueRange operands,
                                    IndexSymbols &symbols) {
  OPFORGE_ASSIGN(OperatorUse use, OperatorUse::fromOperands(op));
  const OpDef &def = use.getContext().getDef();
  OPFORGE_TRY(def.checkInputCount(operands.size()));
  for (auto [index, operand] : llvm::enumerate(operands)) {
    std::string name = use.getContext().inputName(index);
    OPFORGE_TRY(symbols.nameSizes(use.getInput(index), operand, name));
    if (def.inputAt(index).needsValue)
      symbols.nameElements(use.getInput(index), operand, name);
  }
  OPFORGE_ASSIGN(std::vector<TensorDesc> results,
                 use.inferResults(LogLevel::Trace));
  return ReifiedOp{std::move(use), std::move(results)};
}

} // namespace opforge::npu
