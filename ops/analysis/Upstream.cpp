// Inference through other dialects' ops: their own shape interfaces, and the
// index arithmetic that those speak in.

#include "opforge/infershape/values/Values.h"
#include "opforge/kernels/launch/PreparedOp.h"
#include "opforge/ops/analysis/FunctionShapes.h"
#include "opforge/ops/ir/Constants.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Affine/IR/AffineOps.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/IR/Matchers.h>
#include <mlir/Interfaces/DestinationStyleOpInterface.h>

using namespace mlir;

namespace opforge::npu {
namespace {

using Dims = std::vector<Dim>;

/// Where signed and unsigned, flooring and truncating, all agree.
Dim ifNatural(Dim a, Dim b, Dim (*operation)(Dim, Dim), int64_t leastB = 0) {
  return (a >= 0 && b >= leastB).isProven() ? operation(a, b) : Dim::unknown();
}

Condition compare(arith::CmpIPredicate predicate, Dim a, Dim b) {
  using enum arith::CmpIPredicate;
  if (predicate >= ult && !(a >= 0 && b >= 0).isProven())
    return Condition::unknown();
  switch (predicate) {
  case eq:
    return a == b;
  case ne:
    return a != b;
  case slt:
  case ult:
    return a < b;
  case sle:
  case ule:
    return a <= b;
  case sgt:
  case ugt:
    return a > b;
  default:
    return a >= b;
  }
}

Dim evaluate(AffineExpr expr, ArrayRef<Dim> operands, unsigned numDims) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return operands[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return operands[numDims + symbol.getPosition()];
  Dim a = evaluate(cast<AffineBinaryOpExpr>(expr).getLHS(), operands, numDims);
  Dim b = evaluate(cast<AffineBinaryOpExpr>(expr).getRHS(), operands, numDims);
  if (expr.getKind() == AffineExprKind::Add ||
      expr.getKind() == AffineExprKind::Mul)
    return expr.getKind() == AffineExprKind::Add ? a + b : a * b;
  if (!(b > 0).isProven())
    return Dim::unknown();
  if (expr.getKind() == AffineExprKind::Mod)
    return mod(a, b);
  return expr.getKind() == AffineExprKind::FloorDiv ? floorDiv(a, b)
                                                    : ceilDiv(a, b);
}

Dim evaluate(AffineMap map, ArrayRef<Dim> operands, Dim (*combine)(Dim, Dim)) {
  std::optional<Dim> result;
  for (AffineExpr expr : map.getResults()) {
    Dim next = evaluate(expr, operands, map.getNumDims());
    result = result ? combine(*result, next) : next;
  }
  return result.value_or(Dim::unknown());
}

/// For an op whose operands and one result are integers.
Dim computeScalar(Operation *op, ArrayRef<Dim> x) {
  using namespace arith;
  // arith reads a true i1 as -1 wherever the sign matters.
  if (!x.empty() && op->getOperand(0).getType().isInteger(1))
    return llvm::TypeSwitch<Operation *, Dim>(op)
        .Case([&](SelectOp) { return select(x[0] != 0, x[1], x[2]); })
        .Case([&](AndIOp) { return min(x[0], x[1]); })
        .Case([&](OrIOp) { return max(x[0], x[1]); })
        .Case([&](ExtUIOp) { return x[0]; })
        .Default(Dim::unknown());
  return llvm::TypeSwitch<Operation *, Dim>(op)
      .Case([&](AddIOp) { return x[0] + x[1]; })
      .Case([&](SubIOp) { return x[0] - x[1]; })
      .Case([&](MulIOp) { return x[0] * x[1]; })
      .Case([&](MinSIOp) { return min(x[0], x[1]); })
      .Case([&](MaxSIOp) { return max(x[0], x[1]); })
      .Case([&](MinUIOp) { return ifNatural(x[0], x[1], min); })
      .Case([&](MaxUIOp) { return ifNatural(x[0], x[1], max); })
      .Case([&](FloorDivSIOp) {
        return (x[1] > 0).isProven() ? floorDiv(x[0], x[1]) : Dim::unknown();
      })
      .Case<DivSIOp, DivUIOp>(
          [&](auto) { return ifNatural(x[0], x[1], floorDiv, 1); })
      .Case<CeilDivSIOp, CeilDivUIOp>(
          [&](auto) { return ifNatural(x[0], x[1], ceilDiv, 1); })
      .Case<RemSIOp, RemUIOp>(
          [&](auto) { return ifNatural(x[0], x[1], mod, 1); })
      .Case<IndexCastOp, ExtSIOp, TruncIOp>([&](auto) { return x[0]; })
      .Case([&](CmpIOp cmp) {
        return select(compare(cmp.getPredicate(), x[0], x[1]), 1, 0);
      })
      .Case([&](affine::AffineApplyOp apply) {
        return evaluate(apply.getMap(), x, min);
      })
      .Case([&](affine::AffineMinOp least) {
        return evaluate(least.getMap(), x, min);
      })
      .Case([&](affine::AffineMaxOp most) {
        return evaluate(most.getMap(), x, max);
      })
      .Default(Dim::unknown());
}

/// An element of `dims` at a position that is constant and in range.
Dim pick(ArrayRef<Dim> dims, Dim position) {
  return position.isConstant() &&
                 static_cast<uint64_t>(position.value()) < dims.size()
             ? dims[position.value()]
             : Dim::unknown();
}

void readConstant(Attribute attr, TensorDesc &desc) {
  if (auto integer = dyn_cast<IntegerAttr>(attr)) {
    if (integer.getType().isSignlessIntOrIndex())
      desc.values = {integer.getType().isInteger(1)
                         ? int64_t{integer.getValue().getBoolValue()}
                         : integer.getInt()};
  } else if (auto elements = dyn_cast<ElementsAttr>(attr);
             elements && desc.shape.isStatic() &&
             elements.getNumElements() <= kMaxTrackedValues) {
    if (Result<ConstantData> constant = ConstantData::read(elements);
        constant.ok() && storageBits(desc.dtype) >= 8)
      readValues(desc, constant->data());
  }
}

std::optional<Dims> asElements(std::optional<Dims> values, DType dtype) {
  if (values)
    for (Dim &element : *values)
      element = asElement(element, dtype);
  return values;
}

/// The operand that a result has the shape of, by the op's traits.
Value findLike(OpResult result) {
  Operation *op = result.getOwner();
  if (auto withInits = dyn_cast<DestinationStyleOpInterface>(op);
      withInits && withInits.hasPureTensorSemantics())
    return withInits.getTiedOpOperand(result)->get();
  if (op->hasTrait<OpTrait::Elementwise>() ||
      op->hasTrait<OpTrait::SameOperandsAndResultShape>() ||
      op->hasTrait<OpTrait::SameOperandsAndResultType>())
    for (Value operand : op->getOperands())
      if (isa<TensorType>(operand.getType()))
        return operand;
  return nullptr;
}

} // namespace

Dim FunctionShapes::integerOf(OpFoldResult integer) {
  if (std::optional<int64_t> constant = dyn_cast_if_present<Attribute>(integer)
                                            ? getConstantIntValue(integer)
                                            : std::nullopt)
    return *constant;
  auto value = dyn_cast_if_present<Value>(integer);
  if (!value || isa<TensorType>(value.getType()) || !entryOf(value))
    return Dim::unknown();
  nameElements(value);
  const std::optional<Dims> &values = entryOf(value)->values;
  return values ? symbols.resolve(values->front()) : Dim::unknown();
}

std::optional<Dims> FunctionShapes::computeIntegers(Operation *op) {
  auto integersOf = [&](ValueRange values) {
    Dims integers;
    for (Value value : values)
      integers.push_back(integerOf(value));
    return integers;
  };
  if (isa<tensor::FromElementsOp>(op))
    return integersOf(op->getOperands());
  if (isa<TensorType>(op->getResult(0).getType()))
    return std::nullopt;
  if (!isa<tensor::DimOp, tensor::RankOp, tensor::ExtractOp>(op)) {
    bool takesIntegers = llvm::all_of(op->getOperandTypes(), [](Type type) {
      return type.isSignlessIntOrIndex();
    });
    return takesIntegers
               ? std::optional(
                     Dims{computeScalar(op, integersOf(op->getOperands()))})
               : std::nullopt;
  }
  TensorDesc source = *describeAll(op->getOperand(0)).front();
  const Shape &shape = source.storageShape();
  Dims position = integersOf(op->getOperands().drop_front());
  if (!shape.hasRank())
    return std::nullopt;
  if (isa<tensor::RankOp>(op))
    return Dims{static_cast<int64_t>(shape.rank())};
  if (isa<tensor::DimOp>(op))
    return Dims{pick(shape.dims(), position.front())};
  Dim flat = 0;
  for (auto [index, size] : llvm::zip(position, shape.dims()))
    flat = flat * size + index;
  return source.values ? std::optional(Dims{pick(*source.values, flat)})
                       : std::nullopt;
}

/// The interface can only answer in IR, so that is built, read and taken out
/// again.
bool FunctionShapes::visitThroughReification(Operation *op) {
  auto reifiable = dyn_cast<ReifyRankedShapedTypeOpInterface>(op);
  if (!reifiable ||
      !llvm::all_of(op->getResultTypes(), llvm::IsaPred<RankedTensorType>))
    return false;
  Operation *before = op->getPrevNode();
  Block::iterator after = std::next(op->getIterator());
  OpBuilder builder(op);
  ReifiedRankedShapedTypeDims shapes;
  bool isReified = succeeded(reifiable.reifyResultShapes(builder, shapes)) &&
                   shapes.size() == op->getNumResults();
  SmallVector<Operation *> made;
  for (Operation &other : llvm::make_range(
           before ? std::next(before->getIterator()) : op->getBlock()->begin(),
           after))
    if (&other != op)
      made.push_back(&other);
  std::string reason = fmt::format("{} computes it at run time",
                                   op->getName().getStringRef().str());
  defineByType(op->getResults(), reason);
  for (Operation *other : made)
    visitUpstream(other);
  for (auto [result, sizes] : llvm::zip(op->getResults(), shapes))
    for (auto [axis, size] : llvm::enumerate(sizes))
      if (Dim dim =
              isReified && cast<TensorType>(result.getType()).isDynamicDim(axis)
                  ? integerOf(size)
                  : Dim::unknown();
          !dim.isUnknown() && !(dim >= 0).isRefuted())
        entryOf(result)->shape[axis] = dim;
  for (Operation *other : llvm::reverse(made)) {
    for (Value result : other->getResults())
      entries.erase(result);
    other->erase();
  }
  return true;
}

void FunctionShapes::visitUpstream(Operation *op) {
  auto isDynamic = [](Type type) {
    return isa<TensorType>(type) && !cast<TensorType>(type).hasStaticShape();
  };
  if (llvm::any_of(op->getResults(),
                   [&](OpResult result) {
                     return isDynamic(result.getType()) && !findLike(result);
                   }) &&
      visitThroughReification(op))
    return;
  for (OpResult result : op->getResults()) {
    std::optional<TensorDesc> desc = describeByType(result);
    if (!desc)
      continue;
    if (Value like = isDynamic(result.getType()) && !desc->blocking
                         ? findLike(result)
                         : nullptr)
      desc->shape = meet(describeAll(like).front()->storageShape(), desc->shape)
                        .value_or(desc->shape);
    if (Attribute constant; matchPattern(result, m_Constant(&constant)))
      readConstant(constant, *desc);
    else if (op->getNumResults() == 1 && carriesValues(*desc))
      desc->values = asElements(computeIntegers(op), desc->dtype);
    define(result, std::move(*desc),
           op->getName().getStringRef() + " has no shape interface");
  }
}

} // namespace opforge::npu
