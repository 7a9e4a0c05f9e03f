// The suite `UnlikeCann` pins each point on which CANN's AxisUtil gives a wrong
// answer, or none.

#include "opforge/registry/Axes.h"

#include "opforge/registry/AxisValues.h"

#include "Support.h"

namespace opforge::test {
namespace {

using enum Format;
using testing::ElementsAre;

std::string show(const Result<AxisValues> &values) {
  return values.ok() ? toString(*values) : values.error().message;
}
std::string ofOrigin(const Ints &sizes, const Layout &layout) {
  return show(AxisValues::fromOrigin(Shape::fromSizes(sizes), layout));
}
std::string ofStorage(const Ints &sizes, Format format) {
  return show(AxisValues::fromStorage(Shape::fromSizes(sizes), format));
}

TEST(AxisValues, OfPlainFormats) {
  EXPECT_EQ(ofStorage({2, 3, 4, 5}, HWCN), "H = 2, W = 3, C = 4, N = 5");
  EXPECT_EQ(ofOrigin({2, 3, 4, 5, 40}, {NDHWC, NDHWC, 16}),
            "N = 2, D = 3, H = 4, W = 5, C = 40, C1 = 3, C0 = 16, Co = 16");
  EXPECT_EQ(ofStorage({2, 3, 4, 5}, ND), "N = 2, C = 3, H = 4, W = 5");
  EXPECT_EQ(ofStorage({-2}, NHWC), "N = ?, H = ?, W = ?, C = ?");
  EXPECT_EQ(AxisValues::fromStorage({2, 3, 4, 5}, NCHW)->find("D"),
            std::nullopt);
}

TEST(UnlikeCann, CIsTheOriginsAndNotThePaddedCount) {
  EXPECT_EQ(ofOrigin({1, 3, 8, 9}, {NCHW, NC1HWC0, 16}),
            "N = 1, C = 3, H = 8, W = 9, C1 = 1, C0 = 16, Co = 16");
  EXPECT_EQ(ofStorage({1, 2, 8, 9, 16}, NC1HWC0),
            "N = 1, C = ?, C1 = 2, H = 8, W = 9, C0 = 16, Co = 16");
}

TEST(UnlikeCann, AnUnknownC1StaysUnknown) {
  EXPECT_THAT(ofStorage({1, -1, 8, 9, 16}, NC1HWC0),
              HasSubstr("C = ?, C1 = ?"));
  EXPECT_THAT(ofOrigin({1, -1, 8, 9}, {NCHW, NC1HWC0, 16}),
              HasSubstr("C = ?, H = 8, W = 9, C1 = ?"));
}

TEST(UnlikeCann, BlockedShapesAreNeverReadAsNCHW) {
  EXPECT_EQ(
      ofStorage({9, 2, 16, 32}, FRACTAL_Z),
      "C = ?, C1 = ?, H = ?, W = ?, N = ?, N1 = 2, N0 = 16, C0 = 32, Co = 32");
  EXPECT_EQ(ofStorage({1, 3, 8, 8}, NC1HWC0),
            "the rank is 4, expected 5 for NC1HWC0");
  EXPECT_THAT(ofStorage({64, 3, 7, 7}, FRACTAL_Z), HasSubstr("N0 is 7"));
}

TEST(UnlikeCann, EveryBlockedFormatHasItsValuesAndCo) {
  for (Format format : allFormats()) {
    if (!isBlocked(format))
      continue;
    Layout layout{NCHW, format, 8};
    AxisValues fromOrigin = *AxisValues::fromOrigin({20, 9, 3, 4}, layout);
    AxisValues fromStorage =
        *AxisValues::fromStorage(*storageShape({20, 9, 3, 4}, layout), format);
    EXPECT_TRUE(fromOrigin.find("C").value().is(9) &&
                fromOrigin.find("Co").value().is(8) &&
                fromStorage.find("Co").value().is(8))
        << toString(format);
    for (const auto &[name, size] : fromStorage.entries())
      EXPECT_FALSE((size == fromOrigin.find(name).value()).isRefuted())
          << toString(format) << " " << name;
  }
  EXPECT_EQ(
      ofOrigin({5, 18, 34}, {ND, FRACTAL_NZ, 16}),
      "K = 34, M = 18, K1 = 3, M1 = 2, M0 = 16, K0 = 16, C0 = 16, Co = 16");
}

TEST(UnlikeCann, AxesAreRangeCheckedAndNotRepeated) {
  EXPECT_EQ(*normalizeAxis(-4, 4), 0);
  EXPECT_FALSE(normalizeAxis(-5, 4).ok() || normalizeAxis(4, 4).ok() ||
               normalizeAxis(0, 0).ok());
  EXPECT_THAT(*normalizeReduceAxes(Ints{-1, 0}, 3, true), ElementsAre(0, 2));
  EXPECT_THAT(errorOf(normalizeReduceAxes(Ints{2, -1}, 3, true)),
              HasSubstr("axis 2 is repeated"));
}

TEST(UnlikeCann, ANoOpIsAResultAndTheDefaultIsTheOps) {
  EXPECT_THAT(*normalizeReduceAxes({}, 2, /*noopWithEmptyAxes=*/true),
              ElementsAre());
  EXPECT_THAT(*normalizeReduceAxes({}, 2, /*noopWithEmptyAxes=*/false),
              ElementsAre(0, 1));
  EXPECT_EQ(infer("ReduceSum", {tensor(F32, {2, 3}), constant({})}),
            "f32[2, 3]");
}

TEST(UnlikeCann, NoDimIsDroppedAndNoAxisLeftUnset) {
  EXPECT_EQ(ofStorage({1, 2, 3, 4, 5}, NCHW),
            "the rank is 5, expected at most 4 for NCHW");
  EXPECT_EQ(ofStorage({}, NCHW), "N = 1, C = 1, H = 1, W = 1");
  EXPECT_THAT(ofStorage({}, NC1HWC0), HasSubstr("the rank is 0"));
  EXPECT_THAT(ofStorage({2, 3, 4}, ND),
              HasSubstr("rank-3 ND does not name its axes"));
}

TEST(UnlikeCann, BlockCountsAreExactOrRefused) {
  for (int64_t c0 : {0, -16})
    EXPECT_THAT(ofOrigin({1, 3, 8, 8}, {NCHW, NC1HWC0, c0}),
                HasSubstr("expected 1 to 256"));
  EXPECT_THAT(ofOrigin({1, 3, 8, 8}, {ND, ND, -16}), HasSubstr("c0 is -16"));
  EXPECT_EQ(ofOrigin({1, 3, 8, 8}, {ND, ND, 0}), "N = 1, C = 3, H = 8, W = 8")
      << "no C0, so no C1 of 0";
  EXPECT_THAT(ofStorage({1, 1, 8, 8, 0}, NC1HWC0), HasSubstr("C0 is 0"));
  EXPECT_THAT(ofOrigin({-2}, {NCHW, NC1HWC0, 16}), HasSubstr("C1 = ?"));
  EXPECT_THAT(ofOrigin({1, std::numeric_limits<int64_t>::max(), 1, 1},
                       {NCHW, NC1HWC0, 16}),
              HasSubstr(fmt::format("C1 = {}", int64_t{1} << 59)));
}

std::string reduce(const Ints &sizes, const Layout &layout,
                   const std::vector<size_t> &axes,
                   Reduction reduction = Reduction::Sum,
                   PaddingLanes padding = PaddingLanes::Zero) {
  Result<StorageReduction> remapped = remapReduceAxes(
      Shape::fromSizes(sizes), layout, axes, reduction, padding);
  return remapped.ok() ? fmt::to_string(remapped->axes)
                       : remapped.error().message;
}

TEST(RemapReduce, FollowsEachAxisIntoStorage) {
  auto each = [](const Ints &sizes, const Layout &layout) {
    std::string all;
    for (size_t axis = 0; axis < sizes.size(); ++axis)
      all += reduce(sizes, layout, {axis});
    return all;
  };
  EXPECT_EQ(each({2, 3, 4, 5}, {NHWC, NC1HWC0, 16}), "[0][2][3][1, 4]");
  EXPECT_EQ(each({2, 3, 4, 5, 6}, {NCDHW, NDC1HWC0, 16}), "[0][2, 5][1][3][4]");
  EXPECT_EQ(each({2, 3, 4, 5}, {NCHW, FRACTAL_Z, 16}), "[3, 4][0, 5][1][2]");
  EXPECT_EQ(each({2, 3, 4, 5, 6}, {NCDHW, FRACTAL_Z_3D, 16}),
            "[4, 5][1, 6][0][2][3]");
  EXPECT_EQ(each({2, 3, 4}, {ND, FRACTAL_NZ, 16}), "[0][2, 3][1, 4]");
  EXPECT_EQ(each({2, 3, 4, 5}, {NCHW, NHWC}), "[0][3][1][2]");
  EXPECT_EQ(reduce({2, 3, 4, 5}, {NCHW, C1HWNCoC0, 16}, {0, 2, 3}),
            "[1, 2, 3]");
  EXPECT_EQ(reduce({2, 3, 1, 4, 5}, {NCDHW, NC1HWC0, 16}, {2}), "[]")
      << "D is not stored";
}

TEST(RemapReduce, PaddingMustNotChangeTheResult) {
  Layout layout{NCHW, NC1HWC0, 16};
  for (Reduction reduction :
       {Reduction::Max, Reduction::Min, Reduction::Product}) {
    EXPECT_EQ(reduce({1, 3, 2, 2}, layout, {1}, reduction),
              "C is 3, expected a multiple of 16: the zeros that pad it would "
              "take part in the reduction");
    EXPECT_EQ(
        reduce({1, 32, 2, 2}, layout, {1}, reduction, PaddingLanes::Dirty),
        "[1, 4]");
    EXPECT_EQ(reduce({1, 3, 2, 2}, layout, {2}, reduction, PaddingLanes::Dirty),
              "[2]");
  }
  EXPECT_THAT(
      reduce({1, -1, 2, 2}, layout, {1}, Reduction::Sum, PaddingLanes::Dirty),
      HasSubstr("C is ?, expected a multiple of 16: its padding lanes"));
  EXPECT_TRUE(remapReduceAxes({1, 3, 2, 2}, layout, std::vector<size_t>{1, 2},
                              Reduction::Mean, PaddingLanes::Zero)
                  ->count.is(6))
      << "not 32";
}

TEST(RemapReduce, DiagonalsAreRefused) {
  EXPECT_THAT(reduce({1, 16, 2, 2}, {NCHW, C1HWNCoC0, 16}, {1}),
              HasSubstr("off the diagonal"));
  EXPECT_THAT(reduce({32, 16, 2, 2}, {NCHW, FRACTAL_Z, 16, 2}, {0}),
              HasSubstr("expected D, H or W"));
  EXPECT_EQ(reduce({32, 16, 2, 2}, {NCHW, FRACTAL_Z, 16, 2}, {2}), "[2]")
      << "after the slabs and C1";
}

TEST(RemapConcat, OnlyTheLastPieceMayHavePadding) {
  auto concat = [](Dim first, Dim second, Format storage, int64_t axis) {
    return remapConcatAxis(
        std::vector<Shape>{{16, first, 2, 2}, {16, second, 2, 2}},
        {NCHW, storage, 16}, axis);
  };
  EXPECT_EQ(*concat(32, 3, NC1HWC0, -3), 1);
  EXPECT_EQ(*concat(32, 3, NDC1HWC0, 1), 2);
  EXPECT_EQ(*concat(32, 3, C1HWNCoC0, 1), 0);
  EXPECT_EQ(*concat(3, 3, FRACTAL_Z, 0), 3);
  EXPECT_EQ(*concat(3, 3, FRACTAL_Z_3D, 0), 4);
  EXPECT_EQ(*concat(3, 3, NC1HWC0, 3), 3);
  EXPECT_EQ(errorOf(concat(3, 2, NC1HWC0, 1)),
            "piece 0 has C = 3, expected a multiple of 16: its padding would "
            "land in the middle");
  EXPECT_FALSE(concat(Dim::unknown(), 16, NC1HWC0, 1).ok());
  EXPECT_FALSE(concat(16, 16, NC1HWC0, 4).ok());
}

TEST(RemapSplit, FollowsTheSameRule) {
  auto split = [](int64_t axis, const std::vector<Dim> &sizes) {
    return remapSplitAxis({5, 40, 40}, {ND, FRACTAL_NZ, 32}, axis, sizes);
  };
  EXPECT_EQ(*split(-1, {32, 8}), 1);
  EXPECT_EQ(*split(1, {16, 24}), 2);
  EXPECT_THAT(errorOf(split(-1, {16, 24})),
              HasSubstr("piece 0 has K = 16, expected a multiple of 32"));
  EXPECT_EQ(errorOf(split(0, {1, 1})), "the pieces add up to 2, expected 5");
}

} // namespace
} // namespace opforge::test
