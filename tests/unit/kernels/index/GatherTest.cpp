#include "kernels/Harness.h"

namespace opforge::test {
namespace {

TEST(GatherKernel, EqualsANaiveLoop) {
  Random random(3);
  for (int trial = 0; trial < 400; ++trial) {
    Ints sizes = random.shape(random.between(1, 4), 3000);
    int64_t axis = random.between(0, std::ssize(sizes) - 1);
    int64_t batchDims = random.between(0, axis);
    sizes[axis] = std::max<int64_t>(sizes[axis], 1);
    Ints own = random.shape(random.between(0, 2), 12);
    if (trial % 40 == 0) {
      sizes = {2, 3, 50};
      own = {1500};
      batchDims = 1;
      axis = 2;
    }
    Ints indexSizes(sizes.begin(), sizes.begin() + batchDims);
    indexSizes.insert(indexSizes.end(), own.begin(), own.end());
    Ints resultSizes = sizes;
    resultSizes.insert(resultSizes.erase(resultSizes.begin() + axis),
                       own.begin(), own.end());

    bool allowsNegative = random.oneIn(2);
    std::vector<double> picks(product(indexSizes));
    std::ranges::generate(picks, [&] {
      return random.between(allowsNegative ? -sizes[axis] : 0, sizes[axis] - 1);
    });
    DType dtype = random.pick(DTypeSet::all().members());
    HostTensor x = HostTensor::randomBits(dtype, sizes, random);
    HostTensor expected = HostTensor::zeros(dtype, resultSizes);
    forEachElement(resultSizes, [&](int64_t index, const Ints &at) {
      int64_t which = 0;
      for (int64_t dim = 0; dim < std::ssize(indexSizes); ++dim)
        which = which * indexSizes[dim] +
                at[dim < batchDims ? dim : dim - batchDims + axis];
      int64_t pick =
          (static_cast<int64_t>(picks[which]) + sizes[axis]) % sizes[axis];
      int64_t source = 0;
      for (int64_t dim = 0; dim < std::ssize(sizes); ++dim)
        source =
            source * sizes[dim] +
            (dim == axis ? pick
                         : at[dim < axis ? dim : dim - 1 + std::ssize(own)]);
      expected.set(index, x.get(source));
    });
    HostTensor actual =
        run("GatherV2",
            {x, HostTensor::of(random.pick({I32, I64}), indexSizes, picks),
             HostTensor::indices({axis})},
            {{"batch_dims", number(batchDims)},
             {"negative_index_support", allowsNegative}},
            random.target(), 2);
    ASSERT_TRUE(sameBits(actual, expected))
        << fmt::format("{} by {} along {}", x.desc, indexSizes, axis);
  }
}

/// The message for `bad`, among enough indices for several threads.
std::string gatherWith(int64_t bad, bool allowsNegative) {
  HostTensor x = HostTensor::zeros(F32, {5});
  HostTensor indices = HostTensor::zeros(I64, {400, 1000});
  indices.set(300007, bad);
  indices.set(399999, 77);
  std::vector descs{x.desc, indices.desc, constant({0})};
  Attributes attributes{{"negative_index_support", allowsNegative}};
  Result<PreparedOp> op = PreparedOp::prepare(
      {*builtins().find("GatherV2"), descs, attributes}, Target::host());
  HostTensor y = HostTensor::zeros(F32, {400, 1000});
  std::array<const std::byte *, 3> inputs{x.bytes.data(), indices.bytes.data()};
  return errorOf(op->run({inputs, std::array{y.bytes.data()}, nullptr, 2}));
}

TEST(GatherKernel, ReportsTheFirstIndexOutOfRange) {
  EXPECT_EQ(
      gatherWith(5, false),
      "'indices' is 5 at [300, 7], expected 0 to 4 (axis 0 of 'x' has size 5)");
  EXPECT_THAT(gatherWith(-1, false), HasSubstr("is -1 at [300, 7]"));
  EXPECT_THAT(gatherWith(-6, true),
              HasSubstr("is -6 at [300, 7], expected -5 to 4"));
  EXPECT_THAT(gatherWith(-5, true), HasSubstr("is 77 at [399, 999]"));
  EXPECT_THAT(gatherWith(std::numeric_limits<int64_t>::min(), true),
              HasSubstr("at [300, 7]"));
}

} // namespace
} // namespace opforge::test
