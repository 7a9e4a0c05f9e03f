#include "opforge/tiling/ops/nn/MatMul.h"

#include "kernels/Harness.h"

namespace opforge::test {
namespace {

/// The element that NumPy's broadcasting gives at `position`.
int64_t broadcastElement(const HostTensor &tensor, const Ints &position) {
  Ints sizes = tensor.desc.shape.toSizes();
  int64_t index = 0;
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    index = index * sizes[axis] +
            position[position.size() - sizes.size() + axis] % sizes[axis];
  auto bits = static_cast<int64_t>(tensor.get(index));
  return tensor.desc.dtype == I8 && bits > 127 ? bits - 256 : bits;
}

/// A scalar, or one for each line of one matrix or of all.
HostTensor randomZeroPoint(Random &random, DType dtype, Ints lines) {
  if (random.oneIn(3))
    lines.clear();
  else if (random.oneIn(2))
    lines.erase(lines.begin(), lines.end() - 2);
  return HostTensor::randomBits(dtype, lines, random);
}

TEST(MatMulInteger, MatchesANaiveLoop) {
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    int64_t rows = random.pick({0, 1, 3, 37});
    int64_t depth = random.pick({0, 1, 7, 300});
    int64_t columns = random.pick({1, 2, 35});
    Ints a{random.pick({1, 2}), random.pick({1, 3})};
    Ints b{random.pick({1, 2}), random.pick({1, 3})};
    bool isTransposed = random.oneIn(2);
    auto onRight = [&](const Ints &batch, int64_t term, int64_t column) {
      return isTransposed ? Ints{batch[0], batch[1], column, term}
                          : Ints{batch[0], batch[1], term, column};
    };
    DType left = random.pick({I8, UI8});
    DType right = random.pick({I8, UI8});
    std::vector inputs{
        HostTensor::randomBits(left, {a[0], a[1], rows, depth}, random),
        HostTensor::randomBits(right, onRight(b, depth, columns), random),
        randomZeroPoint(random, left, {a[0], a[1], rows, 1}),
        randomZeroPoint(random, right, {b[0], b[1], 1, columns})};
    inputs.resize(random.between(2, 4));

    Ints sizes{std::max(a[0], b[0]), std::max(a[1], b[1]), rows, columns};
    HostTensor expected = HostTensor::zeros(I32, sizes);
    forEachElement(sizes, [&](int64_t index, const Ints &at) {
      auto zeroPoint = [&](size_t input) {
        return input < inputs.size() ? broadcastElement(inputs[input], at) : 0;
      };
      int64_t sum = 0;
      for (int64_t term = 0; term < depth; ++term)
        sum += (broadcastElement(inputs[0], {at[0], at[1], at[2], term}) -
                zeroPoint(2)) *
               (broadcastElement(inputs[1], onRight(at, term, at[3])) -
                zeroPoint(3));
      expected.set(index, static_cast<uint32_t>(sum));
    });
    ASSERT_TRUE(
        sameBits(run("MatMulInteger", inputs, {{"adj_x2", isTransposed}},
                     random.target(), random.pick({1, 3})),
                 expected))
        << round;
  }
}

TEST(MatMulInteger, NeverSaturatesAndWrapsAt32Bits) {
  constexpr int64_t kDepth = 40000;
  std::vector<double> largest(kDepth, 255);
  HostTensor x = HostTensor::of(UI8, {kDepth}, largest);
  EXPECT_EQ(run("MatMulInteger", {x, x}).get(0), kDepth * 255 * 255);
}

TEST(MatMulInteger, PlansZeroPointsAndNoBias) {
  Result<Plan> planned =
      plan("MatMulInteger",
           {tensor(I8, {2, 3}), tensor(I8, {3, 4}), tensor(I8, {2})}, {},
           Target::host());
  const auto &loops = planned->loops.get<MatMulLoops>();
  EXPECT_EQ(loops.zeroPoints, 1);
  EXPECT_FALSE(loops.hasBias);
  EXPECT_EQ(loops.operands.result.dtype, I32);
}

} // namespace
} // namespace opforge::test
