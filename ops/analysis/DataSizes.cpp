// A size that data decides gets one symbol, however often the graph works it
// out or passes it on.

#include "opforge/infershape/values/Values.h"
#include "opforge/ops/analysis/FunctionShapes.h"
#include "opforge/ops/ir/Adapter.h"
#include "opforge/ops/ir/CreateOperator.h"
#include "opforge/ops/ir/Names.h"

#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::npu {
namespace {

/// A longer tensor is more likely data than a shape.
constexpr int64_t kMostFutureSizes = 8;
/// How many uses are looked at, to see whether a value becomes a size.
constexpr int kMostUsesFollowed = 32;
/// In nodes of its tree. A longer formula tells a reader nothing.
constexpr int kMostReadableSize = 16;

bool isShortList(Value value) {
  auto type = dyn_cast<TensorType>(value.getType());
  return type &&
         (!type.hasStaticShape() || type.getNumElements() <= kMostFutureSizes);
}

bool becomesSize(Value value, int &usesLeft) {
  for (OpOperand &use : value.getUses()) {
    if (--usesLeft < 0)
      return false;
    Operation *user = use.getOwner();
    const OpDef *def = findDef(user);
    if (isa<tensor::ExtractOp>(user) ||
        (def && def->checkInputCount(user->getNumOperands()).ok() &&
         def->inputAt(use.getOperandNumber()).needsValue))
      return true;
    for (Value result : user->getResults())
      if (isShortList(result) && becomesSize(result, usesLeft))
        return true;
  }
  return false;
}

bool haveSameDims(const Shape &a, const Shape &b) {
  return a.hasRank() && b.hasRank() &&
         std::ranges::equal(a.dims(), b.dims(), &Dim::isSameAs);
}

} // namespace

/// Looks through the ops that turn out to change nothing.
Value FunctionShapes::findSameElements(Value value) const {
  while (Operation *op = value.getDefiningOp()) {
    auto asOperator = dyn_cast<OperatorInterface>(op);
    bool mayKeep =
        isa<tensor::CastOp>(op) ||
        (asOperator &&
         llvm::is_contained({"BroadcastTo", "Cast", "Expand", "Reshape"},
                            StringRef(asOperator.getOperatorName())));
    if (!mayKeep)
      break;
    std::optional<TensorDesc> from = find(op->getOperand(0));
    std::optional<TensorDesc> to = find(value);
    if (!from || !to || from->dtype != to->dtype ||
        !haveSameDims(from->shape, to->shape))
      break;
    value = op->getOperand(0);
  }
  return value;
}

Value FunctionShapes::findSameCount(Value result) {
  Operation *op = result.getDefiningOp();
  const OpDef *def = op ? findDef(op) : nullptr;
  // A plugin's operator need not give the same twice.
  if (!def || op->getNumOperands() == 0 || !isBuiltinOperator(def->getName()))
    return result;
  auto readSame = [&](Value a, Value b) {
    return findSameElements(a) == findSameElements(b);
  };
  auto &earlier = counters[findSameElements(op->getOperand(0))];
  for (Operation *other : earlier)
    if (other->getName() == op->getName() &&
        other->getAttrDictionary() == op->getAttrDictionary() &&
        std::equal(other->operand_begin(), other->operand_end(),
                   op->operand_begin(), op->operand_end(), readSame))
      return other->getResult(cast<OpResult>(result).getResultNumber());
  earlier.push_back(op);
  return result;
}

void FunctionShapes::nameTangledSizes(Value value, Shape &shape) {
  auto isSignedData = [&](size_t symbol) {
    const SymbolInfo &info = state.getSymbolInfos()[symbol];
    return info.dependsOnData && info.dim.range().min < 0;
  };
  for (size_t axis = 0; shape.hasRank() && axis < shape.rank(); ++axis) {
    Dim size = shape[axis];
    if (!size.isSymbolic() || isKnownOnEntry(size) ||
        opforge::detail::summaryOf(size).size <= kMostReadableSize ||
        llvm::none_of(symbolsIn(size), isSignedData))
      continue;
    auto [named, isNew] = lostDims.try_emplace({value, axis}, 0);
    if (isNew)
      named->second = state.addDataSymbol(
          fmt::format("{}_{}", nameOf(value), axis), kAnySize, value.getLoc(),
          "it follows from elements that only a run computes");
    symbols.narrow(named->second, size.range());
    shape[axis] = named->second;
  }
}

void FunctionShapes::nameFutureSizes(Operation *op) {
  for (Value result : op->getResults()) {
    const TensorDesc *desc = entries.lookup(result);
    if (!desc || !DTypeSet::indices().contains(desc->dtype) ||
        !carriesValues(*desc) || desc->numStored() > kMostFutureSizes ||
        (desc->values &&
         llvm::none_of(*desc->values, std::mem_fn(&Dim::isUnknown))))
      continue;
    if (int usesLeft = kMostUsesFollowed; becomesSize(result, usesLeft))
      nameElements(result);
  }
}

} // namespace opforge::npu
