#include "Support.h"

namespace opforge::test {
namespace {

std::string pad(const Ints &sizes, const Ints &pads,
                const char *mode = "constant") {
  return infer("PadV3", {tensor(F32, sizes), constant(pads)}, {{"mode", mode}});
}

std::string padNd(DType dtype, const Ints &sizes, const Ints &pads,
                  Scalar value = int64_t{0}) {
  return infer("ConstantPadNd", {tensor(dtype, sizes)},
               {{"pad", pads}, {"value", value}});
}

TEST(PadShape, ReadsBothOrders) {
  EXPECT_EQ(pad({10, 20}, {1, 2, 3, 4}), "f32[13, 27]");
  EXPECT_EQ(infer("PadV3", {tensor(F32, {10, 20}), constant({1, 2, 3, 4})},
                  {{"paddings_contiguous", false}}),
            "f32[14, 26]");
}

TEST(PadShape, KeepsWhatIsKnown) {
  EXPECT_EQ(pad({-1, 8}, {1, 1, -2, 5}, "reflect"), "f32[?, 11]");
  EXPECT_EQ(infer("Pad", {tensor(I8, {2, 3}), tensor(I32, {2, 2})}),
            "i8[?, ?]");
  EXPECT_EQ(infer("Pad", {tensor(I8, {2, 3}), tensor(I32, {-2})}), "i8[?, ?]");
}

TEST(PadShape, PaddingsFixAnUnknownRank) {
  EXPECT_EQ(pad({-2}, {1, 1, 0, 0}), "f32[?, ?]");
  EXPECT_EQ(infer("PadV3Grad", {tensor(F16, {-2}), tensor(I32, {3, 2})}),
            "f16[?, ?, ?]");
  EXPECT_EQ(infer("Pad", {tensor(F16, {-2}), tensor(I32, {-1})}), "f16[*]");
  EXPECT_THAT(pad({-2}, {1, 1, 1}),
              HasSubstr("has 3 entries, expected an even number"));
}

TEST(PadShape, RefusesWrongOperands) {
  EXPECT_EQ(pad({2, 3}, {1, 1}),
            "'paddings' has 2 entries, expected 4 (twice the rank of 'x')");
  EXPECT_EQ(pad({}, {}), "'x' has rank 0, expected at least 1");
  EXPECT_THAT(pad({2}, {0, 0}, "wrap"),
              HasSubstr(R"('mode' is "wrap", expected "constant", )"));
  EXPECT_THAT(infer("MirrorPad", {tensor(F32, {2}), constant({0, 0})},
                    {{"mode", "reflect"}}),
              HasSubstr(R"(expected "REFLECT" or "SYMMETRIC")"));
  EXPECT_THAT(
      infer("PadV3", {tensor(F32, {2}), constant({0, 0}), tensor(F16, {})}),
      HasSubstr("has element type f16, expected f32"));
  EXPECT_THAT(
      infer("PadV3", {tensor(F32, {2}), constant({0, 0}), tensor(F32, {2})}),
      HasSubstr("expected a scalar"));
  EXPECT_EQ(
      infer("PadV3", {tensor(F32, {2}), constant({0, 0}), tensor(F32, {-1})}),
      "f32[2]");
}

TEST(PadShape, CropPastTheDimIsAnErrorAndNeverMinusOne) {
  EXPECT_EQ(pad({3}, {-2, -2}),
            "axis 0: 3 padded by (-2, -2) gives -1, expected 0 to 2^63-1");
  EXPECT_EQ(
      pad({4}, {-5, 2}),
      "axis 0: padding -5 crops more than the size, 4; expected at least -4");
}

TEST(PadShape, RefusesOverflowEvenOfAnUnknownDim) {
  constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
  EXPECT_THAT(pad({5}, {kMax, 0}), HasSubstr("gives an overflow"));
  EXPECT_THAT(pad({-1}, {kMax, kMax}), HasSubstr("gives an overflow"));
  EXPECT_THAT(pad({5, 5}, {0, 1LL << 40, 0, 1LL << 40}),
              HasSubstr("expected at most 2^52 elements"));
}

TEST(PadShape, EachModeHasItsBound) {
  EXPECT_EQ(pad({4}, {3, 3}, "reflect"), "f32[10]");
  EXPECT_EQ(
      pad({2}, {2, 0}, "reflect"),
      "axis 0: reflect padding 2 is too wide for size 2, expected at most 1");
  for (const char *mode : {"symmetric", "circular"}) {
    EXPECT_EQ(pad({4}, {4, 4}, mode), "f32[12]");
    EXPECT_THAT(pad({4}, {0, 5}, mode), HasSubstr("expected at most 4"));
  }
  EXPECT_EQ(pad({1}, {100, 0}, "edge"), "f32[101]");
  EXPECT_THAT(pad({0}, {1, 1}, "edge"), HasSubstr("no element to repeat"));
  for (const char *mode :
       {"constant", "edge", "reflect", "symmetric", "circular"})
    EXPECT_EQ(pad({0}, {0, 0}, mode), "f32[0]");
}

TEST(PadGradShape, BoundsApplyToTheUnpaddedSize) {
  EXPECT_EQ(infer("PadV3Grad", {tensor(F32, {-1, 5}), constant({0, 0, -1, 2})}),
            "f32[?, 4]");
  EXPECT_THAT(infer("PadV3Grad", {tensor(F32, {100}), constant({40, 40})}),
              HasSubstr("reflect padding 40 is too wide for size 20"));
  EXPECT_THAT(infer("PadV3Grad", {tensor(F32, {3}), constant({2, 2})}),
              HasSubstr("3 less the paddings (2, 2) leaves -1"));
}

TEST(ConstantPadNdShape, CountsFromTheLastAxis) {
  EXPECT_EQ(padNd(F32, {7, -1, 4}, {1, 2, 0, 1}), "f32[7, ?, 7]");
  EXPECT_EQ(padNd(F32, {}, {}), "f32[]");
  EXPECT_EQ(padNd(F32, {-2}, {1, 1}), "f32[*]");
  EXPECT_THAT(padNd(F32, {4}, {1}), HasSubstr("'pad' has 1 entries"));
  EXPECT_THAT(padNd(F32, {4}, {1, 1, 1, 1}), HasSubstr("at most 2"));
}

TEST(ConstantPadNdShape, ChecksTheFillOnlyIfItIsUsed) {
  EXPECT_EQ(padNd(I8, {4}, {1, -1}, int64_t{128}),
            "'value' 128 does not fit i8, expected -128 to 127");
  EXPECT_EQ(padNd(I8, {4}, {0, -1}, int64_t{128}), "i8[3]");
}

TEST(ConstantPadNdShape, NarrowFloatsAreNotCroppedOrSplit) {
  EXPECT_EQ(padNd(F8E5M2, {4}, {1, 2}), "f8E5M2[7]");
  EXPECT_THAT(padNd(F8E4M3FN, {4, 4}, {0, 0, -2, 0}),
              HasSubstr("pad[2] is -2, expected at least 0"));
  EXPECT_EQ(padNd(F4E2M1FN, {4, 16}, {2, 4, 1, 2}), "f4E2M1FN[7, 22]");
  EXPECT_THAT(padNd(F4E2M1FN, {4, 16}, {3, 5}),
              HasSubstr("pad[0] is 3, expected an even number"));
}

TEST(PadShape, HidingADimNeverChangesTheOthers) {
  Random random(2);
  for (int trial = 0; trial < 300; ++trial) {
    PadCase test = PadCase::random(random);
    int64_t hidden = random.between(0, std::ssize(test.sizes) - 1);
    test.sizes[hidden] = test.padded[hidden] = -1;
    ASSERT_EQ(pad(test.sizes, test.pads, test.mode.c_str()),
              toString(tensor(F32, test.padded)))
        << test.describe();
    ASSERT_EQ(infer("PadV3Grad",
                    {tensor(F32, test.padded), constant(test.pads)},
                    test.attributes()),
              toString(tensor(F32, test.sizes)))
        << test.describe();
  }
}

} // namespace
} // namespace opforge::test
