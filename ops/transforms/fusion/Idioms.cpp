#include "opforge/ops/transforms/fusion/Idioms.h"

#include "opforge/infershape/ops/math/Activation.h"
#include "opforge/ops/Ops.h"
#include "opforge/ops/ir/CreateOperator.h"
#include "opforge/ops/ir/Names.h"

#include <llvm/ADT/SetVector.h>

#include <numbers>

using namespace mlir;

namespace opforge::npu {
namespace {

/// Nothing unless it is a constant of one f32.
std::optional<double> readNumber(Value value) {
  auto elements = dyn_cast_if_present<DenseFPElementsAttr>(findWeights(value));
  return elements && elements.size() == 1 && elements.getElementType().isF32()
             ? std::optional(elements.getSplatValue<float>())
             : std::nullopt;
}

/// Up to how a constant was rounded to f32.
bool isAbout(double found, double wanted) {
  return std::abs(found - wanted) <= 2e-7 * std::abs(wanted);
}

/// The op that makes `value`, if nothing else needs it.
template <typename Op>
Op findInner(Value value) {
  return value.hasOneUse() ? value.getDefiningOp<Op>() : nullptr;
}

/// Products, quotients by numbers and cubes, as one number times some tensors.
struct Monomial {
  double coefficient = 1;
  SmallVector<Value, 4> factors;

  /// Opens up what makes `value`, short of `x`.
  void multiplyBy(Value value, Value x) {
    constexpr size_t kMostOps = 6;
    if (std::optional<double> number = readNumber(value))
      coefficient *= *number;
    else if (value == x || !value.hasOneUse() || ++numOps > kMostOps ||
             !multiplyByOperands(value.getDefiningOp(), x))
      factors.push_back(value);
  }

  bool multiplyByOperands(Operation *op, Value x) {
    if (!isa_and_present<MulOp, DivOp, PowOp>(op))
      return false;
    std::optional<double> number = readNumber(op->getOperand(1));
    if (isa<MulOp>(op)) {
      multiplyBy(op->getOperand(0), x);
      multiplyBy(op->getOperand(1), x);
    } else if (isa<DivOp>(op) && number) {
      coefficient /= *number;
      multiplyBy(op->getOperand(0), x);
    } else if (isa<PowOp>(op) && number == 3) {
      factors.append(3, op->getOperand(0));
    } else {
      return false;
    }
    return true;
  }

  static Monomial of(Value value, Value x) {
    Monomial whole;
    whole.multiplyBy(value, x);
    return whole;
  }

  bool is(double wanted, Value x, size_t power) const {
    return isAbout(coefficient, wanted) && factors.size() == power &&
           llvm::all_equal(factors) && factors.front() == x;
  }

  size_t numOps = 0;
};

/// sqrt(2 / pi) * (x + 0.044715 * x^3).
bool isTanhArgument(Value value, Value x) {
  Monomial scaled = Monomial::of(value, x);
  if (!isAbout(scaled.coefficient, kGeluTanhScale / 2) ||
      scaled.factors.size() != 1)
    return false;
  auto sum = findInner<AddOp>(scaled.factors.front());
  for (unsigned side = 0; sum && side < 2; ++side)
    if (sum->getOperand(side) == x &&
        Monomial::of(sum->getOperand(1 - side), x).is(kGeluTanhCubic, x, 3))
      return true;
  return false;
}

/// The `t` of `1 + t`.
Value findAddedToOne(Value value) {
  auto sum = findInner<AddOp>(value);
  for (unsigned side = 0; sum && side < 2; ++side)
    if (readNumber(sum->getOperand(side)) == 1)
      return sum->getOperand(1 - side);
  return nullptr;
}

/// The operand of the unary `Op` that makes `value`, which may be null.
template <typename Op>
Value findArgument(Value value) {
  Op op = value ? findInner<Op>(value) : nullptr;
  return op ? op->getOperand(0) : nullptr;
}

/// GeluV2's `approximate`, if `gate` is twice that Gelu's share of `x`.
std::optional<std::string> matchGeluGate(Value gate, Value x) {
  Value curve = findAddedToOne(gate);
  if (Value scaled = findArgument<ErfOp>(curve);
      scaled && Monomial::of(scaled, x).is(1 / std::numbers::sqrt2, x, 1))
    return "none";
  if (Value cubic = findArgument<TanhOp>(curve);
      cubic && isTanhArgument(cubic, x))
    return "tanh";
  return std::nullopt;
}

/// tanh(softplus(x)), where that may be log(1 + exp(x)).
bool isMishGate(Value gate, Value x) {
  Value softplus = findArgument<TanhOp>(gate);
  Value sum = findArgument<LogOp>(softplus);
  return x == (sum ? findArgument<ExpOp>(findAddedToOne(sum))
                   : findArgument<SoftplusOp>(softplus));
}

/// The tensor that `half` is one half of the last axis of.
Value findHalved(Value half, bool isSecond) {
  auto slice = half.getDefiningOp<StridedSliceV3Op>();
  if (!slice || slice->getNumOperands() != 5)
    return nullptr;
  Value x = slice->getOperand(0);
  auto type = dyn_cast<RankedTensorType>(x.getType());
  Result<OperatorUse> use = OperatorUse::fromOperands(slice);
  if (!type || type.getRank() == 0 || type.getEncoding() || !use.ok())
    return nullptr;
  auto numberAt = [&](size_t input) -> std::optional<int64_t> {
    std::optional<Ints> list = use->getContext().constants(input);
    return list && list->size() == 1 ? std::optional(list->front())
                                     : std::nullopt;
  };
  int64_t size = type.getShape().back();
  bool hasBounds = isSecond ? numberAt(1) == size / 2 && numberAt(2) >= size
                            : numberAt(1) == 0 && numberAt(2) == size / 2;
  bool isOnLastAxis = numberAt(3) == -1 || numberAt(3) == type.getRank() - 1;
  return size > 0 && size % 2 == 0 && hasBounds && isOnLastAxis &&
                 numberAt(4) == 1
             ? x
             : nullptr;
}

class IdiomRewriter {
public:
  IdiomRewriter(Operation *root, Weights &weights)
      : root(root), weights(weights), builder(root) {}

  bool run() {
    auto type = dyn_cast<RankedTensorType>(root->getResult(0).getType());
    if (!type || !type.getElementType().isF32() || type.getEncoding())
      return false;
    Value result;
    if (isa<PowOp>(root))
      result = rewriteSquare();
    else
      result = isa<ConcatOp>(root) ? rewriteRotation() : rewriteGated();
    if (!result)
      return false;
    result.getDefiningOp()->setLoc(root->getLoc());
    root->getResult(0).replaceAllUsesWith(result);
    eraseIfDead(root);
    return true;
  }

private:
  Value create(StringRef name, ValueRange inputs, const Attributes &attributes,
               Shape shape) {
    return createOperator(builder, partLoc(name), name, inputs, attributes,
                          TensorDesc{DType::F32, std::move(shape)})
        ->getResult(0);
  }

  Location partLoc(StringRef part) const {
    std::string name = nameOf(root->getResult(0));
    return name.empty()
               ? root->getLoc()
               : withResultNames(root->getLoc(), name + ":" + part.str());
  }

  Value listOf(ArrayRef<int64_t> entries) {
    return createConstant(builder, partLoc("constant"),
                          builder.getI64TensorAttr(entries));
  }

  Shape resultShape() const {
    return toShape(cast<TensorType>(root->getResult(0).getType()));
  }
  /// False where a constant of higher rank would broadcast it.
  bool isLikeResult(Value x) const {
    return x.getType() == root->getResult(0).getType();
  }

  Value rewriteSquare() {
    Value x = root->getOperand(0);
    return readNumber(root->getOperand(1)) == 2 && isLikeResult(x)
               ? create("Mul", {x, x}, {}, resultShape())
               : nullptr;
  }

  /// An activation that is x times a gate, with its factors in any order.
  Value rewriteGated() {
    Monomial whole;
    if (!whole.multiplyByOperands(root, nullptr) || whole.factors.size() != 2)
      return nullptr;
    for (size_t side : {0, 1}) {
      Value x = whole.factors[side];
      Value gate = whole.factors[1 - side];
      if (!isLikeResult(x))
        continue;
      if (whole.coefficient == 1 && isMishGate(gate, x))
        return create("Mish", x, {}, resultShape());
      if (std::optional<std::string> form = matchGeluGate(gate, x);
          form && whole.coefficient == 0.5)
        return create("GeluV2", x, {{"approximate", *form}}, resultShape());
    }
    return nullptr;
  }

  /// concat(-second half, first half), as the halves in reverse times their
  /// signs. Unlike a concat, that fuses with the arithmetic around it.
  Value rewriteRotation() {
    auto negated = findInner<NegOp>(root->getOperand(0));
    Value x = negated && root->getNumOperands() == 2
                  ? findHalved(negated->getOperand(0), /*isSecond=*/true)
                  : nullptr;
    Shape shape = resultShape();
    if (!x || x != findHalved(root->getOperand(1), /*isSecond=*/false) ||
        !isLikeResult(x) || shape.rank() == kMaxRank)
      return nullptr;
    auto axis = static_cast<int64_t>(shape.rank()) - 1;
    int64_t size = shape[axis].value();
    Shape halves = shape;
    halves[axis] = 2;
    halves.append(size / 2);
    auto onAxes = [&](int64_t count) {
      return Attributes{{"axis", Scalar(axis)}, {"num_axes", Scalar(count)}};
    };
    Value split =
        create("Reshape", {x, listOf({2, size / 2})}, onAxes(1), halves);
    Value swapped = create(
        "StridedSliceV3",
        {split, listOf(1), listOf(-3), listOf(axis), listOf(-1)}, {}, halves);
    Value signs =
        createConstant(builder, partLoc("constant"),
                       DenseElementsAttr::get(
                           RankedTensorType::get({2, 1}, builder.getF32Type()),
                           ArrayRef{-1.0F, 1.0F}));
    Value rotated = create("Mul", {swapped, signs}, {}, halves);
    return create("Reshape", {rotated, listOf(size)}, onAxes(2), shape);
  }

  /// Only the idiom's own ops lose their last use.
  void eraseIfDead(Operation *op) {
    if (!op->use_empty())
      return;
    llvm::SetVector<Value> operands(llvm::from_range, op->getOperands());
    op->erase();
    // Erasing one must not leave another dangling, so the dead are found first.
    for (Value operand : llvm::filter_to_vector(
             operands, [](Value value) { return value.use_empty(); })) {
      if (findWeights(operand))
        weights.eraseIfUnused(operand);
      else
        eraseIfDead(operand.getDefiningOp());
    }
  }

  Operation *root;
  Weights &weights;
  OpBuilder builder;
};

} // namespace

bool rewriteIdioms(FunctionOpInterface function, Weights &weights) {
  bool hasChanged = false;
  function->walk([&](Operation *op) {
    if (isa<PowOp, MulOp, DivOp, ConcatOp>(op))
      hasChanged |= IdiomRewriter(op, weights).run();
  });
  return hasChanged;
}

} // namespace opforge::npu
