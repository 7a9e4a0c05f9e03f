#include "opforge/ops/analysis/BlockedFlow.h"

#include "opforge/ops/ir/Adapter.h"

#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/Interfaces/ControlFlowInterfaces.h>

using namespace mlir;

namespace opforge::npu {
namespace {

class BlockedFlow {
public:
  explicit BlockedFlow(const FunctionUsers &users) : users(users) {}

  LogicalResult check(ModuleOp module) {
    module.walk([&](Operation *op) {
      if (auto branch = dyn_cast<RegionBranchOpInterface>(op))
        branch.getSuccessorOperandInputMapping(forwarded);
      addIfBlocked(op->getResults());
      for (Region &region : op->getRegions())
        addIfBlocked(region.getArguments());
    });
    bool allValid = true;
    // Following a use may add to the list.
    size_t next = 0;
    while (next < reached.size()) {
      auto [value, format] = reached.begin()[next++];
      for (OpOperand &use : value.getUses())
        if (Status status = follow(use, format); !status.ok()) {
          use.getOwner()->emitOpError(status.error().message);
          allValid = false;
        }
    }
    return success(allValid);
  }

private:
  void addIfBlocked(ValueRange values) {
    for (Value value : values) {
      // An unranked type cannot record its layout.
      if (!getLayoutAttr(value.getType()) &&
          !value.getDefiningOp<OperatorInterface>())
        continue;
      if (Result<TensorDesc> desc = describeValue(value);
          desc.ok() && desc->blocking)
        reached.try_emplace(value, desc->blocking->layout.storage);
    }
  }

  Status follow(OpOperand &use, Format format) {
    OPFORGE_ASSIGN(SmallVector<Value> successors, successorsOf(use, format));
    for (Value successor : successors)
      reached.try_emplace(successor, format);
    return {};
  }

  /// The values that an op passes its operand on to, unless it reads it.
  Result<SmallVector<Value>> successorsOf(OpOperand &use, Format format) const {
    Operation *op = use.getOwner();
    unsigned index = use.getOperandNumber();
    if (isa<OperatorInterface>(op))
      return SmallVector<Value>();
    if (isa<tensor::CastOp>(op))
      return SmallVector<Value>(op->getResults());
    if (isa<func::ReturnOp>(op))
      return llvm::map_to_vector(
          users.callsTo(op->getParentOp()),
          [&](func::CallOp call) -> Value { return call.getResult(index); });
    if (auto call = dyn_cast<func::CallOp>(op)) {
      func::FuncOp callee = users.calleeOf(call);
      // Its arguments are taken to be plain unless they say otherwise, since
      // its callers cannot all be seen.
      if (callee.isPublic() && !getLayoutAttr(use.get().getType()))
        return makeError(
            "passes a tensor in the format {} to the public @{}, expected the "
            "parameter's type to have its layout, or a private function",
            format, callee.getName().str());
      return callee.isExternal()
                 ? SmallVector<Value>()
                 : SmallVector<Value>{callee.getArgument(index)};
    }
    if (auto branch = dyn_cast<BranchOpInterface>(op))
      if (std::optional<BlockArgument> argument =
              branch.getSuccessorBlockArgument(index))
        return SmallVector<Value>{*argument};
    if (auto inputs = forwarded.find(&use); inputs != forwarded.end())
      return inputs->second;
    return makeError("operand #{} is in the format {}, expected a plain one: "
                     "convert it with npu.trans_data",
                     index, format);
  }

  const FunctionUsers &users;
  RegionBranchSuccessorMapping forwarded;
  llvm::MapVector<Value, Format> reached;
};

} // namespace

LogicalResult checkBlockedFlow(ModuleOp module, const FunctionUsers &users) {
  return BlockedFlow(users).check(module);
}

} // namespace opforge::npu
