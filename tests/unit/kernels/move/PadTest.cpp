#include "kernels/Harness.h"

#include <sys/mman.h>

namespace opforge::test {
namespace {

using testing::ElementsAre;

OPFORGE_FOR_EACH_SIMD_TARGET(PadKernel);

HostTensor naivePad(const PadCase &pad, const HostTensor &x, uint64_t fill) {
  HostTensor y = HostTensor::zeros(x.desc.dtype, pad.padded);
  forEachElement(pad.padded, [&](int64_t index, const Ints &position) {
    std::optional<int64_t> source = padSource(pad, position);
    y.set(index, source ? x.get(*source) : fill);
  });
  return y;
}

TEST_P(PadKernel, EqualsANaiveLoop) {
  Random random(GetParam());
  for (int trial = 0; trial < 1500; ++trial) {
    PadCase pad = PadCase::random(random);
    DType dtype = random.pick(DTypeSet::all().members());
    HostTensor x = HostTensor::randomBits(dtype, pad.sizes, random);
    HostTensor fill = HostTensor::randomBits(dtype, {}, random);
    HostTensor paddings =
        HostTensor::indices(pad.pads, random.pick({I32, I64}));
    ASSERT_TRUE(sameBits(
        run("PadV3", {x, paddings, fill}, pad.attributes(), random.target()),
        naivePad(pad, x, fill.get(0))))
        << pad.describe();
  }
}

TEST_P(PadKernel, WritesRowsThatAreACopyButForTheirBorders) {
  Random random(GetParam());
  for (int trial = 0; trial < 100; ++trial) {
    PadCase pad = PadCase::bordered(random);
    DType dtype = random.pick({I8, F16, F32, I64});
    HostTensor x = HostTensor::randomBits(dtype, pad.sizes, random);
    HostTensor fill = HostTensor::randomBits(dtype, {}, random);
    ASSERT_TRUE(sameBits(run("PadV3", {x, HostTensor::indices(pad.pads), fill},
                             pad.attributes()),
                         naivePad(pad, x, fill.get(0))))
        << pad.describe();
  }
}

TEST_P(PadKernel, ThreadsShareLargeWork) {
  Random random(5);
  PadCase pad{"symmetric", {5, 201, 300}, {1, 0, 2, -1, 3, 4}, {6, 202, 307}};
  for (DType dtype : {F4E2M1FN, F32}) {
    HostTensor x = HostTensor::randomBits(dtype, pad.sizes, random);
    EXPECT_TRUE(sameBits(run("PadV3", {x, HostTensor::indices(pad.pads)},
                             pad.attributes(), *Target::load("ascend910b"), 3),
                         naivePad(pad, x, 0)));
  }
}

TEST_P(PadKernel, StreamsAnOutputTooLargeForTheCache) {
  Random random(9);
  for (const PadCase &pad :
       {PadCase{"reflect", {70000, 5, 5}, {0, 0, 1, 1, 1, 1}, {70000, 7, 7}},
        PadCase{
            "constant", {2, 530, 3001}, {0, 0, 1, 0, 3, -1}, {2, 531, 3003}}}) {
    HostTensor x = HostTensor::randomBits(I64, pad.sizes, random);
    EXPECT_TRUE(sameBits(run("PadV3", {x, HostTensor::indices(pad.pads)},
                             pad.attributes(), Target::host(), 2),
                         naivePad(pad, x, 0)));
  }
}

std::vector<double> pad(const std::vector<double> &x, const Ints &pads,
                        const char *mode, const char *op = "PadV3") {
  return run(op,
             {HostTensor::of(F32, {std::ssize(x)}, x),
              HostTensor::indices(pads)},
             {{"mode", mode}})
      .values();
}

TEST(Pad, ACropAndAPadThatCancelStillMove) {
  EXPECT_THAT(pad({1, 2, 3}, {-1, 1}, "constant"), ElementsAre(2, 3, 0));
}

TEST(Pad, AnEmptyInputBecomesFill) {
  EXPECT_THAT(pad({}, {1, 1}, "constant"), ElementsAre(0, 0));
}

TEST(Pad, PadsFirstAndCropsSecond) {
  EXPECT_THAT(pad({1, 2, 3, 4}, {-1, 2}, "reflect"),
              ElementsAre(2, 3, 4, 3, 2));
  EXPECT_THAT(pad({0, 1, 2, 3, 4}, {-3, 3}, "reflect"),
              ElementsAre(3, 4, 3, 2, 1));
  EXPECT_THAT(pad({0, 1, 2, 3, 4}, {-2, 2}, "circular"),
              ElementsAre(2, 3, 4, 0, 1));
  EXPECT_THAT(pad({1, 2}, {-2, 1}, "edge"), ElementsAre(2));
}

TEST(Pad, MirrorPadSpellsModesInCapitals) {
  EXPECT_THAT(pad({1, 2, 3}, {2, 0}, "REFLECT", "MirrorPad"),
              ElementsAre(3, 2, 1, 2, 3));
  EXPECT_THAT(pad({1, 2, 3}, {2, 0}, "SYMMETRIC", "MirrorPad"),
              ElementsAre(2, 1, 1, 2, 3));
}

TEST(ConstantPadNd, AFillKeepsAll64Bits) {
  HostTensor y =
      run("ConstantPadNd", {HostTensor::indices({1})},
          {{"pad", Ints{0, 1}}, {"value", number(int64_t{9007199254740993})}});
  EXPECT_EQ(y.get(1), 9007199254740993);
}

TEST(ConstantPadNd, FillsBothHalvesOfAByte) {
  HostTensor y =
      run("ConstantPadNd", {HostTensor::of(F4E2M1FN, {1, 2}, {1, -2})},
          {{"pad", Ints{2, 0, 0, 1}}, {"value", number(1.5)}});
  EXPECT_THAT(y.values(), ElementsAre(1.5, 1.5, 1, -2, 1.5, 1.5, 1.5, 1.5));
}

TEST(ConstantPadNd, CopiesAScalar) {
  EXPECT_THAT(
      run("ConstantPadNd", {HostTensor::of(F16, {}, {3})}, {{"pad", Ints{}}})
          .values(),
      ElementsAre(3));
}

TEST(TExpandS, FillsTheValidRegionAndZerosTheRest) {
  Attributes attributes{{"shape", Ints{3, 3}},
                        {"tile_shape", Ints{16, 16}},
                        {"valid_shape", Ints{2, 2}},
                        {"pad_value", "max"}};
  EXPECT_THAT(
      run("TExpandS", {HostTensor::of(BF16, {}, {7})}, attributes).values(),
      ElementsAre(7, 7, 0, 7, 7, 0, 0, 0, 0));
}

TEST(Rank, CountsAxes) {
  EXPECT_THAT(run("Rank", {HostTensor::zeros(F32, {2, 0, 1})}).values(),
              ElementsAre(3));
}

TEST(Pad, AddressesPastTwoToThe31) {
  constexpr int64_t kSize = (int64_t{1} << 31) + 100;
  // Input pages that are never written take no memory.
  void *memory = mmap(nullptr, 2 * kSize + 3, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  madvise(memory, 2 * kSize, MADV_HUGEPAGE);
  auto *x = static_cast<std::byte *>(memory);
  std::byte *y = x + kSize;
  x[kSize - 2] = std::byte{5};
  x[kSize - 1] = std::byte{6};
  std::vector inputs{tensor(I8, {kSize}), constant({2, 1})};
  ASSERT_TRUE(PreparedOp::prepare(
                  {*builtins().find("PadV3"), inputs, {{"mode", "reflect"}}},
                  Target::host())
                  ->run({std::array<const std::byte *, 1>{x}, std::array{y},
                         nullptr, 2})
                  .ok());
  EXPECT_THAT(
      std::vector(y + kSize - 1, y + kSize + 3),
      ElementsAre(std::byte{0}, std::byte{5}, std::byte{6}, std::byte{5}));
  munmap(memory, 2 * kSize + 3);
}

} // namespace
} // namespace opforge::test
