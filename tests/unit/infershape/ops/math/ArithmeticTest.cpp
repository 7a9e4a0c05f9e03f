#include "Support.h"

namespace opforge::test {
namespace {

std::string add(const Ints &a, const Ints &b) {
  return infer("Add", {tensor(F32, a), tensor(F32, b)});
}

std::string sum(const Ints &sizes, const TensorDesc &axes,
                bool keepDims = false, bool noop = true) {
  return infer("ReduceSum", {tensor(F32, sizes), axes},
               {{"keep_dims", keepDims}, {"noop_with_empty_axes", noop}});
}

TEST(AddShape, Broadcasts) {
  EXPECT_EQ(add({4, 1, 3}, {0, 1}), "f32[4, 0, 3]");
  EXPECT_EQ(add({}, {2}), "f32[2]");
  EXPECT_EQ(add({2, 3}, {4}),
            "cannot broadcast [2, 3] with [4]: axis 1 has sizes 3 and 4, "
            "expected them equal or one of them 1");
}

TEST(AddShape, BroadcastIsNotEquality) {
  EXPECT_EQ(add({-1}, {1}), "f32[?]");
  EXPECT_EQ(add({-1}, {3}), "f32[3]");
  EXPECT_EQ(add({0}, {-1}), "f32[0]");
  EXPECT_EQ(add({-1}, {-1}), "f32[?]");
  EXPECT_EQ(add({-2}, {3}), "f32[*]");
}

TEST(AddShape, OnlyHalvesMixWithF32) {
  EXPECT_EQ(infer("Add", {tensor(BF16, {}), tensor(F32, {})}), "f32[]");
  EXPECT_THAT(infer("Add", {tensor(BF16, {}), tensor(F16, {})}),
              HasSubstr("has element types bf16 and f16"));
  EXPECT_THAT(infer("Add", {tensor(F8E5M2, {}), tensor(F8E5M2, {})}),
              HasSubstr("'x1' has element type f8E5M2"));
}

TEST(ReduceShape, KnownAxes) {
  EXPECT_EQ(sum({2, -1, 4}, constant({-1, 0})), "f32[?]");
  EXPECT_EQ(sum({2, -1, 4}, constant({1}), true), "f32[2, 1, 4]");
  EXPECT_EQ(sum({}, constant({0}), true), "f32[]");
}

TEST(ReduceShape, EmptyAxesNeedNoValue) {
  EXPECT_EQ(sum({2, 3}, tensor(I32, {0})), "f32[2, 3]");
  EXPECT_EQ(sum({2, 3}, tensor(I32, {0}), true, false), "f32[1, 1]");
  EXPECT_EQ(sum({-2}, tensor(I32, {0}), false, false), "f32[]");
}

TEST(ReduceShape, TheNumberOfAxesFixesTheRank) {
  EXPECT_EQ(sum({2, 3, 4}, tensor(I32, {2})), "f32[?]");
  EXPECT_EQ(sum({2, 1, 4}, tensor(I32, {-1}), true), "f32[?, 1, ?]");
  EXPECT_EQ(sum({2, 3}, tensor(I32, {2}), true), "f32[1, 1]");
  EXPECT_EQ(sum({2, 3}, tensor(I32, {-1})), "f32[*]");
  EXPECT_EQ(sum({-2}, constant({0})), "f32[*]");
}

TEST(ReduceShape, RefusesBadAxes) {
  EXPECT_EQ(sum({2, 3}, constant({2})),
            "axis 2 is out of range, expected -2 to 1");
  EXPECT_EQ(sum({2, 3}, constant({1, -1})),
            "axis 1 is repeated in [1, -1], expected each axis once");
  EXPECT_THAT(sum({2, 3}, tensor(I32, {3})),
              HasSubstr("'axes' has 3 entries, expected at most 2"));
}

} // namespace
} // namespace opforge::test
