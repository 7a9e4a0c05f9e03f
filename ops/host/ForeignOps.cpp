#include "opforge/ops/host/ForeignOps.h"

#include "opforge/ops/host/Slots.h"
#include "opforge/ops/ir/LaunchOps.h"
#include "opforge/registry/support/Text.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace opforge::npu {
namespace {

constexpr std::array<std::string_view, 8> kDialects{
    "affine", "arith", "complex", "index", "linalg", "math", "scf", "tensor"};
constexpr std::array<std::string_view, 5> kOtherOps{
    "bufferization.alloc_tensor", "builtin.unrealized_conversion_cast",
    "cf.assert", "func.return", "ub.poison"};

bool isKnown(Operation *op) {
  return isa<LaunchOp>(op) || isSlotConstant(op) ||
         llvm::is_contained(
             kDialects,
             std::string_view(op->getName().getDialectNamespace())) ||
         llvm::is_contained(kOtherOps,
                            std::string_view(op->getName().getStringRef()));
}

/// LLVM holds these as bare bytes.
bool isTinyFloat(Type type) {
  auto real = dyn_cast<FloatType>(getElementTypeOrSelf(type));
  return real && real.getWidth() <= 8;
}

LogicalResult checkType(Operation *op, Type type) {
  auto refuse = [&](StringRef expected) {
    return op->emitOpError("cannot be lowered for the type ")
           << type << ", expected " << expected;
  };
  if (isa<UnrankedTensorType>(type) &&
      !isa<tensor::CastOp, tensor::DimOp, tensor::RankOp>(op))
    return refuse("a known rank: give it one with tensor.cast");
  if (auto tensor = dyn_cast<RankedTensorType>(type);
      tensor && tensor.getEncoding())
    return refuse("no encoding");
  if (isTinyFloat(type) && op->hasTrait<OpTrait::Elementwise>() &&
      !isa<arith::BitcastOp, arith::SelectOp>(op))
    return refuse("floats of at least 16 bits in arithmetic");
  return success();
}

LogicalResult checkOp(Operation *op) {
  if (isa<LaunchOp>(op)) {
    Operation *holder = op->getParentOp();
    while (llvm::is_contained({"scf.for", "scf.if", "scf.while"},
                              holder->getName().getStringRef()))
      holder = holder->getParentOp();
    return holder->emitOpError(
        "cannot be lowered with npu ops inside, expected scf.if, scf.for or "
        "scf.while around them");
  }
  if (auto rounding = dyn_cast<arith::TruncFOp>(op);
      rounding && rounding.getRoundingmode().value_or(
                      arith::RoundingMode::to_nearest_even) !=
                      arith::RoundingMode::to_nearest_even)
    return op->emitOpError("cannot be lowered with the rounding mode ")
           << stringifyRoundingMode(*rounding.getRoundingmode())
           << ", expected to_nearest_even or none";
  auto isBad = [&](Type type) { return failed(checkType(op, type)); };
  return failure(llvm::any_of(op->getOperandTypes(), isBad) ||
                 llvm::any_of(op->getResultTypes(), isBad));
}

/// What an unranked value was cast from, if that has a rank.
Value findRankedSource(Value value) {
  auto cast = value.getDefiningOp<tensor::CastOp>();
  return cast && cast.getSource().getType().hasRank() &&
                 isa<UnrankedTensorType>(value.getType())
             ? cast.getSource()
             : Value();
}

} // namespace

LogicalResult checkKnownOps(func::FuncOp function) {
  DenseSet<OperationName> refused;
  function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isKnown(op))
      return WalkResult::advance();
    if (!refused.insert(op->getName()).second)
      return WalkResult::skip();
    if (isa<OperatorInterface>(op))
      op->emitOpError("is not tiled, expected --npu-tile to run first");
    else if (isa<func::CallOp>(op))
      op->emitOpError("cannot be lowered, expected a call that can be inlined: "
                      "not recursive, and to a function with a body");
    else
      op->emitOpError("cannot be lowered, expected cf.assert or an op of npu, ")
          << listAlternatives(kDialects);
    return WalkResult::skip();
  });
  if (refused.empty() && !function.getBody().hasOneBlock())
    return function.emitOpError("has several blocks, expected one");
  return success(refused.empty());
}

LogicalResult checkOutlinable(Operation *root) {
  return failure(
      root->walk([](Operation *op) -> WalkResult { return checkOp(op); })
          .wasInterrupted());
}

void rankElementwiseOps(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  function.walk([&](Operation *op) {
    if (!op->hasTrait<OpTrait::Elementwise>())
      return;
    auto sources = llvm::map_to_vector(op->getOperands(), findRankedSource);
    const auto *ranked =
        llvm::find_if(sources, [](Value source) { return source != nullptr; });
    if (ranked == sources.end())
      return;
    auto withRank = [&](Value value) {
      return RankedTensorType::get(
          cast<TensorType>(ranked->getType()).getShape(),
          getElementTypeOrSelf(value));
    };
    rewriter.setInsertionPoint(op);
    for (OpOperand &use : op->getOpOperands())
      if (isa<TensorType>(use.get().getType()))
        use.set(tensor::CastOp::create(rewriter, op->getLoc(),
                                       withRank(use.get()), use.get()));
    for (OpResult result : op->getResults())
      setResultType(
          result, withRank(result), [](OpOperand &) { return true; }, rewriter);
  });
}

} // namespace opforge::npu
