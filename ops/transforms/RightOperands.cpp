#include "opforge/ops/transforms/RightOperands.h"

#include "opforge/ops/Ops.h"
#include "opforge/ops/ir/CreateOperator.h"
#include "opforge/ops/ir/Names.h"
#include "opforge/ops/transforms/Conversions.h"
#include "opforge/tiling/common/Host.h"

#include <llvm/ADT/SetVector.h>

#include <numeric>

using namespace mlir;

namespace opforge::npu {
namespace {

constexpr unsigned kRightOperand = 1;

StringRef transposeFlagOf(Operation *product) {
  return isa<MatMulOp>(product) ? "transpose_x2" : "adj_x2";
}

bool isTransposing(Operation *product) {
  auto flag = product->getAttrOfType<BoolAttr>(transposeFlagOf(product));
  return flag && flag.getValue();
}

bool isRightOperand(OpOperand &use) {
  Operation *op = use.getOwner();
  return (isa<MatMulOp, BatchMatMulOp>(op) || isIntegerProduct(op)) &&
         use.getOperandNumber() == kRightOperand;
}

/// The plain matrices that only products use, each as a right operand [K, N],
/// or else each as [N, K].
llvm::SetVector<Value> findRightOperands(FunctionOpInterface function,
                                         bool areTransposed = false) {
  auto isWanted = [&](OpOperand &use) {
    return isRightOperand(use) &&
           isTransposing(use.getOwner()) == areTransposed;
  };
  llvm::SetVector<Value> found;
  function->walk([&](OperatorInterface op) {
    for (OpOperand &use : op->getOpOperands())
      if (isWanted(use))
        found.insert(use.get());
  });
  found.remove_if([&](Value value) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    return !type || type.getRank() < 2 || type.getEncoding() ||
           !llvm::all_of(value.getUses(), isWanted);
  });
  return found;
}

void replaceByTranspose(Value matrices, Value transposed) {
  for (OpOperand &use : llvm::make_early_inc_range(matrices.getUses())) {
    Operation *op = use.getOwner();
    if (op == transposed.getDefiningOp())
      continue;
    op->setAttr(transposeFlagOf(op),
                BoolAttr::get(op->getContext(), !isTransposing(op)));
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

/// One at a time, so that only one weight is ever held twice.
void storeTransposed(Value matrices, Weights &weights) {
  Ints order(cast<RankedTensorType>(matrices.getType()).getRank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.end()[-2], order.back());
  OpBuilder builder(matrices.getContext());
  builder.setInsertionPointAfterValue(matrices);
  Value transposed =
      createTranspose(builder, matrices.getLoc(), matrices, order);
  replaceByTranspose(matrices, transposed);
  weights.fold(transposed.getDefiningOp<OperatorInterface>());
}

/// Whether it is a constant that the host's f32 product will take in strips.
bool isWorthPacking(Value matrices, bool isTransposed) {
  auto type = cast<RankedTensorType>(matrices.getType());
  auto hasPlainLeft = [](Operation *product) {
    auto left = dyn_cast<RankedTensorType>(product->getOperand(0).getType());
    return left && !left.getEncoding();
  };
  int64_t rows = type.getShape().end()[-2];
  int64_t columns = type.getShape().back();
  if (isTransposed)
    std::swap(rows, columns);
  return type.getElementType().isF32() && findWeights(matrices) &&
         type.getRank() < static_cast<int64_t>(kMaxRank) && rows > 0 &&
         rows <= kMostTerms && columns >= kLeastPackedSide &&
         llvm::all_of(matrices.getUsers(), hasPlainLeft);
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
  for (Value matrices : findRightOperands(function))
    if (findWeights(matrices))
      storeTransposed(matrices, weights);
}

void packWeights(FunctionOpInterface function, Weights &weights) {
  for (Value matrices : findRightOperands(function, /*areTransposed=*/true))
    if (isWorthPacking(matrices, /*isTransposed=*/true))
      storeTransposed(matrices, weights);
  for (Value matrices : findRightOperands(function)) {
    if (!isWorthPacking(matrices, /*isTransposed=*/false))
      continue;
    OpBuilder builder(matrices.getContext());
    builder.setInsertionPointAfterValue(matrices);
    Value packed = convert(builder, matrices.getLoc(), matrices,
                           {Format::ND, Format::K1MK0, kStripColumns},
                           describeCause(*matrices.user_begin()), &weights);
    matrices.replaceAllUsesExcept(packed, packed.getDefiningOp());
    weights.eraseIfUnused(matrices);
  }
}

} // namespace opforge::npu
