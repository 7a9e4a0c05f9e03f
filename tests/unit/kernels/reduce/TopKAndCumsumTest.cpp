#include "kernels/Numbers.h"
#include "kernels/Outputs.h"

#include <cmath>

namespace opforge::test {
namespace {

OPFORGE_FOR_EACH_SIMD_TARGET(ScanKernel);

/// The flat indices of each line along `axis`.
std::vector<Ints> linesOf(const Ints &sizes, int64_t axis) {
  Ints kept = sizes;
  kept[axis] = 1;
  std::vector<Ints> lines(product(kept));
  forEachElement(sizes, [&](int64_t at, const Ints &position) {
    lines[broadcastOffset(position, kept)].push_back(at);
  });
  return lines;
}

TEST_P(ScanKernel, CumsumAddsInOrder) {
  Random random(GetParam());
  for (int trial = 0; trial < 80; ++trial) {
    DType dtype =
        random.pick((DTypeSet::arithmetic() - DTypeSet{I1}).members());
    Ints sizes = random.shape(random.between(1, 3), 1000);
    int64_t axis = random.between(0, std::ssize(sizes) - 1);
    bool isExclusive = random.oneIn(2);
    bool isReversed = random.oneIn(2);
    HostTensor x = HostTensor::randomValues(dtype, sizes, random);
    HostTensor expected = HostTensor::zeros(dtype, sizes);
    for (Ints line : linesOf(sizes, axis)) {
      if (isReversed)
        std::ranges::reverse(line);
      NaiveSum sum = NaiveSum::fromFirstTerm(dtype);
      for (size_t index = 0; index + isExclusive < line.size(); ++index) {
        sum.add(x.get(line[index]), dtype);
        expected.set(line[index + isExclusive], sum.bits());
      }
    }
    ASSERT_TRUE(sameBits(
        run("Cumsum", {x, HostTensor::indices({axis - std::ssize(sizes)})},
            {{"exclusive", isExclusive}, {"reverse", isReversed}},
            random.target(), 2),
        expected))
        << fmt::format("{} along {}", x.desc, axis);
  }
}

/// Lines with many ties, and every kind of special value.
struct RankCase {
  explicit RankCase(Random &random)
      : sizes(random.shape(random.between(1, 3), 500)),
        axis(random.between(0, std::ssize(sizes) - 1)) {
    DType dtype =
        random.pick((DTypeSet::arithmetic() - DTypeSet{ComplexF32}).members());
    sizes[axis] = std::max<int64_t>(sizes[axis], 1);
    HostTensor pool = edgeValues(dtype, random);
    x = HostTensor::zeros(dtype, sizes);
    for (int64_t at = 0; at < x.size(); ++at)
      x.set(at, pool.get(random.between(0, pool.size() - 1)));
    lines = linesOf(sizes, axis);
  }

  /// The positions in `line`, best first.
  Ints rank(const Ints &line, bool greatestFirst, bool nanFirst,
            bool lastFirst) const {
    Ints order(line.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](int64_t left, int64_t right) {
      Scalar a = decodeScalar(x.get(line[left]), x.desc.dtype);
      Scalar b = decodeScalar(x.get(line[right]), x.desc.dtype);
      if (std::isnan(toDouble(a)) != std::isnan(toDouble(b)))
        return std::isnan(toDouble(a)) == nanFirst;
      if (a == b || std::isnan(toDouble(a)))
        return lastFirst ? left > right : left < right;
      return greatestFirst ? a > b : a < b;
    });
    return order;
  }

  Ints sizes;
  int64_t axis;
  HostTensor x;
  std::vector<Ints> lines;
};

TEST(Rank, ArgMaxAndArgMinMatchASort) {
  Random random(1);
  for (int trial = 0; trial < 150; ++trial) {
    RankCase given(random);
    bool isMax = random.oneIn(2);
    bool takesLast = random.oneIn(2);
    std::vector<double> expected;
    expected.reserve(given.lines.size());
    for (const Ints &line : given.lines)
      expected.push_back(given.rank(line, isMax, true, takesLast).front());
    ASSERT_EQ(run(isMax ? "ArgMaxV2" : "ArgMin",
                  {given.x, HostTensor::indices({given.axis})},
                  {{"select_last_index", takesLast},
                   {"dtype", random.pick({I32, I64})}},
                  random.target(), 2)
                  .values(),
              expected)
        << toString(given.x.desc);
  }
}

TEST(Rank, TopKMatchesASort) {
  Random random(2);
  for (int trial = 0; trial < 150; ++trial) {
    RankCase given(random);
    bool largest = random.oneIn(2);
    Ints sizes = given.sizes;
    int64_t k = sizes[given.axis] = random.between(0, sizes[given.axis]);
    HostTensor values = HostTensor::zeros(given.x.desc.dtype, sizes);
    HostTensor indices = HostTensor::zeros(random.pick({I32, I64}), sizes);
    std::vector<Ints> places = linesOf(sizes, given.axis);
    for (size_t line = 0; line < places.size(); ++line) {
      Ints order = given.rank(given.lines[line], largest, largest, false);
      for (int64_t place = 0; place < k; ++place) {
        values.set(places[line][place],
                   given.x.get(given.lines[line][order[place]]));
        indices.set(places[line][place], order[place]);
      }
    }
    std::vector<HostTensor> outputs =
        runAll("TopKV2", {given.x, HostTensor::indices({k})},
               {{"dim", given.axis},
                {"largest", largest},
                {"indices_dtype", indices.desc.dtype}},
               random.target(), 2);
    ASSERT_TRUE(sameBits(outputs[0], values));
    ASSERT_TRUE(sameBits(outputs[1], indices));
  }
}

} // namespace
} // namespace opforge::test
