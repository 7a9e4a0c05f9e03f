#include "opforge/ops/ir/CreateOperator.h"

#include "opforge/infershape/Rules.h"
#include "opforge/ops/ir/Adapter.h"

using namespace mlir;

namespace opforge::npu {

constexpr StringLiteral kCustomOp = "npu.custom";

BuiltinOps listBuiltinOps(MLIRContext *context) {
  // A mnemonic is its operator's name, but for case and underscores.
  llvm::StringMap<OperationName> byLetters;
  for (RegisteredOperationName op : context->getRegisteredOperations()) {
    if (!isa<NpuDialect>(op.getDialect()))
      continue;
    std::string letters = op.stripDialect().str();
    std::erase(letters, '_');
    byLetters.try_emplace(letters, op);
  }
  Registry registry;
  registerShapeRules(registry);
  BuiltinOps builtins;
  for (const auto &[name, def] : registry.entries())
    builtins.try_emplace(
        name, byLetters.try_emplace(StringRef(name).lower(), kCustomOp, context)
                  .first->second);
  return builtins;
}

Operation *createOperator(OpBuilder &builder, const BuiltinOps &builtins,
                          Location loc, StringRef name, ValueRange inputs,
                          const Attributes &attributes,
                          ArrayRef<TensorDesc> outputs) {
  MLIRContext *context = builder.getContext();
  auto builtin = builtins.find(name);
  OperationState state(loc, builtin == builtins.end()
                                ? OperationName(kCustomOp, context)
                                : builtin->second);
  state.addOperands(inputs);
  for (const TensorDesc &output : outputs)
    state.addTypes(toTensorType(output, context));
  state.addAttributes(toDictionary(attributes, context).getValue());
  if (state.name.getStringRef() == kCustomOp)
    state.attributes.set("operator_name", builder.getStringAttr(name));
  return builder.create(state);
}

} // namespace opforge::npu
