// The region engine on maps that no pad makes: any strides, in any order.

#include "kernels/Harness.h"

namespace opforge::test {
namespace {

OPFORGE_FOR_EACH_SIMD_TARGET(MoveKernel);

/// Segments that cover `length` positions, each reading somewhere in an input
/// axis of `size`.
std::vector<Segment> randomSegments(Random &random, int64_t length,
                                    int64_t size, int64_t stride) {
  if (random.oneIn(2) && length <= size)
    return {{length, 0, stride}};
  std::vector<Segment> segments;
  while (length > 0) {
    int64_t step = random.pick({1, 1, 1, -1, 0, 2, -3});
    int64_t most =
        step == 0 ? length : std::min(length, (size - 1) / std::abs(step) + 1);
    int64_t count = random.oneIn(2) ? most : random.between(1, most);
    int64_t reach = (count - 1) * std::abs(step);
    int64_t first =
        random.between(0, size - 1 - reach) + (step < 0 ? reach : 0);
    segments.push_back(random.oneIn(4)
                           ? Segment::fill(count)
                           : Segment{count, first * stride, step * stride});
    length -= count;
  }
  return segments;
}

std::optional<int64_t> sourceOf(const MapPiece &piece, const Ints &position) {
  int64_t source = 0;
  for (size_t axis = 0; axis < position.size(); ++axis) {
    int64_t index = position[axis];
    auto segment = piece.axes[axis].segments.begin();
    for (; index >= segment->length; ++segment)
      index -= segment->length;
    if (segment->isFill)
      return std::nullopt;
    source += segment->offset + index * segment->stride;
  }
  return source;
}

TEST_P(MoveKernel, TransposesNarrowAndPowerOfTwoSides) {
  Random random(1);
  for (DType dtype : {I8, F16, F32})
    for (int64_t few : {2, 3, 4, 5, 33, 70})
      for (int64_t many : {7, 32, 45, 1024, 4096})
        for (auto [rows, columns] :
             {std::pair(few, many), std::pair(many, few)}) {
          HostTensor x =
              HostTensor::randomBits(dtype, {2, rows, columns}, random);
          HostTensor expected = HostTensor::zeros(dtype, {2, columns, rows});
          forEachElement(
              {2, columns, rows}, [&](int64_t index, const Ints &at) {
                expected.set(index,
                             x.get((at[0] * rows + at[2]) * columns + at[1]));
              });
          ASSERT_TRUE(sameBits(
              run("Transpose", {x, HostTensor::indices({0, 2, 1})}), expected))
              << toString(x.desc);
        }
}

TEST_P(MoveKernel, TransposesWithBothStridesPowersOfTwo) {
  constexpr int64_t kSide = 1024;
  Random random(1);
  HostTensor x = HostTensor::randomBits(F16, {kSide, kSide}, random);
  HostTensor expected = x;
  for (int64_t index = 0; index < x.size(); ++index)
    expected.set(index, x.get(index % kSide * kSide + index / kSide));
  EXPECT_TRUE(
      sameBits(run("Transpose", {x, HostTensor::indices({1, 0})}), expected));
}

TEST_P(MoveKernel, TransposesShortRunsAsUnits) {
  Random random(1);
  for (int64_t unit : {2, 4, 8, 16})
    for (int64_t rows : {7, 16, 41})
      for (int64_t columns : {9, 35, 64}) {
        HostTensor x =
            HostTensor::randomBits(F32, {rows, columns, unit}, random);
        HostTensor expected = HostTensor::zeros(F32, {columns, rows, unit});
        forEachElement({columns, rows, unit}, [&](int64_t index,
                                                  const Ints &at) {
          expected.set(index, x.get((at[1] * columns + at[0]) * unit + at[2]));
        });
        ASSERT_TRUE(sameBits(
            run("Transpose", {x, HostTensor::indices({1, 0, 2})}), expected))
            << toString(x.desc);
      }
}

void expectFilledLanes(DType dtype, int64_t channels, int64_t plane) {
  constexpr int64_t kImages = 2;
  Random random(1);
  HostTensor x =
      HostTensor::randomBits(dtype, {kImages, channels, 1, plane}, random);
  HostTensor blocked = run("TransData", {x},
                           {{"src_format", "NCHW"}, {"dst_format", "NC1HWC0"}});
  int64_t lanes = defaultC0(dtype);
  ASSERT_EQ(blocked.size(), kImages * plane * lanes);
  forEachElement({kImages, plane, lanes}, [&](int64_t index, const Ints &at) {
    ASSERT_EQ(blocked.get(index),
              at[2] < channels
                  ? x.get((at[0] * channels + at[2]) * plane + at[1])
                  : 0)
        << toString(x.desc);
  });
}

TEST_P(MoveKernel, FillsLanesBesidePlanesThatArePowersOfTwo) {
  expectFilledLanes(I8, 20, 4096);
}

TEST_P(MoveKernel, FillsLanesBesideAFewChannels) {
  for (DType dtype : {I8, F16, F32})
    for (int64_t channels = 1; channels <= 5; ++channels)
      for (int64_t plane : {7, 32, 65, 129, 257, 600})
        expectFilledLanes(dtype, channels, plane);
}

TEST_P(MoveKernel, JoinsManyShortRowsOnSeveralThreads) {
  Random random(21);
  for (DType dtype : {I8, F16, F32, I64}) {
    int64_t rows = random.between(9000, 12000);
    Ints widths{4, 1, random.between(9, 40), 3};
    std::vector<HostTensor> parts;
    for (int64_t width : widths)
      parts.push_back(HostTensor::randomBits(dtype, {rows, width}, random));
    HostTensor expected = HostTensor::zeros(dtype, {rows, 8 + widths[2]});
    for (int64_t row = 0, index = 0; row < rows; ++row)
      for (size_t part = 0; part < parts.size(); ++part)
        for (int64_t column = 0; column < widths[part]; ++column)
          expected.set(index++, parts[part].get(row * widths[part] + column));
    EXPECT_TRUE(sameBits(
        run("Concat", parts, {{"axis", Scalar(int64_t{1})}}, Target::host(), 3),
        expected));
  }
}

TEST_P(MoveKernel, AnyMapEqualsANaiveLoop) {
  Random random(GetParam() + 1);
  for (int trial = 0; trial < 1500; ++trial) {
    DType dtype = random.pick({I4, I8, I8, I16, I16, I32, I32, I64});
    Ints sizes = random.shape(random.between(1, 5), 12000);
    if (product(sizes) == 0)
      continue;
    Ints strides = denseStrides(sizes);
    std::vector<std::vector<Segment>> axes;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      axes.push_back(randomSegments(random,
                                    sizes[axis] + random.pick({0, 0, 1, 5}),
                                    sizes[axis], strides[axis]));
      if (random.oneIn(2))
        std::swap(axes.back(), axes[random.between(0, std::ssize(axes) - 1)]);
    }
    MapPiece piece = MapPiece::dense(axes);
    HostTensor x = HostTensor::randomBits(dtype, sizes, random);
    HostTensor expected = HostTensor::zeros(dtype, piece.extents());
    forEachElement(piece.extents(), [&](int64_t index, const Ints &position) {
      std::optional<int64_t> source = sourceOf(piece, position);
      expected.set(index, source ? x.get(*source) : 9);
    });
    // The order in which a piece lists its axes changes only the order of the
    // writes.
    if (random.oneIn(5))
      std::swap(piece.axes.front(), piece.axes.back());
    Result<PreparedOp> move = PreparedOp::prepareMove(
        {.dtype = dtype, .pieces = {piece}, .fillBits = 9}, expected.desc,
        random.target());
    ASSERT_TRUE(sameBits(run(*move, {x}), expected))
        << fmt::to_string(move->getPlan().describeAxes(0));
  }
}

} // namespace
} // namespace opforge::test
