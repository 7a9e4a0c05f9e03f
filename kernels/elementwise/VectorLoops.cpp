// The vector loop of each primitive and routine, by element type.

#include "opforge/kernels/elementwise/LoopTypes.h"
#include "opforge/kernels/simd/SimdTargets.h"
#include "opforge/kernels/simd/Unaligned.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "opforge/kernels/elementwise/VectorLoops.cpp"
#include <hwy/foreach_target.h>

#include "opforge/kernels/elementwise/Arithmetic-inl.h"
#include "opforge/kernels/elementwise/Logic-inl.h"
#include "opforge/kernels/elementwise/Math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {
namespace {

using F32Types = Types<float>;
using BoolTypes = Types<uint8_t>;
using ByteTypes = Types<int8_t, uint8_t>;
using SignedRealTypes = SignedTypes::And<float, double>;
/// The commonest operations convert f16 and bf16 in registers. For the others,
/// those are widened in a buffer first.
using AnyFloatTypes = FloatTypes::And<F16Bits, BF16Bits>;
using SumTypes = SignlessTypes::And<F16Bits, BF16Bits>;
/// Highway has no product of 8-bit or 64-bit lanes.
using ProductTypes = AnyFloatTypes::And<uint16_t, uint32_t>;

/// For a function that leaves an unsigned integer as it is.
template <typename Op>
StripLoop findIfSigned(DType dtype) {
  return kindOf(dtype) == DTypeKind::Unsigned
             ? WrappingTypes::find<Unary<elements::Same>>(dtype)
             : SignedRealTypes::find<Unary<Op>>(dtype);
}

StripLoop primitiveLoop(Primitive primitive, DType dtype) {
  using namespace elements;
  switch (primitive) {
  case Primitive::Add:
    return SumTypes::find<Binary<Add>>(dtype);
  case Primitive::Sub:
    return SumTypes::find<Binary<Sub>>(dtype);
  case Primitive::Mul:
    return ProductTypes::find<Binary<Mul>>(dtype);
  case Primitive::Div:
    return FloatTypes::find<Binary<Div>>(dtype);
  case Primitive::FloorDiv:
    return FloatTypes::find<Binary<FloorDiv>>(dtype);
  case Primitive::Pow:
    return F32Types::find<Binary<Pow>>(dtype);
  case Primitive::Maximum:
    return RealTypes::find<Binary<Extremum<true>>>(dtype);
  case Primitive::Minimum:
    return RealTypes::find<Binary<Extremum<false>>>(dtype);
  case Primitive::Clip:
    return FloatTypes::find<Ternary<Clip>>(dtype);
  case Primitive::Neg:
    return SignlessTypes::find<Unary<Neg>>(dtype);
  case Primitive::Abs:
    return findIfSigned<Abs>(dtype);
  case Primitive::Sign:
    return RealTypes::find<Unary<Sign>>(dtype);
  case Primitive::Sqrt:
    return FloatTypes::find<Unary<Sqrt>>(dtype);
  case Primitive::Rsqrt:
    return FloatTypes::find<Unary<Rsqrt>>(dtype);
  case Primitive::Exp:
    return F32Types::find<Unary<Exp>>(dtype);
  case Primitive::Log:
    return F32Types::find<Unary<Log>>(dtype);
  case Primitive::Sin:
    return F32Types::find<Unary<Sinusoid<true>>>(dtype);
  case Primitive::Cos:
    return F32Types::find<Unary<Sinusoid<false>>>(dtype);
  case Primitive::Tanh:
    return F32Types::find<Unary<Tanh>>(dtype);
  case Primitive::Erf:
    return F32Types::find<Unary<Erf>>(dtype);
  case Primitive::Floor:
    return FloatTypes::find<Unary<Floor>>(dtype);
  case Primitive::Ceil:
    return FloatTypes::find<Unary<Ceil>>(dtype);
  case Primitive::Round:
    return FloatTypes::find<Unary<Round>>(dtype);
  case Primitive::Equal:
    return SignlessTypes::find<Predicate<Equal>>(dtype);
  case Primitive::NotEqual:
    return SignlessTypes::find<Predicate<NotEqual>>(dtype);
  case Primitive::Less:
    return RealTypes::find<Predicate<Less>>(dtype);
  case Primitive::LessEqual:
    return RealTypes::find<Predicate<LessEqual>>(dtype);
  case Primitive::And:
  case Primitive::BitAnd:
    return WrappingTypes::find<Binary<And>>(dtype);
  case Primitive::Or:
  case Primitive::BitOr:
    return WrappingTypes::find<Binary<Or>>(dtype);
  case Primitive::BitXor:
    return WrappingTypes::find<Binary<Xor>>(dtype);
  case Primitive::Not:
    return BoolTypes::find<Unary<Not>>(dtype);
  case Primitive::Select:
    // Any element is carried bit for bit by an integer of its width.
    return withWordOf(storageBytes(dtype, 1),
                      []<typename Word>(Word) { return Select::loop<Word>(); });
  // These have scalar loops, and those of Casts.cpp.
  case Primitive::ShiftLeft:
  case Primitive::ShiftRight:
  case Primitive::FloorMod:
  case Primitive::Mod:
  case Primitive::Cast:
    break;
  }
  return {};
}

StripLoop routineLoop(Routine routine, DType dtype) {
  using namespace elements;
  switch (routine) {
  case Routine::Relu:
    return findIfSigned<Relu>(dtype);
  case Routine::PRelu:
    return FloatTypes::find<Binary<PRelu>>(dtype);
  case Routine::HardSigmoid:
    return FloatTypes::find<Ternary<HardSigmoid>>(dtype);
  case Routine::HardSwish:
    return FloatTypes::find<Unary<HardSwish>>(dtype);
  case Routine::Sigmoid:
    return F32Types::find<Unary<Sigmoid>>(dtype);
  case Routine::Gelu:
    return F32Types::find<Unary<Gelu>>(dtype);
  case Routine::GeluTanh:
    return F32Types::find<Unary<GeluTanh>>(dtype);
  case Routine::Mish:
    return F32Types::find<Unary<Mish>>(dtype);
  case Routine::IsInf:
    return FloatTypes::find<Predicate<IsInf, 1>>(dtype);
  case Routine::Rescale:
    return AnyFloatTypes::find<Rescale>(dtype);
  default:
    return {};
  }
}

StripLoop compoundLoop(Compound compound, DType dtype) {
  using namespace elements;
  switch (compound) {
  case Compound::DoubleProduct:
    return AnyFloatTypes::find<DoubleProduct>(dtype);
  case Compound::ProductSum:
    return F32Types::find<Ternary<ProductSum>>(dtype);
  case Compound::Silu:
    return F32Types::find<Unary<Silu>>(dtype);
  case Compound::SiluProduct:
    return F32Types::find<Binary<Silu>>(dtype);
  case Compound::Quantize:
    return ByteTypes::find<Quantize>(dtype);
  case Compound::Dequantize:
    return ByteTypes::find<Dequantize>(dtype);
  }
  return {};
}

StripLoop castLoop(DType from, DType to) {
  if (to == DType::F32)
    return ByteTypes::find<elements::Widen>(from);
  return from == DType::F32 && to != DType::I1
             ? ByteTypes::find<elements::Narrow>(to)
             : StripLoop();
}

StripLoop wideningLoop(DType dtype) {
  return HalfTypes::find<elements::Widen>(dtype);
}
StripLoop narrowingLoop(DType dtype) {
  return HalfTypes::find<elements::Narrow>(dtype);
}

} // namespace
} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opforge {

HWY_EXPORT(primitiveLoop);
HWY_EXPORT(routineLoop);
HWY_EXPORT(compoundLoop);
HWY_EXPORT(castLoop);
HWY_EXPORT(wideningLoop);
HWY_EXPORT(narrowingLoop);

StripLoop findStripLoop(Primitive primitive, DType dtype) {
  StripLoop loop = HWY_DYNAMIC_DISPATCH(primitiveLoop)(primitive, dtype);
  return loop ? loop : findScalarLoop(primitive, dtype);
}

StripLoop findStripLoop(Routine routine, DType dtype) {
  StripLoop loop = HWY_DYNAMIC_DISPATCH(routineLoop)(routine, dtype);
  return loop ? loop : findScalarLoop(routine, dtype);
}

StripLoop findStripLoop(Compound compound, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(compoundLoop)(compound, dtype);
}

StripLoop findCastLoop(DType from, DType to) {
  StripLoop loop = HWY_DYNAMIC_DISPATCH(castLoop)(from, to);
  return loop ? loop : findScalarCastLoop(from, to);
}

StripLoop findWideningLoop(DType from) {
  return isHalf(from) ? HWY_DYNAMIC_DISPATCH(wideningLoop)(from)
                      : findFp8WideningLoop(from);
}

StripLoop findNarrowingLoop(DType to) {
  return isHalf(to) ? HWY_DYNAMIC_DISPATCH(narrowingLoop)(to)
                    : findFp8NarrowingLoop(to);
}

} // namespace opforge
#endif
