#include "opforge/ops/linalg/Primitives.h"

#include "opforge/ops/linalg/Arithmetic.h"
#include "opforge/ops/linalg/Scalars.h"

#include <mlir/Dialect/Complex/IR/Complex.h>
#include <mlir/Dialect/Math/IR/Math.h>

using namespace mlir;
using namespace mlir::arith;

namespace opforge::npu::upstream {
namespace {

using Builder = ImplicitLocOpBuilder;

bool isFloat(DType dtype) { return kindOf(dtype) == DTypeKind::Float; }
bool isSigned(DType dtype) { return kindOf(dtype) == DTypeKind::Signed; }

/// `Join` combines the outcomes for the parts of complex numbers.
template <CmpIPredicate kSigned, CmpIPredicate kUnsigned, CmpFPredicate kFloat,
          typename Join = AndIOp>
Value compare(Builder &b, DType dtype, ValueRange x) {
  if (dtype == DType::ComplexF32) {
    Value real = CmpFOp::create(b, kFloat, complex::ReOp::create(b, x[0]),
                                complex::ReOp::create(b, x[1]));
    Value imaginary = CmpFOp::create(b, kFloat, complex::ImOp::create(b, x[0]),
                                     complex::ImOp::create(b, x[1]));
    return Join::create(b, real, imaginary);
  }
  if (isFloat(dtype))
    return CmpFOp::create(b, kFloat, x[0], x[1]);
  return CmpIOp::create(b, isSigned(dtype) ? kSigned : kUnsigned, x[0], x[1]);
}

constexpr ScalarBuilder kEqual =
    compare<CmpIPredicate::eq, CmpIPredicate::eq, CmpFPredicate::OEQ>;
constexpr ScalarBuilder kNotEqual =
    compare<CmpIPredicate::ne, CmpIPredicate::ne, CmpFPredicate::UNE, OrIOp>;
constexpr ScalarBuilder kLess =
    compare<CmpIPredicate::slt, CmpIPredicate::ult, CmpFPredicate::OLT>;
constexpr ScalarBuilder kLessEqual =
    compare<CmpIPredicate::sle, CmpIPredicate::ule, CmpFPredicate::OLE>;
template <ScalarBuilder kElement>
Value swapped(Builder &b, DType dtype, ValueRange x) {
  return kElement(b, dtype, {x[1], x[0]});
}

/// With a constant as the second operand.
template <ScalarBuilder kElement, int64_t kSecond>
Value with(Builder &b, DType dtype, ValueRange x) {
  return kElement(b, dtype, {x[0], numberLike(b, x[0], kSecond)});
}

constexpr ScalarBuilder kIsNegative = with<kLess, 0>;

Value negate(Builder &b, DType dtype, ValueRange x) {
  if (isFloat(dtype))
    return NegFOp::create(b, x[0]);
  if (dtype != DType::ComplexF32)
    return SubIOp::create(b, numberLike(b, x[0], 0), x[0]);
  return complex::CreateOp::create(
      b, x[0].getType(), NegFOp::create(b, complex::ReOp::create(b, x[0])),
      NegFOp::create(b, complex::ImOp::create(b, x[0])));
}

/// In f64, where no product overflows or underflows.
Value divideComplex(Builder &b, Value dividend, Value divisor) {
  auto partsOf = [&](Value number) -> std::array<Value, 2> {
    Value real = complex::ReOp::create(b, number);
    Value imaginary = complex::ImOp::create(b, number);
    return {ExtFOp::create(b, b.getF64Type(), real),
            ExtFOp::create(b, b.getF64Type(), imaginary)};
  };
  auto times = [&](Value left, Value right) -> Value {
    return MulFOp::create(b, left, right);
  };
  auto [p, q] = partsOf(dividend);
  auto [r, s] = partsOf(divisor);
  Value norm = AddFOp::create(b, times(r, r), times(s, s));
  auto scaled = [&](Value part) -> Value {
    return TruncFOp::create(b, b.getF32Type(), DivFOp::create(b, part, norm));
  };
  return complex::CreateOp::create(
      b, dividend.getType(),
      scaled(AddFOp::create(b, times(p, r), times(q, s))),
      scaled(SubFOp::create(b, times(q, r), times(p, s))));
}

/// Upstream leaves the smallest integer divided by -1 undefined, so -1 is
/// replaced with 1.
Value safeDivisor(Builder &b, DType dtype, Value divisor) {
  if (!isSigned(dtype))
    return divisor;
  return SelectOp::create(b, with<kEqual, -1>(b, dtype, divisor),
                          numberLike(b, divisor, 1), divisor);
}

template <typename SignedOp>
Value divide(Builder &b, DType dtype, ValueRange x) {
  if (dtype == DType::ComplexF32)
    return divideComplex(b, x[0], x[1]);
  Value quotient = byKind<NoOp, SignedOp, DivUIOp, DivFOp>(
      b, dtype, {x[0], safeDivisor(b, dtype, x[1])});
  if (!isSigned(dtype))
    return quotient;
  return SelectOp::create(b, with<kEqual, -1>(b, dtype, x[1]),
                          negate(b, dtype, x[0]), quotient);
}

Value floorDivide(Builder &b, DType dtype, ValueRange x) {
  Value quotient = divide<FloorDivSIOp>(b, dtype, x);
  return isFloat(dtype) ? math::FloorOp::create(b, quotient) : quotient;
}

Value truncatedRemainder(Builder &b, DType dtype, ValueRange x) {
  return byKind<NoOp, RemSIOp, RemUIOp, RemFOp>(
      b, dtype, {x[0], safeDivisor(b, dtype, x[1])});
}

Value flooredRemainder(Builder &b, DType dtype, ValueRange x) {
  Value rest = truncatedRemainder(b, dtype, x);
  if (kindOf(dtype) == DTypeKind::Unsigned)
    return rest;
  Value signsDiffer = XOrIOp::create(b, kIsNegative(b, dtype, rest),
                                     kIsNegative(b, dtype, x[1]));
  Value roundedUp =
      AndIOp::create(b, signsDiffer, with<kNotEqual, 0>(b, dtype, rest));
  rest = SelectOp::create(b, roundedUp, add(b, dtype, {rest, x[1]}), rest);
  return isFloat(dtype) ? math::CopySignOp::create(b, rest, x[1]) : rest;
}

Value power(Builder &b, DType dtype, ValueRange x) {
  if (kindOf(dtype) != DTypeKind::Unsigned)
    return byKind<NoOp, math::IPowIOp, NoOp, math::PowFOp>(b, dtype, x);
  // Upstream's exponent is signed. Halved, ours is never negative.
  Value one = numberLike(b, x[0], 1);
  Value even = math::IPowIOp::create(b, MulIOp::create(b, x[0], x[0]),
                                     ShRUIOp::create(b, x[1], one));
  Value isOdd = TruncIOp::create(b, b.getI1Type(), x[1]);
  return MulIOp::create(b, even, SelectOp::create(b, isOdd, x[0], one));
}

Value sign(Builder &b, DType dtype, ValueRange x) {
  Value isPositive = with<swapped<kLess>, 0>(b, dtype, x);
  Value result = SelectOp::create(b, isPositive, numberLike(b, x[0], 1), x[0]);
  return SelectOp::create(b, kIsNegative(b, dtype, x), numberLike(b, x[0], -1),
                          result);
}

Value clip(Builder &b, DType dtype, ValueRange x) {
  Value raised = SelectOp::create(b, kLess(b, dtype, x), x[1], x[0]);
  return SelectOp::create(b, kLess(b, dtype, {x[2], raised}), x[2], raised);
}

/// Upstream's shift by the width or more is poison.
template <typename Shift>
Value shiftBits(Builder &b, DType dtype, ValueRange x) {
  Value isWithin =
      kLess(b, dtype, {x[1], numberLike(b, x[1], storageBits(dtype))});
  Value shifted = Shift::create(b, x[0], x[1]);
  return SelectOp::create(b, isWithin, shifted, numberLike(b, x[0], 0));
}

} // namespace

Value emitPrimitive(ImplicitLocOpBuilder &b, Primitive primitive,
                    DType operands, DType result, ValueRange x) {
  switch (primitive) {
  case Primitive::Add:
    return add(b, operands, x);
  case Primitive::Sub:
    return byKind<NoOp, SubIOp, SubIOp, SubFOp, complex::SubOp>(b, operands, x);
  case Primitive::Mul:
    return combinerOf(Reduction::Product)(b, operands, x);
  case Primitive::Div:
    return divide<DivSIOp>(b, operands, x);
  case Primitive::FloorDiv:
    return floorDivide(b, operands, x);
  case Primitive::FloorMod:
    return flooredRemainder(b, operands, x);
  case Primitive::Mod:
    return truncatedRemainder(b, operands, x);
  case Primitive::Pow:
    return power(b, operands, x);
  case Primitive::Maximum:
    return combinerOf(Reduction::Max)(b, operands, x);
  case Primitive::Minimum:
    return combinerOf(Reduction::Min)(b, operands, x);
  case Primitive::Clip:
    return clip(b, operands, x);
  case Primitive::Neg:
    return negate(b, operands, x);
  case Primitive::Abs:
    return byKind<NoOp, math::AbsIOp, NoOp, math::AbsFOp>(b, operands, x);
  case Primitive::Sign:
    return sign(b, operands, x);
  case Primitive::Sqrt:
    return math::SqrtOp::create(b, x[0]);
  case Primitive::Rsqrt:
    // `math.rsqrt` can become a call that the C library lacks.
    return with<swapped<divide<DivSIOp>>, 1>(
        b, operands, math::SqrtOp::create(b, x[0]).getResult());
  case Primitive::Exp:
    return math::ExpOp::create(b, x[0]);
  case Primitive::Log:
    return math::LogOp::create(b, x[0]);
  case Primitive::Sin:
    return math::SinOp::create(b, x[0]);
  case Primitive::Cos:
    return math::CosOp::create(b, x[0]);
  case Primitive::Tanh:
    return math::TanhOp::create(b, x[0]);
  case Primitive::Erf:
    return math::ErfOp::create(b, x[0]);
  case Primitive::Floor:
    return math::FloorOp::create(b, x[0]);
  case Primitive::Ceil:
    return math::CeilOp::create(b, x[0]);
  case Primitive::Round:
    return math::RoundEvenOp::create(b, x[0]);
  case Primitive::Equal:
    return kEqual(b, operands, x);
  case Primitive::NotEqual:
    return kNotEqual(b, operands, x);
  case Primitive::Less:
    return kLess(b, operands, x);
  case Primitive::LessEqual:
    return kLessEqual(b, operands, x);
  case Primitive::And:
  case Primitive::BitAnd:
    return AndIOp::create(b, x[0], x[1]);
  case Primitive::Or:
  case Primitive::BitOr:
    return OrIOp::create(b, x[0], x[1]);
  case Primitive::BitXor:
    return XOrIOp::create(b, x[0], x[1]);
  case Primitive::ShiftLeft:
    return shiftBits<ShLIOp>(b, operands, x);
  case Primitive::ShiftRight:
    return shiftBits<ShRUIOp>(b, operands, x);
  case Primitive::Not:
    return with<kEqual, 0>(b, operands, x);
  case Primitive::Select:
    return SelectOp::create(b, x[0], x[1], x[2]);
  case Primitive::Cast:
    break;
  }
  return convertScalar(b, x[0], operands, result);
}

Value emitIsDefined(ImplicitLocOpBuilder &b, Primitive primitive, DType dtype,
                    ValueRange x) {
  if (primitive != Primitive::Pow)
    return with<kNotEqual, 0>(b, dtype, x[1]);
  Value hasBase = with<kNotEqual, 0>(b, dtype, x[0]);
  return OrIOp::create(b, hasBase,
                       with<swapped<kLessEqual>, 0>(b, dtype, x[1]));
}

} // namespace opforge::npu::upstream
