#include "opforge/ops/transforms/RightOperands.h"

#include "opforge/ops/Ops.h"
#include "opforge/ops/ir/CreateOperator.h"
#include "opforge/ops/ir/Names.h"

#include <llvm/ADT/SetVector.h>

#include <numeric>

using namespace mlir;

namespace opforge::npu {
namespace {

constexpr unsigned kRightOperand = 1;

StringRef transposeFlagOf(Operation *product) {
  return isa<MatMulOp>(product) ? "transpose_x2" : "adj_x2";
}

bool readsDepthByColumns(OpOperand &use) {
  Operation *op = use.getOwner();
  if ((!isa<MatMulOp, BatchMatMulOp>(op) && !isIntegerProduct(op)) ||
      use.getOperandNumber() != kRightOperand)
    return false;
  auto flag = op->getAttrOfType<BoolAttr>(transposeFlagOf(op));
  return !flag || !flag.getValue();
}

/// The plain matrices that only products use, each as a right operand [K, N].
llvm::SetVector<Value> findRightOperands(FunctionOpInterface function) {
  llvm::SetVector<Value> found;
  function->walk([&](OperatorInterface op) {
    for (OpOperand &use : op->getOpOperands())
      if (readsDepthByColumns(use))
        found.insert(use.get());
  });
  found.remove_if([](Value value) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    return !type || type.getRank() < 2 || type.getEncoding() ||
           !llvm::all_of(value.getUses(), readsDepthByColumns);
  });
  return found;
}

void replaceByTranspose(Value matrices, Value transposed) {
  for (OpOperand &use : llvm::make_early_inc_range(matrices.getUses())) {
    Operation *op = use.getOwner();
    if (op == transposed.getDefiningOp())
      continue;
    op->setAttr(transposeFlagOf(op), BoolAttr::get(op->getContext(), true));
    use.set(transposed);
  }
}

/// Nothing unless it is a constant, and valid.
std::optional<Ints> readOrder(TransposeOp op) {
  Result<OperatorUse> use = OperatorUse::fromOperands(op);
  if (!use.ok() || !use->inferResults(LogLevel::Trace).ok() ||
      !op.getX().getType().hasRank())
    return std::nullopt;
  std::optional<Ints> order = use->getContext().constants(1);
  for (size_t axis = 0; order && axis < order->size(); ++axis)
    (*order)[axis] += (*order)[axis] < 0 ? std::ssize(*order) : 0;
  return order;
}

Value createTranspose(OpBuilder &builder, Location loc, Value x,
                      const Ints &order) {
  TensorDesc from = *describeType(x.getType());
  TensorDesc to{from.dtype, Shape()};
  for (int64_t axis : order)
    to.shape.append(from.shape[axis]);
  Value list = createConstant(builder, loc, builder.getI64TensorAttr(order));
  return createOperator(builder, loc, "Transpose", {x, list}, {}, to)
      ->getResult(0);
}

} // namespace

void absorbTransposes(FunctionOpInterface function, Weights &weights) {
  for (Value matrices : findRightOperands(function)) {
    auto op = matrices.getDefiningOp<TransposeOp>();
    std::optional<Ints> order = op ? readOrder(op) : std::nullopt;
    if (!order || order->end()[-2] != std::ssize(*order) - 1)
      continue;
    std::swap(order->end()[-2], order->back());
    Value x = op.getX();
    Value list = op.getPerm();
    OpBuilder builder(op);
    // It is no longer the tensor that had the name.
    Location loc =
        withResultNames(op.getLoc(), nameOf(matrices) + ":Transpose");
    replaceByTranspose(
        matrices,
        llvm::is_sorted(*order) ? x : createTranspose(builder, loc, x, *order));
    op.erase();
    weights.eraseIfUnused(list);
  }
}

void transposeWeights(FunctionOpInterface function, Weights &weights) {
  for (Value matrices : findRightOperands(function)) {
    if (!findWeights(matrices))
      continue;
    Ints order(cast<RankedTensorType>(matrices.getType()).getRank());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order.end()[-2], order.back());
    OpBuilder builder(matrices.getContext());
    builder.setInsertionPointAfterValue(matrices);
    Value transposed =
        createTranspose(builder, matrices.getLoc(), matrices, order);
    replaceByTranspose(matrices, transposed);
    // One at a time, so that only one weight is ever held twice.
    weights.fold(transposed.getDefiningOp<OperatorInterface>());
  }
}

} // namespace opforge::npu
