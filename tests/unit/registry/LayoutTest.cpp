#include "Support.h"

namespace opforge::test {
namespace {

using enum Format;

std::string stored(const Ints &origin, const Layout &layout) {
  Result<Shape> shape = storageShape(Shape::fromSizes(origin), layout);
  return shape.ok() ? toString(*shape) : shape.error().message;
}

TEST(Format, NamesInAnyCaseAndShortForm) {
  for (Format format : allFormats())
    EXPECT_EQ(parseFormat(toString(format))->format, format);
  std::map<std::string, Format> names{
      {"nchw", NCHW},     {"c1hwncoc0", C1HWNCoC0}, {"FZ", FRACTAL_Z},
      {"nz", FRACTAL_NZ}, {"5hd", NC1HWC0},         {"6HD", NDC1HWC0},
      {"FORMAT_ND", ND}};
  for (const auto &[name, format] : names)
    EXPECT_EQ(parseFormat(name)->format, format) << name;
  EXPECT_EQ(parseFormat("FRACTAL_NZ_C0_16")->c0, 16);
  EXPECT_EQ(parseFormat("NZ")->c0, std::nullopt);
  for (const char *name : {"", "NCWH", "NCHW_C0_16", "NZ_C0_", "NZ_C0_1x"})
    EXPECT_FALSE(isSupportedFormat(name)) << name;
  EXPECT_THAT(errorOf(parseFormat("NC1HWC")),
              HasSubstr(R"(unknown format "NC1HWC", expected ND, NCHW, )"));
}

TEST(Format, KnowsItsAxes) {
  EXPECT_TRUE(hasAxis(NC1HWC0, "C") && hasAxis(NC1HWC0, "C1") &&
              hasAxis(C1HWNCoC0, "Co") && hasAxis(FRACTAL_Z_3D, "D"));
  EXPECT_FALSE(hasAxis(NCHW, "C0") || hasAxis(FRACTAL_Z, "D") ||
               hasAxis(ND, "N") || hasAxis(FRACTAL_NZ, "C") ||
               hasAxis(ND, "."));
  EXPECT_TRUE(isBlocked(FRACTAL_NZ) && takesGroups(FRACTAL_Z));
  EXPECT_FALSE(isBlocked(DHWNC) || takesGroups(NC1HWC0));
}

TEST(StorageShape, OfEachFormat) {
  EXPECT_EQ(stored({2, 17, 3, 5}, {NCHW, HWCN}), "[3, 5, 17, 2]");
  EXPECT_EQ(stored({2, 17, 3, 5}, {NCHW, NC1HWC0, 16}), "[2, 2, 3, 5, 16]");
  EXPECT_EQ(stored({2, 17, 3, 5}, {NCHW, NDC1HWC0, 8}), "[2, 1, 3, 3, 5, 8]");
  EXPECT_EQ(stored({20, 17, 3, 5}, {NCHW, FRACTAL_Z, 16}), "[30, 2, 16, 16]");
  EXPECT_EQ(stored({20, 17, 2, 3, 5}, {NCDHW, FRACTAL_Z_3D, 32}),
            "[30, 2, 16, 32]");
  EXPECT_EQ(stored({7, 18, 34}, {ND, FRACTAL_NZ, 32}), "[7, 2, 2, 16, 32]");
  EXPECT_EQ(stored({20, 17, 3, 5}, {NCHW, C1HWNCoC0, 16}),
            "[2, 3, 5, 20, 16, 16]")
      << "N stays whole";
  EXPECT_EQ(stored({24, 4, 1, 2}, {NCHW, FRACTAL_Z, 16, 6}), "[4, 1, 16, 16]");
}

TEST(StorageShape, NDHasNoNames) {
  EXPECT_EQ(stored({1, 2, 3}, {ND, NHWC}), "[1, 2, 3]");
  EXPECT_EQ(stored({1, 2, 3}, {NHWC, ND}), "[1, 2, 3]");
  EXPECT_EQ(stored({40, 3}, {ND, FRACTAL_Z, 16}), "[3, 1, 16, 16]") << "(C, N)";
  EXPECT_EQ(stored({40, 3, 1, 2}, {ND, FRACTAL_Z, 16}), "[2, 3, 16, 16]")
      << "NCHW";
  EXPECT_EQ(stored({40}, {ND, FRACTAL_NZ, 16}), "[3, 1, 16, 16]") << "a row";
  EXPECT_EQ(stored({1, 2, 3}, {ND, NC1HWC0, 16}),
            "rank-3 ND does not name its axes, expected a format such as NCHW");
}

TEST(StorageShape, ShortRanksGainOnes) {
  EXPECT_EQ(stored({}, {NCHW, NC1HWC0, 16}), "[1, 1, 1, 1, 16]");
  EXPECT_EQ(stored({40}, {NHWC, NC1HWC0, 16}), "[1, 3, 1, 1, 16]");
  EXPECT_EQ(stored({40, 5}, {NCHW, NHWC}), "[1, 5, 1, 40]");
  EXPECT_EQ(toString(*expandRank({2, 3}, DHWNC)), "[1, 1, 1, 2, 3]");
  EXPECT_EQ(toString(*expandRank({2, 3}, NHWC, "NC")), "[2, 1, 1, 3]");
  EXPECT_THAT(errorOf(expandRank({2, 3}, NHWC, "CN")),
              HasSubstr("expected 2 of NHWC, in that order"));
  EXPECT_FALSE(expandRank({2, 3}, NHWC, "NHW").ok());
}

TEST(StorageShape, UnknownsTouchOnlyTheirOwnDims) {
  EXPECT_EQ(stored({8, -1, 5, 5}, {NCHW, NC1HWC0, 16}), "[8, ?, 5, 5, 16]");
  EXPECT_EQ(stored({-1, 33, 5, 5}, {NCHW, FRACTAL_Z, 16}), "[75, ?, 16, 16]");
  EXPECT_EQ(stored({-2}, {NCHW, NC1HWC0, 16}), "[*]");
  EXPECT_EQ(stored({48, -1, 5, 5}, {NCHW, FRACTAL_Z, 16, 16}), "[?, 3, 16, 16]")
      << "N alone puts all groups in a slab";
  EXPECT_EQ(stored({64, -1, 5, 5}, {NCHW, FRACTAL_Z, 16, 4}), "[?, ?, 16, 16]")
      << "C may yet enlarge the slab";
}

TEST(StorageShape, RefusesWhatCannotBeStored) {
  EXPECT_EQ(stored({1, 3, 2, 4, 4}, {NCDHW, NC1HWC0, 16}),
            "D is 2, expected 1: NC1HWC0 has no such axis");
  EXPECT_EQ(stored({10, 3, 1, 1}, {NCHW, FRACTAL_Z, 16, 4}),
            "N is 10, expected a multiple of the 4 groups");
  EXPECT_EQ(stored({4, 3, 1, 1}, {NCHW, NC1HWC0, 16, 2}),
            "groups is 2, expected 1: NC1HWC0 has no groups");
  EXPECT_THAT(stored({1, -7, 1, 1}, {NCHW, NC1HWC0, 16}),
              HasSubstr("expected sizes from 0"));
  EXPECT_THAT(stored({1, 1, 1LL << 40, 1LL << 40}, {NCHW, FRACTAL_Z, 16}),
              HasSubstr("an overflow"));
}

TEST(StorageShape, GivesBackWholeAxesButNeverBlockedOnes) {
  EXPECT_EQ(toString(*completeOrigin(Shape::ofRank(4), {NHWC, NC1HWC0, 16},
                                     {2, 1, 5, 7, 16})),
            "[2, 5, 7, ?]");
  EXPECT_EQ(toString(*completeOrigin({8, 17, Dim::unknown(), 3},
                                     {NCHW, FRACTAL_Z, 16}, {30, 1, 16, 16})),
            "[8, 17, 5, 3]");
  EXPECT_THAT(
      errorOf(
          completeOrigin({1, 17, 2, 2}, {NCHW, NC1HWC0, 16}, {1, 1, 2, 2, 16})),
      HasSubstr("expected [1, 2, 2, 2, 16] for NC1HWC0 (c0 = 16) of NCHW"));
}

TEST(C0, ComesFromTheTypeAndTargetUnlessGiven) {
  Target chip = *Target::load("ascend910b");
  for (auto [dtype, c0] : std::map<DType, int64_t>{
           {I4, 64}, {I8, 32}, {F8E5M2, 32}, {F16, 16}, {F32, 16}})
    EXPECT_EQ(chip.layoutFor(dtype, NCHW, {NC1HWC0}).c0, c0);
  EXPECT_EQ(chip.c0(F32, Unit::Cube), 8);
  EXPECT_EQ(chip.c0(I32, Unit::Cube), 16);
  EXPECT_EQ(Target::load("ascend310p")->c0(F32, Unit::Cube), 16);
  EXPECT_EQ(chip.layoutFor(I8, ND, *parseFormat("FRACTAL_NZ_C0_16")).c0, 16);
}

} // namespace
} // namespace opforge::test
