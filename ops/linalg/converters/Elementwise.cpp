// Operators that combine elements one by one, with NumPy broadcasting.

#include "opforge/infershape/ops/math/Elementwise.h"

#include "opforge/infershape/ops/math/Activation.h"
#include "opforge/ops/linalg/Arithmetic.h"
#include "opforge/ops/linalg/Scalars.h"
#include "opforge/ops/linalg/converters/Families.h"

#include <mlir/Dialect/Complex/IR/Complex.h>
#include <mlir/Dialect/Math/IR/Math.h>

using namespace mlir;
using namespace mlir::arith;

namespace opforge::npu::upstream {
namespace {

using Builder = ImplicitLocOpBuilder;

bool isFloat(DType dtype) { return kindOf(dtype) == DTypeKind::Float; }
bool isSigned(DType dtype) { return kindOf(dtype) == DTypeKind::Signed; }

template <typename Op>
Value apply(Builder &b, DType /*dtype*/, ValueRange x) {
  return Op::create(b, x, ArrayRef<NamedAttribute>());
}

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
constexpr ScalarBuilder kTimes =
    byKind<AndIOp, MulIOp, MulIOp, MulFOp, complex::MulOp>;
constexpr ScalarBuilder kLarger = byKind<OrIOp, MaxSIOp, MaxUIOp, MaximumFOp>;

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
  if (dtype == DType::I1)
    return DivFOp::create(b, convertScalar(b, x[0], dtype, DType::F32),
                          convertScalar(b, x[1], dtype, DType::F32));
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

Value square(Builder &b, DType dtype, ValueRange x) {
  return kTimes(b, dtype, {x[0], x[0]});
}

/// Upstream has no lowering of math.isinf to LLVM.
Value isInfinite(Builder &b, DType dtype, ValueRange x) {
  Value magnitude = math::AbsFOp::create(b, x[0]);
  Value infinity = floatLike(b, x[0], std::numeric_limits<double>::infinity());
  return kEqual(b, dtype, {magnitude, infinity});
}

Value sigmoid(Builder &b, DType dtype, ValueRange x) {
  Value one = numberLike(b, x[0], 1);
  Value decay =
      math::ExpOp::create(b, NegFOp::create(b, math::AbsFOp::create(b, x[0])));
  return DivFOp::create(
      b, SelectOp::create(b, kIsNegative(b, dtype, x), decay, one),
      AddFOp::create(b, one, decay));
}

Value times(Builder &b, Value x, double factor) {
  return MulFOp::create(b, x, floatLike(b, x, factor));
}

Value plusOne(Builder &b, Value x) {
  return AddFOp::create(b, x, numberLike(b, x, 1));
}

/// `x * share`, where -infinity gives 0.
Value gate(Builder &b, DType dtype, Value x, Value share) {
  return SelectOp::create(b, with<kEqual, 0>(b, dtype, share), share,
                          MulFOp::create(b, x, share));
}

Value gelu(Builder &b, DType dtype, ValueRange x) {
  Value odd = math::ErfOp::create(b, times(b, x[0], 1 / std::numbers::sqrt2));
  return gate(b, dtype, x[0], times(b, plusOne(b, odd), 0.5));
}

Value geluTanh(Builder &b, DType dtype, ValueRange x) {
  Value bend = plusOne(b, times(b, square(b, dtype, x), kGeluTanhCubic));
  Value power = MulFOp::create(b, times(b, x[0], kGeluTanhScale), bend);
  return gate(b, dtype, x[0], sigmoid(b, dtype, power));
}

Value scaleNegative(Builder &b, DType dtype, ValueRange x) {
  return SelectOp::create(b, kIsNegative(b, dtype, x), kTimes(b, dtype, x),
                          x[0]);
}

Value clip(Builder &b, DType dtype, ValueRange x) {
  Value raised = SelectOp::create(b, kLess(b, dtype, x), x[1], x[0]);
  return SelectOp::create(b, kLess(b, dtype, {x[2], raised}), x[2], raised);
}

Value hardSigmoid(Builder &b, DType dtype, ValueRange x) {
  Value line = AddFOp::create(b, MulFOp::create(b, x[0], x[1]), x[2]);
  return clip(b, dtype, {line, numberLike(b, line, 0), numberLike(b, line, 1)});
}

Value hardSwish(Builder &b, DType dtype, ValueRange x) {
  return MulFOp::create(b, x[0],
                        hardSigmoid(b, dtype,
                                    {x[0], floatLike(b, x[0], 1.0 / 6),
                                     floatLike(b, x[0], 0.5)}));
}

constexpr auto kElements =
    std::to_array<std::pair<const char *, ScalarBuilder>>({
        {"Add", add},
        {"Sub", byKind<XOrIOp, SubIOp, SubIOp, SubFOp, complex::SubOp>},
        {"Mul", kTimes},
        {"RealDiv", divide<DivSIOp>},
        {"Div", divide<DivSIOp>},
        {"FloorDiv", floorDivide},
        {"FloorMod", flooredRemainder},
        {"Mod", truncatedRemainder},
        {"Pow", power},
        {"Maximum", kLarger},
        {"Minimum", byKind<AndIOp, MinSIOp, MinUIOp, MinimumFOp>},
        {"Equal", kEqual},
        {"NotEqual", kNotEqual},
        {"Less", kLess},
        {"LessEqual", kLessEqual},
        {"Greater", swapped<kLess>},
        {"GreaterEqual", swapped<kLessEqual>},
        {"LogicalAnd", apply<AndIOp>},
        {"LogicalOr", apply<OrIOp>},
        {"LogicalXor", apply<XOrIOp>},
        {"LogicalNot", with<kEqual, 0>},
        {"Abs", byKind<NoOp, math::AbsIOp, NoOp, math::AbsFOp>},
        {"Neg", negate},
        {"Sign", sign},
        {"Square", square},
        {"Relu", with<kLarger, 0>},
        {"Reciprocal", with<swapped<apply<DivFOp>>, 1>},
        {"Sqrt", apply<math::SqrtOp>},
        {"Rsqrt", apply<math::RsqrtOp>},
        {"Exp", apply<math::ExpOp>},
        {"Log", apply<math::LogOp>},
        {"Sin", apply<math::SinOp>},
        {"Cos", apply<math::CosOp>},
        {"Tanh", apply<math::TanhOp>},
        {"Erf", apply<math::ErfOp>},
        {"Sigmoid", sigmoid},
        {"LeakyRelu", scaleNegative},
        {"PRelu", scaleNegative},
        {"ClipByValue", clip},
        {"HardSigmoid", hardSigmoid},
        {"HardSwish", hardSwish},
        {"Floor", apply<math::FloorOp>},
        {"Ceil", apply<math::CeilOp>},
        {"Round", apply<math::RoundEvenOp>},
        {"IsNan", apply<math::IsNaNOp>},
        {"IsInf", isInfinite},
    });

/// For integers: the elements on which an operator would divide by zero.
struct DivisionByZero {
  ScalarBuilder isAvoided;
  const char *message;
};

Value powerIsDefined(Builder &b, DType dtype, ValueRange x) {
  return OrIOp::create(b, with<kNotEqual, 0>(b, dtype, x[0]),
                       with<swapped<kLessEqual>, 0>(b, dtype, x[1]));
}

Value divisorIsNotZero(Builder &b, DType dtype, ValueRange x) {
  return with<kNotEqual, 0>(b, dtype, x[1]);
}

std::optional<DivisionByZero> findDivisionByZero(const LoweringContext &ctx) {
  DTypeKind kind = kindOf(ctx.output(0).dtype);
  std::string_view name = ctx.getDef().getName();
  if (kind != DTypeKind::Signed && kind != DTypeKind::Unsigned)
    return std::nullopt;
  if (name == "Pow")
    return {
        {powerIsDefined,
         "raises 0 to a negative power, expected no integer division by zero"}};
  if (llvm::is_contained({"RealDiv", "Div", "FloorDiv", "FloorMod", "Mod"},
                         name))
    return {{divisorIsNotZero, "'x2' has an element that is 0, expected no "
                               "integer division by zero"}};
  return std::nullopt;
}

Converter elementwise(ScalarBuilder element) {
  return [element](LoweringContext &ctx) -> Status {
    OPFORGE_TRY(checkArithmeticTypes(ctx));
    const TensorDesc &y = ctx.output(0);
    std::vector<Tensor> operands = ctx.getOperands();
    for (double value : readElementConstants(ctx))
      operands.push_back(number(ctx, y.dtype, value));
    std::optional<DivisionByZero> fault = findDivisionByZero(ctx);
    auto checked = [&](Builder &b, DType dtype, ValueRange x) {
      if (fault)
        ctx.getChecks().require(fault->isAvoided(b, dtype, x), fault->message);
      return element(b, dtype, x);
    };
    ctx.addResult(compute(ctx, operands, y.dtype, y.shape, checked));
    return {};
  };
}

Status convertSelect(LoweringContext &ctx) {
  const TensorDesc &y = ctx.output(0);
  ctx.addResult(
      map(ctx, ctx.getOperands(), y.dtype, y.shape, [&](ValueRange x) -> Value {
        return SelectOp::create(ctx.getBuilder(), x[0], x[1], x[2]);
      }));
  return {};
}

Status convertCast(LoweringContext &ctx) {
  const Tensor &x = ctx.operand(0);
  DType dtype = ctx.output(0).dtype;
  if (dtype == x.dtype) {
    ctx.addResult(x);
    return {};
  }
  OPFORGE_TRY(checkArithmeticTypes(ctx));
  ctx.addResult(map(ctx, x, dtype, x.shape, [&](ValueRange element) {
    return convertScalar(ctx.getBuilder(), element[0], x.dtype, dtype);
  }));
  return {};
}

} // namespace

void registerElementwiseConverters(Converters &converters) {
  for (auto [name, element] : kElements)
    converters[name] = elementwise(element);
  converters["GeluV2"] = [](LoweringContext &ctx) {
    return elementwise(readElementFunction(ctx) == "GeluTanh" ? geluTanh
                                                              : gelu)(ctx);
  };
  converters["SelectV2"] = convertSelect;
  converters["Cast"] = convertCast;
}

} // namespace opforge::npu::upstream
