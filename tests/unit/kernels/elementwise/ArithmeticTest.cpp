#include "kernels/Numbers.h"

#include <cmath>

namespace opforge::test {
namespace {

OPFORGE_FOR_EACH_SIMD_TARGET(ArithmeticKernel);

TEST_P(ArithmeticKernel, AddEqualsANaiveLoop) {
  Random random(GetParam());
  for (int trial = 0; trial < 400; ++trial) {
    Ints sizes = random.shape(random.between(0, 5), 6000);
    std::array<Ints, 2> shapes{sizes, sizes};
    for (size_t axis = 0; axis < sizes.size(); ++axis)
      if (random.oneIn(2))
        shapes[random.between(0, 1)][axis] = 1;
    if (!sizes.empty() && shapes[0][0] == 1)
      shapes[0].erase(shapes[0].begin());
    DType dtype =
        random.oneIn(4) ? F32 : random.pick(DTypeSet::arithmetic().members());
    std::array types{dtype, dtype};
    if (dtype == F32)
      types[random.between(0, 1)] = random.pick({F32, F16, BF16});
    std::vector inputs{HostTensor::randomValues(types[0], shapes[0], random),
                       HostTensor::randomValues(types[1], shapes[1], random)};

    HostTensor expected = HostTensor::zeros(dtype, sizes);
    forEachElement(sizes, [&](int64_t index, const Ints &position) {
      NaiveSum sum = NaiveSum::fromFirstTerm(dtype);
      for (int side : {0, 1})
        sum.add(inputs[side].get(broadcastOffset(position, shapes[side])),
                types[side]);
      expected.set(index, sum.bits());
    });
    ASSERT_TRUE(sameNumbers(run("Add", inputs, {}, random.target()), expected))
        << fmt::format("{} + {}", inputs[0].desc, inputs[1].desc);
  }
}

TEST_P(ArithmeticKernel, EveryHalfValueAddsAndRoundsCorrectly) {
  Random random(7);
  for (DType dtype : {F16, BF16}) {
    HostTensor a = HostTensor::zeros(dtype, {3 << 16});
    HostTensor b = HostTensor::randomBits(dtype, {3 << 16}, random);
    for (int64_t index = 0; index < a.size(); ++index) {
      a.set(index, index);
      // Partners of a similar size make ties, overflows and subnormals.
      if (index >= 1 << 16)
        b.set(index, index ^ (b.get(index) & 0x80FF));
    }
    std::vector<double> left = a.values();
    std::vector<double> right = b.values();
    HostTensor sum = run("Add", {a, b});
    std::vector<double> actual = sum.values();
    double largest = dtype == F16 ? 65504 : 0x1.FEp127;
    double overflows = dtype == F16 ? 65520 : 0x1.FFp127;
    for (int64_t index = 0; index < a.size(); ++index) {
      double exact =
          static_cast<float>(left[index]) + static_cast<float>(right[index]);
      double inRange = std::abs(exact) >= overflows
                           ? exact * INFINITY
                           : std::clamp(exact, -largest, largest);
      ASSERT_TRUE(std::isnan(exact)
                      ? std::isnan(actual[index])
                      : sum.get(index) == *encodeScalar(inRange, dtype))
          << left[index] << " + " << right[index] << " gave " << actual[index];
    }
  }
}

TEST(ReduceSum, GivesTheSameBitsOnAnyTargetAndThreads) {
  Random random(8);
  HostTensor x = HostTensor::randomValues(F32, {700, 900}, random);
  for (const Ints &axes : {Ints{0}, Ints{1}, Ints{0, 1}}) {
    std::vector inputs{x, HostTensor::indices(axes)};
    EXPECT_TRUE(
        sameBits(run("ReduceSum", inputs, {}, *Target::load("ascend910b"), 5),
                 run("ReduceSum", inputs)));
  }
}

TEST(ReduceSum, KeepsCountingPastTwoToThe24) {
  HostTensor ones = HostTensor::zeros(BF16, {1 << 25});
  for (int64_t index = 0; index < 1 << 25; ++index)
    ones.set(index, 0x3F80);
  EXPECT_EQ(run("ReduceSum", {ones, HostTensor::indices({0})}).values().front(),
            1 << 25);
}

} // namespace
} // namespace opforge::test
