#include "Support.h"

namespace opforge::test {
namespace {

using testing::ElementsAre;

const Target &chip() {
  static const Target target = *Target::load("ascend910b");
  return target;
}

TEST(Plan, PadTilesFitTheBufferAndCoverTheOutputOnce) {
  Random random(3);
  for (int trial = 0; trial < 400 && !HasFailure(); ++trial) {
    PadCase pad = PadCase::random(random);
    Target target = random.target();
    DType dtype = random.pick({I8, F16, F32, I64});
    SCOPED_TRACE(pad.describe());
    Result<Plan> forward =
        plan("PadV3", {tensor(dtype, pad.sizes), constant(pad.pads)},
             pad.attributes(), target);
    expectValidPlan(forward, product(pad.padded), target);
    for (const TileGrid &grid : forward->grids)
      EXPECT_GE(grid.bufferBytes, 2 * storageBytes(dtype, product(grid.tile)))
          << "no room for a double buffer";
    expectValidPlan(plan("PadV3Grad",
                         {tensor(dtype, pad.padded), constant(pad.pads)},
                         pad.attributes(), target),
                    product(pad.sizes), target);
  }
}

TEST(Plan, ArithmeticTilesFitTheBufferAndCoverTheOutputOnce) {
  Random random(4);
  for (int trial = 0; trial < 200 && !HasFailure(); ++trial) {
    Ints sizes = random.shape(random.between(1, 5), 20000);
    Ints kept = sizes;
    int64_t axis = random.between(0, std::ssize(sizes) - 1);
    kept[axis] = 1;
    Target target = random.target();
    SCOPED_TRACE(fmt::format("{} axis {}", sizes, axis));
    expectValidPlan(
        plan("Add", {tensor(F16, sizes), tensor(F32, kept)}, {}, target),
        product(sizes), target);
    expectValidPlan(
        plan("ReduceSum", {tensor(F16, sizes), constant({axis})}, {}, target),
        product(kept), target);
  }
}

TEST(Plan, CoresGetAboutEqualShares) {
  for (const Ints &sizes : {Ints{3, 1000, 1000}, Ints{49, 300, 300},
                            Ints{1, 1, 5000000}, Ints{20000, 7, 7}}) {
    Plan shared = *plan(
        "Pad", {tensor(F32, sizes), constant({0, 0, 1, 1, 1, 1})}, {}, chip());
    ASSERT_EQ(shared.blockDim(), 48);
    size_t rank = shared.grids[0].extents.size();
    int64_t busiest = 0;
    for (int64_t core = 0; core < 48; ++core) {
      int64_t elements = 0;
      shared.forEachTile({core, core + 1}, [&](size_t, const Box &box) {
        elements += std::transform_reduce(box.begin(), box.begin() + rank,
                                          int64_t{1}, std::multiplies<>(),
                                          std::mem_fn(&Range::size));
      });
      busiest = std::max(busiest, elements);
    }
    EXPECT_LE(busiest * 48, product(shared.grids[0].extents) * 11 / 10)
        << fmt::to_string(sizes);
  }
}

TEST(Plan, SmallWorkTakesOneCore) {
  Target host = Target::host();
  host.cores = 64;
  EXPECT_EQ(
      plan("Pad", {tensor(F32, {64, 64}), constant({1, 1, 1, 1})}, {}, host)
          ->blockDim(),
      1);
}

TEST(Plan, UntouchedAxesMerge) {
  Plan merged = *plan(
      "Pad",
      {tensor(F32, {2, 3, 5, 4, 6}), constant({0, 0, 0, 0, 1, 2, 0, 0, 0, 0})},
      {}, chip());
  EXPECT_THAT(merged.describeAxes(0),
              ElementsAre("copy 6 from 0 step 120",
                          "fill 24, copy 120 from 0, fill 48"));
  EXPECT_EQ(merged.bytesMoved(), 4 * 6 * (120 + 192));
}

TEST(Plan, ItsSizeDoesNotGrowWithTheTensor) {
  Plan huge = *plan("PadV3", {tensor(I8, Ints(8, 80)), constant(Ints(16, 2))},
                    {{"mode", "reflect"}}, chip());
  EXPECT_GT(huge.numTiles(), int64_t{1} << 32);
  EXPECT_EQ(huge.describeAxes(0).back(),
            "copy 2 from 2 step -1, copy 80 from 0, copy 2 from 78 step -1");
}

TEST(Plan, GradientsGather) {
  auto zones = [](const char *mode) {
    return plan("PadV3Grad", {tensor(F32, {12}), constant({2, 2})},
                {{"mode", mode}}, chip())
        ->describeAxes(0)
        .front();
  };
  EXPECT_EQ(
      zones("reflect"),
      "1 from 2, 2 from 1 down + 3, 2 from 5, 2 from 7 + 11 down, 1 from 9");
  EXPECT_EQ(zones("edge"), "1 from 0..1 + 2, 6 from 3, 1 from 9 + 10..11");
}

TEST(Plan, CoresNeverShareAByte) {
  auto padded = [](const Ints &pads) {
    return *plan("Pad", {tensor(F4E2M1FN, {1000, 1000}), constant(pads)}, {},
                 chip());
  };
  EXPECT_EQ(padded({1, 1, 2, 4}).loops.get<StridedMap>().dtype, UI8)
      << "whole pairs move as bytes";
  EXPECT_GT(padded({1, 1, 1, 1}).blockDim(), 1);
  EXPECT_EQ(padded({1, 1, 1, 0}).blockDim(), 1);
}

TEST(Plan, FewOutputsAreReducedInParts) {
  Plan total =
      *plan("ReduceSum", {tensor(F16, {1 << 22}), constant({0})}, {}, chip());
  EXPECT_GT(total.blockDim(), 16);
  EXPECT_EQ(total.workspaceBytes, 64 * 4);
}

TEST(Plan, RefusesABufferTooSmallForAnyTile) {
  Target tiny{.name = "tiny", .bufferBytes = 100, .alignmentBytes = 32};
  EXPECT_EQ(
      errorOf(plan("Pad", {tensor(F32, {4}), constant({1, 1})}, {}, tiny)),
      "needs 128 bytes of buffer for its smallest tile, expected at most 100 "
      "(the buffer of tiny)");
}

Result<Plan> planExpand(DType dtype, const Ints &shape, const Ints &tile,
                        const Ints &valid) {
  return plan("TExpandS", {tensor(dtype, {})},
              {{"shape", shape}, {"tile_shape", tile}, {"valid_shape", valid}},
              chip());
}

TEST(TExpandSPlan, IsOneTileWithTheAlignedLayout) {
  Plan square = *planExpand(F32, {60, 60}, {64, 64}, {60, 60});
  EXPECT_EQ(square.numTiles(), 1);
  EXPECT_EQ(square.bufferBytes(), 64 * 64 * 4);
  EXPECT_THAT(toString(square.notes), HasSubstr("column_major"));
  EXPECT_THAT(toString(planExpand(F16, {1, 3600}, {2, 4096}, {1, 3600})->notes),
              HasSubstr("row_major"));
}

TEST(TExpandSPlan, ZerosCoverTheRest) {
  for (const Ints &valid : {Ints{3, 5}, Ints{0, 5}, Ints{8, 8}})
    expectValidPlan(planExpand(F32, {700, 300}, {8, 8}, valid), 210000, chip());
}

TEST(TExpandSPlan, TheTileMustFitTheBuffer) {
  EXPECT_EQ(errorOf(planExpand(F32, {1, 1}, {256, 256}, {1, 1})),
            "'tile_shape' [256, 256] of f32 takes 262144 bytes, expected at "
            "most 188416 (the buffer of ascend910b)");
}

} // namespace
} // namespace opforge::test
