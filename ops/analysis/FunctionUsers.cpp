#include "opforge/ops/analysis/FunctionUsers.h"

#include "opforge/ops/Dialect.h"

using namespace mlir;

namespace opforge::npu {

FunctionUsers::FunctionUsers(ModuleOp module) {
  SymbolTableCollection symbols;
  module.walk([&](Operation *op) {
    if (auto call = dyn_cast<func::CallOp>(op)) {
      auto callee = symbols.lookupNearestSymbolFrom<func::FuncOp>(
          call, call.getCalleeAttr());
      calls[callee].push_back(call);
      callees[call] = callee;
    } else if (!isa<OperatorInterface>(op)) {
      op->getAttrDictionary().walk([&](SymbolRefAttr symbol) {
        otherwiseUsed.insert(symbol.getLeafReference());
      });
    }
  });
}

} // namespace opforge::npu
