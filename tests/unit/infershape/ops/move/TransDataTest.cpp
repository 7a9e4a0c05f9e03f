#include "Support.h"

namespace opforge::test {
namespace {

using enum Format;

std::string convert(const TensorDesc &x, const char *from, const char *to,
                    Attributes more = {}) {
  more.set("src_format", from);
  more.set("dst_format", to);
  return infer("TransData", {x}, more);
}

TensorDesc blocked(const Ints &origin, const Layout &layout) {
  return *TensorDesc::inLayout(F16, Shape::fromSizes(origin), layout);
}

TEST(TransDataShape, TheResultCarriesItsLayout) {
  EXPECT_EQ(convert(tensor(I8, {-1, 8, 8, 3}), "nhwc", "5HD"),
            "i8[?, 1, 8, 8, 32] NC1HWC0 (c0 = 32) of NHWC [?, 8, 8, 3]");
  EXPECT_EQ(convert(tensor(I8, {20, 40}), "ND", "FRACTAL_NZ_C0_16"),
            "i8[3, 2, 16, 16] FRACTAL_NZ (c0 = 16) of ND [20, 40]");
  EXPECT_EQ(convert(tensor(F16, {-2}), "NCHW", "NHWC"), "f16[*]");
}

TEST(TransDataShape, ACarriedOriginNeedsNoAttributes) {
  TensorDesc x = blocked({2, 3, -1, 5}, {NCHW, NC1HWC0, 8});
  EXPECT_EQ(convert(x, "NC1HWC0", "NHWC"), "f16[2, ?, 5, 3]");
  EXPECT_EQ(convert(x, "NC1HWC0", "ND"), "f16[2, 3, ?, 5]");
  EXPECT_EQ(convert(x, "NC1HWC0", "FZ"),
            "f16[?, 1, 16, 16] FRACTAL_Z (c0 = 16) of NCHW [2, 3, ?, 5]");
  EXPECT_EQ(convert(x, "NC1HWC0", "NHWC", {{"origin_shape", Ints{2, 4, 5, 3}}}),
            "f16[2, 4, 5, 3]");
  EXPECT_EQ(infer("Rank", {x}), "i32[] = {4}");
}

TEST(TransDataShape, RawBlockedDataNeedsItsOrigin) {
  TensorDesc x = tensor(F32, {2, 1, 4, 5, 8});
  EXPECT_THAT(convert(x, "NC1HWC0", "NCHW"),
              HasSubstr("expected 'origin_shape', or a type with a layout"));
  EXPECT_EQ(
      convert(x, "NC1HWC0", "NCHW", {{"origin_shape", Ints{-1, 3, -1, -1}}}),
      "f32[2, 3, 4, 5]");
  EXPECT_THAT(
      convert(x, "NC1HWC0", "NCHW", {{"origin_shape", Ints{2, 9, 4, 5}}}),
      HasSubstr("expected [2, 2, 4, 5, 8]"));
  EXPECT_THAT(
      convert(x, "NC1HWC0", "NCHW",
              {{"origin_shape", Ints{2, 3, 4, 5}}, {"c0", integer(16)}}),
      HasSubstr("expected [2, 1, 4, 5, 16]"));
  EXPECT_THAT(
      convert(x, "NC1HWC0", "FZ",
              {{"origin_shape", Ints{2, 4, 5, 3}}, {"origin_format", "NHWC"}}),
      HasSubstr("of NHWC [2, 4, 5, 3]"));
  EXPECT_THAT(errorOf(plan("TransData", {x},
                           {{"src_format", "5HD"},
                            {"dst_format", "NCHW"},
                            {"origin_shape", Ints{2, -1, 4, 5}}},
                           Target::host())),
              HasSubstr("is f32[2, ?, 4, 5], expected every size to follow"));
}

TEST(TransDataShape, AnUnknownC0WaitsForRunTime) {
  EXPECT_EQ(convert(tensor(F32, {1, 2, 2, 4, -1}), "5HD", "NCHW",
                    {{"origin_shape", Ints{1, 12, 2, 4}}}),
            "f32[1, 12, 2, 4]");
}

TEST(TransDataShape, AttributesMustAgreeWithWhatIsCarried) {
  TensorDesc x = blocked({4, 3, 2, 2}, {NCHW, FRACTAL_Z, 16, 2});
  EXPECT_THAT(
      convert(x, "NCHW", "NHWC"),
      HasSubstr("'x' is FRACTAL_Z (c0 = 16, 2 groups) of NCHW, expected NCHW"));
  EXPECT_THAT(convert(x, "FZ", "NCHW", {{"c0", integer(8)}}),
              HasSubstr("expected FRACTAL_Z (c0 = 8, 2 groups)"));
  EXPECT_THAT(convert(x, "FZ", "NCHW", {{"groups", integer(1)}}),
              HasSubstr("expected FRACTAL_Z (c0 = 16) of"));
  EXPECT_THAT(
      convert(x, "FZ", "NCHW", {{"origin_shape", Ints{4, 4, 2, 2}}}),
      HasSubstr(
          "'origin_shape': the shape is [4, 4, 2, 2], expected [4, 3, 2, 2]"));
  EXPECT_THAT(convert(x, "FZ", "FZ_3D"), HasSubstr("2 groups"));
}

TEST(TransDataShape, RefusesBadAttributes) {
  TensorDesc x = tensor(F16, {4, 3, 2, 2});
  EXPECT_THAT(convert(x, "NCWH", "NZ"),
              HasSubstr(R"('src_format': unknown format "NCWH")"));
  EXPECT_EQ(convert(x, "NCHW", "NZ", {{"c0", integer(0)}}),
            "'c0' is 0, expected 1 to 256");
  EXPECT_THAT(convert(x, "NCHW", "NZ_C0_8", {{"c0", integer(16)}}),
              HasSubstr("expected 8, as the format's name says"));
  EXPECT_THAT(convert(x, "NCHW", "NHWC", {{"groups", integer(2)}}),
              HasSubstr("NHWC has no groups"));
  EXPECT_THAT(convert(x, "NCHW", "FZ", {{"groups", integer(3)}}),
              HasSubstr("expected a multiple of the 3 groups"));
  EXPECT_THAT(convert(x, "NCHW", "FZ", {{"origin_format", "NZ"}}),
              HasSubstr("expected a plain one"));
  EXPECT_THAT(convert(x, "NCHW", "FZ", {{"origin_shape", Ints{1}}}),
              HasSubstr("expected none: the source is plain"));
}

TEST(TransDataShape, OtherOpsRefuseBlockedTensors) {
  TensorDesc x = blocked({1, 3, 2, 2}, {NCHW, NC1HWC0, 16});
  EXPECT_EQ(infer("Pack", {x}),
            "'x' is in the format NC1HWC0, expected a plain one: convert it "
            "with TransData");
}

} // namespace
} // namespace opforge::test
