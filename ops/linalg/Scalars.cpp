#include "opforge/ops/linalg/Scalars.h"

#include "opforge/ops/ir/Types.h"
#include "opforge/ops/linalg/Retype.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/Complex/IR/Complex.h>
#include <mlir/Dialect/Math/IR/Math.h>

#include <cmath>

using namespace mlir;
using arith::CmpFPredicate;

namespace opforge::npu::upstream {
namespace {

using Builder = ImplicitLocOpBuilder;

Value floatLike(Builder &b, Value like, double value) {
  return arith::ConstantOp::create(b, b.getFloatAttr(like.getType(), value));
}

Value isNotZero(Builder &b, Value x) {
  if (isa<ComplexType>(x.getType()))
    return arith::OrIOp::create(b, isNotZero(b, complex::ReOp::create(b, x)),
                                isNotZero(b, complex::ImOp::create(b, x)));
  Value zero = numberLike(b, x, 0);
  if (isa<FloatType>(x.getType()))
    return arith::CmpFOp::create(b, CmpFPredicate::UNE, x, zero);
  return arith::CmpIOp::create(b, arith::CmpIPredicate::ne, x, zero);
}

/// By the one upstream op that takes an integer or a float to `type`.
Value convertDirectly(Builder &b, Value x, bool isSigned, Type type) {
  return convertScalarToDtype(b, b.getLoc(), x, type,
                              /*isUnsignedCast=*/!isSigned);
}

/// Upstream's conversions are undefined for NaN and out of range.
Value saturate(Builder &b, Value x, bool isSigned, Type type) {
  unsigned bits = type.getIntOrFloatBitWidth();
  double tooLarge = std::ldexp(1, static_cast<int>(isSigned ? bits - 1 : bits));
  Value overflows = arith::CmpFOp::create(b, CmpFPredicate::OGE, x,
                                          floatLike(b, x, tooLarge));
  Value fits = arith::CmpFOp::create(b, CmpFPredicate::OLT, x,
                                     floatLike(b, x, tooLarge));
  Value clamped = arith::MaximumFOp::create(
      b, x, floatLike(b, x, isSigned ? -tooLarge : 0));
  Value safe = arith::SelectOp::create(b, fits, clamped, floatLike(b, x, 0));
  Value result = convertDirectly(b, safe, isSigned, type);
  APInt largest =
      isSigned ? APInt::getSignedMaxValue(bits) : APInt::getMaxValue(bits);
  return arith::SelectOp::create(
      b, overflows,
      arith::ConstantOp::create(b, b.getIntegerAttr(type, largest)), result);
}

/// Exact, or rounded to odd at bit 11 where f64 cannot hold the integer.
Value integerToOddF64(Builder &b, Value x, bool isSigned) {
  Value nearest = convertDirectly(b, x, isSigned, b.getF64Type());
  if (!x.getType().isInteger(64))
    return nearest;
  Value low = numberLike(b, x, 0x7FF);
  Value sticky =
      arith::AddIOp::create(b, arith::AndIOp::create(b, x, low), low);
  Value odd = arith::AndIOp::create(b, arith::OrIOp::create(b, x, sticky),
                                    numberLike(b, x, ~int64_t{0x7FF}));
  Value isLarge = arith::CmpFOp::create(b, CmpFPredicate::OGE,
                                        math::AbsFOp::create(b, nearest),
                                        floatLike(b, nearest, 0x1p53));
  return arith::SelectOp::create(
      b, isLarge, convertDirectly(b, odd, isSigned, b.getF64Type()), nearest);
}

/// `x` is an integer, f32 or f64. A 16-bit float is reached through f32, as
/// upstream cannot lower any other way to bf16.
Value toFloat(Builder &b, Value x, bool isSigned, Type type) {
  bool isHalf = type.getIntOrFloatBitWidth() == 16;
  if (x.getType().isInteger()) {
    if (isHalf && x.getType().getIntOrFloatBitWidth() > 16)
      x = integerToOddF64(b, x, isSigned);
    else
      x = convertDirectly(b, x, isSigned, isHalf ? b.getF32Type() : type);
  }
  if (isHalf && x.getType().isF64())
    x = roundToOdd(b, x);
  return convertDirectly(b, x, isSigned, type);
}

} // namespace

Value numberLike(Builder &builder, Value like, int64_t value) {
  if (isa<FloatType>(like.getType()))
    return floatLike(builder, like, static_cast<double>(value));
  return arith::ConstantIntOp::create(builder, like.getType(), value);
}

Value roundToOdd(Builder &builder, Value wide) {
  Type word = builder.getI32Type();
  Value nearest = arith::TruncFOp::create(builder, builder.getF32Type(), wide);
  Value back = arith::ExtFOp::create(builder, wide.getType(), nearest);
  auto compare = [&](CmpFPredicate predicate, Value left,
                     Value right) -> Value {
    return arith::ExtUIOp::create(
        builder, word, arith::CmpFOp::create(builder, predicate, left, right));
  };
  Value overshot =
      compare(CmpFPredicate::OGT, math::AbsFOp::create(builder, back),
              math::AbsFOp::create(builder, wide));
  Value bits = arith::SubIOp::create(
      builder, arith::BitcastOp::create(builder, word, nearest), overshot);
  bits = arith::OrIOp::create(builder, bits,
                              compare(CmpFPredicate::ONE, back, wide));
  return arith::BitcastOp::create(builder, builder.getF32Type(), bits);
}

Value convertScalar(Builder &builder, Value x, DType from, DType to) {
  if (from == to)
    return x;
  if (from == DType::F16 || from == DType::BF16)
    x = arith::ExtFOp::create(builder, builder.getF32Type(), x);
  if (to == DType::I1)
    return isNotZero(builder, x);
  if (from == DType::ComplexF32)
    x = complex::ReOp::create(builder, x);
  Type type = lowerType(toElementType(to, builder.getContext()));
  bool isSigned = kindOf(from) == DTypeKind::Signed;
  if (to == DType::ComplexF32) {
    Value real = toFloat(builder, x, isSigned, builder.getF32Type());
    return complex::CreateOp::create(builder, type, real,
                                     numberLike(builder, real, 0));
  }
  if (!type.isInteger())
    return toFloat(builder, x, isSigned, type);
  if (x.getType().isInteger())
    return convertDirectly(builder, x, isSigned, type);
  return saturate(builder, x, kindOf(to) == DTypeKind::Signed, type);
}

} // namespace opforge::npu::upstream
