#include "Support.h"

namespace opforge::test {
namespace {

std::string expand(const Ints &shape, const Ints &tile, const Ints &valid) {
  return infer(
      "TExpandS", {tensor(F16, {})},
      {{"shape", shape}, {"tile_shape", tile}, {"valid_shape", valid}});
}

TEST(TExpandSShape, TheResultMayExceedTheTile) {
  EXPECT_EQ(expand({100, 50}, {16, 16}, {3, 5}), "f16[100, 50]");
}

TEST(TExpandSShape, TheValidRegionFitsBothShapes) {
  EXPECT_EQ(expand({8, 8}, {16, 16}, {9, 8}),
            "the valid region is [9, 8], expected it to fit 'shape', which is "
            "[8, 8]");
  EXPECT_THAT(infer("TExpandS", {tensor(F16, {1})},
                    {{"shape", Ints{16, 17}}, {"tile_shape", Ints{16, 16}}}),
              HasSubstr("expected it to fit 'tile_shape'"));
}

TEST(TExpandSShape, ShapesAreMatrices) {
  EXPECT_EQ(expand({8}, {16, 16}, {8, 8}),
            "'shape' is [8], expected 2 sizes of at least 0");
  EXPECT_EQ(expand({8, 8}, {0, 16}, {0, 8}),
            "'tile_shape' is [0, 16], expected 2 sizes of at least 1");
  EXPECT_THAT(expand({8, 8}, {16, 16}, {-1, 8}),
              HasSubstr("'valid_shape' is [-1, 8]"));
  EXPECT_THAT(expand({8, 8}, {1LL << 62, 16}, {8, 8}),
              HasSubstr("at most 2^52 elements"));
}

TEST(TExpandSShape, OneSideOfTheTileIsAligned) {
  EXPECT_EQ(expand({3, 5}, {3, 5}, {3, 5}),
            "'tile_shape' [3, 5] of f16 spans 6 bytes down and 10 across, "
            "expected a multiple of 32 either way");
}

} // namespace
} // namespace opforge::test
