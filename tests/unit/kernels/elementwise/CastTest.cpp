#include "kernels/Numbers.h"

#include <cmath>

namespace opforge::test {
namespace {

OPFORGE_FOR_EACH_SIMD_TARGET(CastKernel);

uint64_t saturated(double value, DType to) {
  int bits = storageBits(to);
  bool isSigned = kindOf(to) == DTypeKind::Signed;
  long double tooLarge = std::ldexp(1.0L, isSigned ? bits - 1 : bits);
  long double whole =
      std::isnan(value)
          ? 0
          : std::clamp<long double>(std::trunc(value), isSigned ? -tooLarge : 0,
                                    tooLarge - 1);
  return static_cast<uint64_t>(static_cast<__int128>(whole));
}

uint64_t converted(uint64_t bits, DType from, DType to) {
  Scalar value = decodeScalar(bits, from);
  if (from == to)
    return bits;
  if (to == I1)
    return toDouble(value) != 0 ||
           (from == ComplexF32 && toDouble(decodeScalar(bits >> 32, F32)) != 0);
  if (kindOf(to) >= DTypeKind::Float)
    return roundedBits(value, to);
  if (const auto *real = std::get_if<double>(&value))
    return saturated(*real, to);
  return std::visit([](auto number) { return static_cast<uint64_t>(number); },
                    value);
}

void checkCast(const HostTensor &x, DType to) {
  HostTensor expected = HostTensor::zeros(to, x.desc.shape.toSizes());
  for (int64_t index = 0, count = x.size(); index < count; ++index)
    expected.set(index, converted(x.get(index), x.desc.dtype, to));
  EXPECT_TRUE(sameNumbers(run("Cast", {x}, {{"dst_type", to}}), expected))
      << fmt::format("{} to {}", x.desc.dtype, to);
}

TEST_P(CastKernel, EveryPairOfTypesEqualsAnOracle) {
  Random random(GetParam());
  std::vector<DType> types = (DTypeSet::all() - DTypeSet::fourBit()).members();
  for (DType from : types) {
    HostTensor edges = edgeValues(from, random);
    HostTensor others = HostTensor::randomBits(from, {150}, random);
    for (DType to : types) {
      checkCast(edges, to);
      checkCast(others, to);
    }
  }
}

TEST(Cast, SaturatesAtTheLimitsOfIntegers) {
  std::vector<double> values{-1, -0.9};
  for (int bits : {7, 8, 15, 16, 31, 32, 63, 64})
    for (double limit : {std::ldexp(1, bits), -std::ldexp(1, bits)})
      values.insert(values.end(), {limit, limit - 1, std::nextafter(limit, 0),
                                   limit * (1 - 0x1p-24)});
  for (DType from : {F32, F64})
    for (DType to : {I8, UI8, I16, UI16, I32, UI32, I64, UI64})
      checkCast(HostTensor::of(from, {std::ssize(values)}, values), to);
}

// Each is just beside a tie, which a first rounding to f32 or f64 would land
// on.
TEST_P(CastKernel, RoundsOnce) {
  for (DType to : {F16, BF16, F8E4M3FN, F8E5M2}) {
    std::vector<double> values;
    for (int bit : {3, 4, 8, 11})
      for (double nudge : {0x1p-40, 0.0, -0x1p-40})
        values.insert(values.end(), {1 + std::ldexp(1, -bit) + nudge,
                                     -1 - std::ldexp(3, -bit) + nudge});
    checkCast(HostTensor::of(F64, {std::ssize(values)}, values), to);
  }
  for (DType from : {I32, UI32, I64, UI64}) {
    uint64_t tie = uint64_t{0x101} << (storageBits(from) - 10);
    HostTensor x = HostTensor::zeros(from, {4});
    for (int64_t index = 0; uint64_t bits : {tie + 1, tie, 3 * tie - 1, ~tie})
      x.set(index++, bits);
    checkCast(x, BF16);
  }
}

TEST(Cast, RoundsEveryF16ToFp8AndBack) {
  HostTensor halves = HostTensor::zeros(F16, {1 << 16});
  for (int64_t bits = 0; bits < 1 << 16; ++bits)
    halves.set(bits, bits);
  for (DType dtype : {F8E4M3FN, F8E5M2}) {
    checkCast(halves, dtype);
    checkCast(run("Cast", {halves}, {{"dst_type", dtype}}), F16);
  }
}

TEST_P(CastKernel, KeepsEveryNaNANaN) {
  HostTensor x = HostTensor::zeros(F32, {4});
  for (int64_t index = 0;
       uint64_t bits : {0x7F800001U, 0x7FFFFFFFU, 0xFFFFFFFFU, 0xFF808000U})
    x.set(index++, bits);
  for (DType to : {F16, BF16, F8E4M3FN, F8E5M2})
    checkCast(x, to);
}

} // namespace
} // namespace opforge::test
