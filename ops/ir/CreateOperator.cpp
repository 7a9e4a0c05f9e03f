#include "opforge/ops/ir/CreateOperator.h"

#include "opforge/infershape/Rules.h"
#include "opforge/ops/Ops.h"
#include "opforge/ops/ir/Adapter.h"

#include <llvm/ADT/StringSet.h>

using namespace mlir;

namespace opforge::npu {

/// The name of each op, by the name of its operator.
template <typename... Ops>
static llvm::StringMap<StringRef> listOpNames() {
  llvm::StringMap<StringRef> names;
  auto add = [&]<typename Op>(std::type_identity<Op>) {
    if constexpr (requires { Op::getOperatorName(); })
      names[Op::getOperatorName()] = Op::getOperationName();
  };
  (add(std::type_identity<Ops>()), ...);
  return names;
}

bool isBuiltinOperator(StringRef name) {
  static const llvm::StringSet<> kNames = [] {
    Registry builtins;
    registerShapeRules(builtins);
    return llvm::StringSet<>(llvm::from_range,
                             llvm::make_first_range(builtins.entries()));
  }();
  return kNames.contains(name);
}

Operation *createOperator(OpBuilder &builder, Location loc, StringRef name,
                          ValueRange inputs, const Attributes &attributes,
                          ArrayRef<TensorDesc> outputs) {
  static const llvm::StringMap<StringRef> kOpNames = listOpNames<
#define GET_OP_LIST
#include "opforge/ops/Ops.cpp.inc"
      >();
  MLIRContext *context = builder.getContext();
  bool isCustom = !kOpNames.contains(name);
  OperationState state(loc, isCustom ? CustomOp::getOperationName()
                                     : kOpNames.at(name));
  state.addOperands(inputs);
  for (const TensorDesc &output : outputs)
    state.addTypes(toTensorType(output, context));
  state.addAttributes(toDictionary(attributes, context).getValue());
  if (isCustom)
    state.addAttribute("operator_name", builder.getStringAttr(name));
  return builder.create(state);
}

Value createConstant(OpBuilder &builder, Location loc, ElementsAttr elements) {
  auto *dialect = builder.getContext()->getLoadedDialect<NpuDialect>();
  return dialect
      ->materializeConstant(builder, elements, elements.getType(), loc)
      ->getResult(0);
}

} // namespace opforge::npu
