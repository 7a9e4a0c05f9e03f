#include "Support.h"

#include <bit>
#include <cmath>

namespace opforge::test {
namespace {

uint64_t bitsOf(Scalar value, DType dtype) {
  return *encodeScalar(value, dtype);
}

TEST(Scalar, KnownBitPatterns) {
  EXPECT_EQ(bitsOf(1.0, F16), 0x3C00);
  EXPECT_EQ(bitsOf(65504.0, F16), 0x7BFF);
  EXPECT_EQ(bitsOf(0x1p-24, F16), 0x0001);
  EXPECT_EQ(bitsOf(-0.0, BF16), 0x8000);
  EXPECT_EQ(bitsOf(448.0, F8E4M3FN), 0x7E);
  EXPECT_EQ(bitsOf(NAN, F8E4M3FN), 0x7F);
  EXPECT_EQ(bitsOf(-INFINITY, F8E5M2), 0xFC);
  EXPECT_EQ(bitsOf(1.5, F4E2M1FN), 0x3);
  EXPECT_EQ(bitsOf(-6.0, F4E2M1FN), 0xF);
  EXPECT_EQ(bitsOf(2.0, ComplexF32), 0x40000000);
}

TEST(Scalar, AgreesWithTheHardwareOnWideFloats) {
  Random random(1);
  for (int trial = 0; trial < 20000; ++trial) {
    double value =
        std::ldexp(static_cast<double>(static_cast<int64_t>(random.bits())),
                   static_cast<int>(random.between(-220, 60)));
    ASSERT_EQ(bitsOf(value, F32),
              std::bit_cast<uint32_t>(static_cast<float>(value)))
        << value;
    ASSERT_EQ(bitsOf(value, F64), std::bit_cast<uint64_t>(value)) << value;
  }
}

TEST(Scalar, EveryNarrowFloatRoundTripsAndTiesGoToEven) {
  for (DType dtype : {F4E2M1FN, F8E4M3FN, F8E5M2, F16, BF16}) {
    for (uint64_t bits = 0; bits + 1 < 1U << (storageBits(dtype) - 1); ++bits) {
      double value = toDouble(decodeScalar(bits, dtype));
      double next = toDouble(decodeScalar(bits + 1, dtype));
      if (!std::isfinite(next))
        break;
      ASSERT_EQ(bitsOf(value, dtype), bits);
      ASSERT_EQ(bitsOf((value + next) / 2, dtype), bits + bits % 2);
    }
  }
}

TEST(Scalar, IntegersNeverPassThroughADouble) {
  EXPECT_EQ(bitsOf((int64_t{1} << 53) + 1, I64), (uint64_t{1} << 53) + 1);
  EXPECT_EQ(bitsOf(~uint64_t{0}, UI64), ~uint64_t{0});
  // Just above a tie in f32, and exactly on it as a double.
  EXPECT_EQ(bitsOf((int64_t{1} << 60) + (int64_t{1} << 36) + 1, F32),
            0x5D800001);
}

TEST(Scalar, FollowsPyTorchForIntegers) {
  EXPECT_EQ(bitsOf(-2.9, I8), 0xFE);
  EXPECT_EQ(bitsOf(int64_t{-1}, UI8), 0xFF);
  EXPECT_EQ(bitsOf(int64_t{-255}, UI8), 1);
  EXPECT_EQ(bitsOf(std::numeric_limits<int64_t>::min(), I64),
            uint64_t{1} << 63);
  EXPECT_EQ(bitsOf(0.25, I1), 1);
}

TEST(Scalar, NeverSaturates) {
  EXPECT_EQ(errorOf(encodeScalar(int64_t{128}, I8)),
            "128 does not fit i8, expected -128 to 127");
  std::vector<std::pair<Scalar, DType>> refused{
      {65505.0, F16},  {449.0, F8E4M3FN},    {INFINITY, F8E4M3FN},
      {NAN, F4E2M1FN}, {NAN, I32},           {INFINITY, I64},
      {0x1p63, I64},   {int64_t{-256}, UI8}, {-1.0, UI8},
      {1e39, F32},     {int64_t{8}, I4}};
  for (const auto &[value, dtype] : refused)
    EXPECT_FALSE(encodeScalar(value, dtype).ok())
        << toString(value) << " as " << toString(dtype);
}

TEST(Scalar, NibblesArePackedLowFirst) {
  std::array<std::byte, 1> data{};
  storeElement(data.data(), 0, I4, 0x3);
  storeElement(data.data(), 1, I4, 0xF);
  EXPECT_EQ(data[0], std::byte{0xF3});
  EXPECT_EQ(decodeScalar(loadElement(data.data(), 1, I4), I4),
            Scalar(int64_t{-1}));
}

} // namespace
} // namespace opforge::test
