#include "opforge/tiling/chip/Primitives.h"

#include "opforge/tiling/chip/Functions.h"

#include <cmath>

namespace opforge::chip {
namespace {

using enum DType;

constexpr DTypeSet kNarrowIntegers{I8, UI8, I16, UI16};
/// Those whose order an i32 keeps.
constexpr DTypeSet kOrderedIntegers = kNarrowIntegers | DTypeSet{I32};

Error lacks(std::string_view what, DType dtype) {
  return makeError("the chip has no {} of {}", what, dtype);
}

Lanes differ(Lanes a, Lanes b) {
  Lanes either = a | b;
  return either & ~(a & b);
}

Lanes compareMasks(Comparison comparison, Lanes a, Lanes b) {
  if (comparison == Comparison::LT)
    return ~a & b;
  if (comparison == Comparison::LE)
    return ~a | b;
  return comparison == Comparison::NE ? differ(a, b) : ~differ(a, b);
}

/// Truncates and saturates, and makes 0 of a NaN.
Lanes floatToInteger(Lanes x, DType dtype) {
  x = select(compare(Comparison::EQ, x, x), x, x.like(0));
  if (kNarrowIntegers.contains(dtype)) {
    double values = std::ldexp(1, storageBits(dtype));
    double least = kindOf(dtype) == DTypeKind::Signed ? -values / 2 : 0;
    x = clamp(x, least, least + values - 1);
  }
  return x.to(dtype == I64 ? I64 : I32, Rounding::TowardsZero);
}

Result<Lanes> cast(Lanes x, DType from, DType to) {
  OPFORGE_ASSIGN(DType held, heldTypeOf(to));
  constexpr DTypeSet kIntegers = kOrderedIntegers | DTypeSet{UI32};
  constexpr DTypeSet kFloats{F16, BF16, F32};
  if (from == I1 && (kIntegers | kFloats).contains(to))
    return select(x, x.like(1, held), x.like(0, held));
  if (from == I1 && to == I64)
    return select(x, x.like(1, I32), x.like(0, I32)).to(I64);
  if (to == I1 && (kIntegers | DTypeSet{F32, I64}).contains(from))
    return compare(Comparison::NE, from == I64 ? x.to(F32) : x, 0);
  if (kFloats.contains(from) && kFloats.contains(to))
    return x.to(to);
  if (kIntegers.contains(from) && kIntegers.contains(to))
    return wrap(x, to);
  if (from == F32 && (kOrderedIntegers.contains(to) || to == I64))
    return floatToInteger(x, to);
  bool isOrdered = kOrderedIntegers.contains(from);
  if (isOrdered && to == I64)
    return x.to(I64);
  // Through f32, a wide integer would be rounded twice on its way to bf16.
  bool roundsOnce = to != BF16 || kNarrowIntegers.contains(from);
  if ((isOrdered || from == I64) && kFloats.contains(to) && roundsOnce)
    return to == F32 ? x.to(F32) : x.to(F32).to(to);
  return makeError("the chip has no cast from {} to {}", from, to);
}

Lanes sign(Lanes x) {
  if (x.dtype() == I32)
    return clamp(x, -1, 1);
  Lanes negative = select(compare(Comparison::LT, x, 0), x.like(-1), x);
  return select(compare(Comparison::GT, x, 0), x.like(1), negative);
}

/// The types that it is applied to, as a program has them.
DTypeSet typesOf(Primitive primitive) {
  switch (primitive) {
  case Primitive::Select:
  case Primitive::Cast:
    return DTypeSet::all();
  case Primitive::Add:
  case Primitive::Sub:
  case Primitive::Mul:
  case Primitive::Neg:
  case Primitive::Equal:
  case Primitive::NotEqual:
    return kOrderedIntegers | DTypeSet{UI32, F16, F32, I1};
  case Primitive::Div:
  case Primitive::FloorDiv:
  case Primitive::Pow:
    return {F32};
  // An exact remainder takes a step for each bit of the quotient.
  case Primitive::FloorMod:
  case Primitive::Mod:
  // TAND and TOR take only 16-bit lanes, and a shift one amount for a tile.
  case Primitive::BitAnd:
  case Primitive::BitOr:
  case Primitive::BitXor:
  case Primitive::ShiftLeft:
  case Primitive::ShiftRight:
    return {};
  default:
    return kOrderedIntegers | DTypeSet{F16, F32, I1};
  }
}

} // namespace

DType movedTypeOf(DType dtype) {
  if (dtype == F32 || isHalf(dtype))
    return dtype;
  switch (storageBits(dtype)) {
  case 16:
    return I16;
  case 32:
    return I32;
  case 64:
    return I64;
  default:
    return I8;
  }
}

Result<DType> heldTypeOf(DType dtype) {
  if (DTypeSet{I1, I64, F16, BF16, F32}.contains(dtype))
    return dtype;
  if (storageBits(dtype) >= 8 && storageBits(dtype) <= 32)
    return I32;
  return lacks("arithmetic", dtype);
}

Lanes toConstant(Lanes::Steps &steps, DType dtype, uint64_t bits) {
  if (dtype == I8 || dtype == I16)
    bits = static_cast<uint32_t>(std::get<int64_t>(decodeScalar(bits, dtype)));
  if (dtype != I64)
    return Lanes::constant(steps, *heldTypeOf(dtype), bits);
  return Lanes::constant(steps, I32, static_cast<uint32_t>(bits)).to(I64);
}

Lanes wrap(Lanes x, DType dtype) {
  using enum Instruction;
  if (!kNarrowIntegers.contains(dtype))
    return x;
  int bits = storageBits(dtype);
  if (kindOf(dtype) == DTypeKind::Signed)
    return x.shifted(ShiftLeft, 32 - bits).shifted(ShiftRight, 32 - bits);
  return x - x.shifted(ShiftRight, bits).shifted(ShiftLeft, bits);
}

Lanes fromStored(Lanes stored, DType dtype) {
  if (dtype == I1)
    return compare(Comparison::NE, stored, 0);
  if (*heldTypeOf(dtype) != I32 || stored.dtype() == I32)
    return stored;
  Lanes x = (stored.dtype() == I16 ? stored.to(F32) : stored).to(I32);
  return kindOf(dtype) == DTypeKind::Unsigned ? wrap(x, dtype) : x;
}

Lanes toStored(Lanes value, DType dtype) {
  if (dtype == I1)
    return select(value, value.like(1, F16), value.like(0, F16));
  DType moved = movedTypeOf(dtype);
  if (moved == value.dtype())
    return value;
  // The conversions saturate, so they must be given a number with a sign.
  if (kindOf(dtype) != DTypeKind::Signed)
    value = wrap(value, moved);
  return moved == I16 ? value.to(I16) : value.to(F32).to(F16);
}

Result<Lanes> applyPrimitive(const ElementProgram::Step &step, DType from,
                             std::span<const Lanes> operands) {
  Primitive primitive = *step.as<Primitive>();
  bool selectsPairs = primitive == Primitive::Select && from == I64;
  if (!typesOf(primitive).contains(from) || selectsPairs)
    return lacks(infoOf(primitive).name, from);
  Lanes a = operands.front();
  Lanes b = operands.back();
  auto test = [&](Comparison comparison) {
    return from == I1 ? compareMasks(comparison, a, b)
                      : compare(comparison, a, b);
  };
  switch (primitive) {
  case Primitive::Add:
    return wrap(a + b, from);
  case Primitive::Sub:
    return wrap(a - b, from);
  case Primitive::Mul:
    return wrap(a * b, from);
  case Primitive::Div:
    return a / b;
  case Primitive::FloorDiv:
    return (a / b).to(F32, Rounding::Down);
  case Primitive::FloorMod:
  case Primitive::Mod:
  case Primitive::BitAnd:
  case Primitive::BitOr:
  case Primitive::BitXor:
  case Primitive::ShiftLeft:
  case Primitive::ShiftRight:
    break;
  case Primitive::Pow:
    return power(a, b);
  case Primitive::Maximum:
    return combine(Instruction::Max, a, b);
  case Primitive::Minimum:
    return combine(Instruction::Min, a, b);
  case Primitive::Clip:
    return combine(Instruction::Min, combine(Instruction::Max, a, operands[1]),
                   b);
  case Primitive::Neg:
    return wrap(a * -1, from);
  case Primitive::Abs:
    return a.dtype() == I32 ? wrap(combine(Instruction::Max, a, a * -1), from)
                            : a.apply(Instruction::Abs);
  case Primitive::Sign:
    return sign(a);
  case Primitive::Sqrt:
    return a.apply(Instruction::Sqrt);
  case Primitive::Rsqrt:
    // TRSQRT is an approximation.
    return a.like(1) / a.apply(Instruction::Sqrt);
  case Primitive::Exp:
    return a.apply(Instruction::Exp);
  case Primitive::Log:
    return a.apply(Instruction::Log);
  case Primitive::Sin:
    return sine(a);
  case Primitive::Cos:
    return cosine(a);
  case Primitive::Tanh:
    return hyperbolicTangent(a);
  case Primitive::Erf:
    return errorFunction(a);
  case Primitive::Floor:
    return a.to(F32, Rounding::Down);
  case Primitive::Ceil:
    return a.to(F32, Rounding::Up);
  case Primitive::Round:
    return a.to(F32, Rounding::Nearest);
  case Primitive::Equal:
    return test(Comparison::EQ);
  case Primitive::NotEqual:
    return test(Comparison::NE);
  case Primitive::Less:
    return test(Comparison::LT);
  case Primitive::LessEqual:
    return test(Comparison::LE);
  case Primitive::And:
    return a & b;
  case Primitive::Or:
    return a | b;
  case Primitive::Not:
    return ~a;
  case Primitive::Select:
    return select(a, operands[1], b);
  case Primitive::Cast:
    return cast(a, from, step.dtype);
  }
  return lacks(infoOf(primitive).name, from);
}

Result<Instruction> arithmeticOf(Reduction reduction, DType dtype) {
  bool wraps = reduction == Reduction::Sum || reduction == Reduction::Product;
  bool isCovered =
      dtype == F32 || (dtype == UI32 && wraps) ||
      (kOrderedIntegers.contains(dtype) && reduction != Reduction::Mean);
  if (!isCovered)
    return lacks("such reduction", dtype);
  switch (reduction) {
  case Reduction::Max:
    return Instruction::Max;
  case Reduction::Min:
    return Instruction::Min;
  case Reduction::Product:
    return Instruction::Mul;
  default:
    return Instruction::Add;
  }
}

} // namespace opforge::chip
