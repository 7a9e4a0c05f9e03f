#include "kernels/Harness.h"

#include <cmath>

namespace opforge::test {
namespace {

using testing::ElementsAre;

OPFORGE_FOR_EACH_SIMD_TARGET(PadGradKernel);

/// Scatters, where the kernel gathers.
HostTensor naiveGradient(const PadCase &pad, const HostTensor &dy) {
  DType dtype = dy.desc.dtype;
  HostTensor dx = HostTensor::zeros(dtype, pad.sizes);
  std::vector<NaiveSum> sums(dx.size(), NaiveSum(dtype));
  forEachElement(pad.padded, [&](int64_t index, const Ints &position) {
    if (std::optional<int64_t> source = padSource(pad, position)) {
      sums[*source].add(dy.get(index), dtype);
      // Constant mode only moves, so it keeps a -0.
      dx.set(*source,
             pad.mode == "constant" ? dy.get(index) : sums[*source].bits());
    }
  });
  return dx;
}

TEST_P(PadGradKernel, EqualsANaiveLoopInEveryBit) {
  Random random(GetParam());
  for (int trial = 0; trial < 1000; ++trial) {
    PadCase pad = PadCase::random(random);
    DType dtype = random.oneIn(4)
                      ? random.pick(DTypeSet::arithmetic().members())
                      : random.pick({F16, BF16, F32});
    HostTensor dy = HostTensor::randomValues(dtype, pad.padded, random);
    ASSERT_TRUE(sameBits(run("PadV3Grad", {dy, HostTensor::indices(pad.pads)},
                             pad.attributes(), random.target()),
                         naiveGradient(pad, dy)))
        << pad.describe();
  }
}

TEST_P(PadGradKernel, SumsOnlyTheBordersOfLongerRows) {
  Random random(GetParam());
  for (int trial = 0; trial < 100; ++trial) {
    PadCase pad = PadCase::bordered(random);
    HostTensor dy = HostTensor::randomValues(
        random.pick({I8, F16, BF16, F32, F64}), pad.padded, random);
    ASSERT_TRUE(sameBits(
        run("PadV3Grad", {dy, HostTensor::indices(pad.pads)}, pad.attributes()),
        naiveGradient(pad, dy)))
        << pad.describe();
  }
}

TEST_P(PadGradKernel, IsTheAdjointOfPad) {
  // <pad(x), dy> = <x, grad(dy)>, exactly, since integers wrap.
  auto dot = [](const HostTensor &a, const HostTensor &b) {
    uint64_t total = 0;
    for (int64_t index = 0, count = a.size(); index < count; ++index)
      total += a.get(index) * b.get(index);
    return total;
  };
  Random random(GetParam() + 1);
  for (int trial = 0; trial < 300; ++trial) {
    PadCase pad = PadCase::random(random);
    HostTensor x = HostTensor::randomBits(I64, pad.sizes, random);
    HostTensor dy = HostTensor::randomBits(I64, pad.padded, random);
    HostTensor paddings = HostTensor::indices(pad.pads);
    ASSERT_EQ(dot(run("PadV3", {x, paddings}, pad.attributes()), dy),
              dot(x, run("PadV3Grad", {dy, paddings}, pad.attributes())))
        << pad.describe();
  }
}

TEST(PadGrad, GivesTheSameBitsForAnyThreadCount) {
  Random random(6);
  PadCase pad{"edge", {7, 190, 230}, {2, 1, 3, 3, 40, 2}, {10, 196, 272}};
  HostTensor dy = HostTensor::randomValues(BF16, pad.padded, random);
  HostTensor expected = naiveGradient(pad, dy);
  for (int threads : {1, 2, 3, 8}) {
    Target host = Target::host();
    host.cores = threads;
    EXPECT_TRUE(sameBits(run("PadV3Grad", {dy, HostTensor::indices(pad.pads)},
                             pad.attributes(), host, threads),
                         expected))
        << threads;
  }
}

TEST_P(PadGradKernel, StreamsAnOutputTooLargeForTheCache) {
  Random random(10);
  PadCase pad{"circular", {330, 97, 101}, {0, 1, 2, 1, 1, 3}, {331, 100, 105}};
  HostTensor dy = HostTensor::randomBits(I64, pad.padded, random);
  EXPECT_TRUE(sameBits(run("PadV3Grad", {dy, HostTensor::indices(pad.pads)},
                           pad.attributes(), Target::host(), 2),
                       naiveGradient(pad, dy)));
}

std::vector<double> gradient(const std::vector<double> &dy, const Ints &pads,
                             const char *mode, DType dtype = F32) {
  return run("PadV3Grad",
             {HostTensor::of(dtype, {std::ssize(dy)}, dy),
              HostTensor::indices(pads)},
             {{"mode", mode}})
      .values();
}

TEST(PadGrad, FoldsEachMode) {
  EXPECT_THAT(gradient({1, 2, 3, 4, 5, 6, 7}, {2, 2}, "reflect"),
              ElementsAre(10, 12, 6));
  EXPECT_THAT(gradient({1, 2, 3, 4, 5, 6}, {2, 1}, "edge"),
              ElementsAre(6, 4, 11));
  EXPECT_THAT(gradient({1, 2, 3, 4, 5}, {1, 1}, "circular"),
              ElementsAre(7, 3, 5));
  EXPECT_THAT(gradient({1, 2, 3}, {-1, 1}, "constant"), ElementsAre(0, 1, 2));
}

TEST(PadGrad, ACroppedPositionGetsZero) {
  EXPECT_THAT(gradient({1, 2, 3, 4, 5}, {-1, 2}, "reflect"),
              ElementsAre(0, 6, 6, 3));
}

TEST_P(PadGradKernel, RoundsOnce) {
  // In f16, 2048 + 1 is 2048, and 60000 + 60000 is infinite.
  EXPECT_THAT(gradient({2048, 1, 1}, {2, 0}, "edge", F16), ElementsAre(2050));
  EXPECT_THAT(gradient({60000, 60000, -60000}, {2, 0}, "edge", F16),
              ElementsAre(60000));
  EXPECT_THAT(gradient({60000, 60000}, {1, 0}, "edge", F16),
              ElementsAre(INFINITY));
  EXPECT_THAT(gradient({256, 1, 1}, {2, 0}, "edge", BF16), ElementsAre(258));
}

} // namespace
} // namespace opforge::test
