#include "kernels/Numbers.h"
#include "kernels/Outputs.h"

#include <cmath>

namespace opforge::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsNan;

OPFORGE_FOR_EACH_SIMD_TARGET(NormKernel);

/// Within one rounding to the tensor's type, after an error of some units in
/// the last place of what it computes in, at `scale`.
testing::AssertionResult isNear(const HostTensor &actual,
                                const std::vector<double> &exact,
                                double scale) {
  DType dtype = actual.desc.dtype;
  double rounding =
      std::map<DType, double>{{F16, 0x1p-11}, {BF16, 0x1p-8}}[dtype];
  double noise = dtype == F64 ? 1e-13 : 4e-6;
  std::vector<double> values = actual.values();
  if (values.size() != exact.size())
    return testing::AssertionFailure() << "got " << toString(actual.desc);
  for (size_t at = 0; at < exact.size(); ++at) {
    double bound = (rounding + noise) * std::abs(exact[at]) + noise * scale +
                   (dtype == F16 ? 0x1p-25 : 0);
    bool isClose = std::abs(values[at] - exact[at]) <= bound;
    if (std::isnan(exact[at]) ? !std::isnan(values[at]) : !isClose)
      return testing::AssertionFailure() << fmt::format(
                 "element {} is {}, expected {}", at, values[at], exact[at]);
  }
  return testing::AssertionSuccess();
}

TEST_P(NormKernel, SoftmaxMatchesTheDefinition) {
  Random random(GetParam());
  for (int trial = 0; trial < 60; ++trial) {
    Ints sizes = random.shape(random.between(1, 4), 2000);
    Ints axes{random.between(0, std::ssize(sizes) - 1)};
    Ints kept = sizes;
    if (axes[0] > 0 && random.oneIn(3))
      axes.push_back(axes[0] - 1);
    for (int64_t axis : axes)
      kept[axis] = 1;
    HostTensor x = HostTensor::randomValues(
        random.pick({F16, BF16, F32, F32, F64}), sizes, random);
    SCOPED_TRACE(fmt::format("{} over {}", x.desc, axes));
    std::vector<double> values = x.values();
    std::vector<double> sums(product(kept));
    forEachElement(sizes, [&](int64_t at, const Ints &position) {
      sums[broadcastOffset(position, kept)] += std::exp(values[at]);
    });
    std::vector<double> shares;
    std::vector<double> logs;
    forEachElement(sizes, [&](int64_t at, const Ints &position) {
      shares.push_back(std::exp(values[at]) /
                       sums[broadcastOffset(position, kept)]);
      logs.push_back(std::log(shares.back()));
    });
    Attributes attributes{{"axes", axes}};
    HostTensor y = run("SoftmaxV2", {x}, attributes, random.target(), 2);
    ASSERT_TRUE(isNear(y, shares, 0));
    ASSERT_TRUE(sameBits(y, run("SoftmaxV2", {x}, attributes)));
    ASSERT_TRUE(
        isNear(run("LogSoftmaxV2", {x}, attributes, random.target()), logs, 1));
  }
}

TEST_P(NormKernel, SoftmaxOfExtremes) {
  for (int64_t axis : {0, 1}) {
    // The same line twice, along the axis.
    auto first = [&](const char *op, double a, double b) {
      std::vector<double> y =
          run(op,
              {HostTensor::of(F32, {2, 2},
                              axis == 0 ? std::vector{a, a, b, b}
                                        : std::vector{a, b, a, b})},
              {{"axes", Ints{axis}}})
              .values();
      return std::vector{y.front(), y.back()};
    };
    EXPECT_THAT(first("SoftmaxV2", 1e30, 1e30), ElementsAre(0.5, 0.5));
    EXPECT_THAT(first("SoftmaxV2", -INFINITY, -3e38), ElementsAre(0, 1));
    EXPECT_THAT(first("LogSoftmaxV2", -INFINITY, 5), ElementsAre(-INFINITY, 0));
    EXPECT_THAT(first("LogSoftmaxV2", 0, 1000), ElementsAre(-1000, 0));
    for (const char *op : {"SoftmaxV2", "LogSoftmaxV2"})
      for (auto [a, b] :
           {std::pair{-INFINITY, -INFINITY}, {INFINITY, 0}, {NAN, 0}, {0, NAN}})
        EXPECT_THAT(first(op, a, b), Each(IsNan())) << op << a << b;
  }
}

/// `x` with the mean and variance of the groups that `kept` leaves apart.
struct Standardized {
  Standardized(const HostTensor &x, const Ints &sizes, const Ints &kept,
               bool centres)
      : values(x.values()), mean(product(kept)), variance(mean) {
    std::vector<double> counts = mean;
    auto average = [&](std::vector<double> &sums, auto term) {
      std::ranges::fill(counts, 0);
      forEachElement(sizes, [&](int64_t at, const Ints &position) {
        int64_t group = broadcastOffset(position, kept);
        sums[group] += term(values[at], group);
        ++counts[group];
      });
      std::ranges::transform(sums, counts, sums.begin(), std::divides<>());
    };
    if (centres)
      average(mean, [](double value, int64_t) { return value; });
    average(variance, [&](double value, int64_t group) {
      return std::pow(value - mean[group], 2);
    });
  }

  std::vector<double> values;
  std::vector<double> mean;
  std::vector<double> variance;
};

constexpr double kEpsilon = 0.25;

/// Gamma or beta, and the sizes with which it broadcasts.
struct Parameter {
  std::vector<double> values;
  Ints sizes;
};

std::vector<double> rescale(const Standardized &x, const Ints &sizes,
                            const Ints &kept, const Parameter &gamma,
                            const Parameter &beta) {
  std::vector<double> y;
  forEachElement(sizes, [&](int64_t at, const Ints &position) {
    int64_t group = broadcastOffset(position, kept);
    y.push_back((x.values[at] - x.mean[group]) /
                    std::sqrt(x.variance[group] + kEpsilon) *
                    gamma.values[broadcastOffset(position, gamma.sizes)] +
                beta.values[broadcastOffset(position, beta.sizes)]);
  });
  return y;
}

HostTensor randomParameter(DType dtype, const Ints &sizes, Random &random) {
  return HostTensor::randomValues(random.pick({dtype, accumulatorOf(dtype)}),
                                  sizes, random);
}

TEST_P(NormKernel, LayerAndRmsNormMatchTheDefinition) {
  Random random(GetParam());
  for (int trial = 0; trial < 60; ++trial) {
    Ints sizes = random.shape(random.between(1, 4), 2000);
    int64_t first = random.between(0, std::ssize(sizes) - 1);
    Ints kept = sizes;
    std::fill(kept.begin() + first, kept.end(), 1);
    DType dtype = random.pick({F16, BF16, F32, F32, F64});
    std::vector inputs{HostTensor::randomValues(dtype, sizes, random)};
    bool centres = !random.oneIn(3);
    std::array<Parameter, 2> affine{{{}, {{0}, {}}}};
    for (int index = 0; index < (centres ? 2 : 1); ++index) {
      Ints own(sizes.begin() + random.between(0, std::ssize(sizes)),
               sizes.end());
      std::ranges::replace_if(own, [&](int64_t) { return random.oneIn(4); }, 1);
      inputs.push_back(randomParameter(dtype, own, random));
      affine[index] = {inputs.back().values(), own};
    }
    SCOPED_TRACE(fmt::format("{} from {} by {} and {}", inputs[0].desc, first,
                             affine[0].sizes, affine[1].sizes));
    std::vector<HostTensor> outputs =
        runAll(centres ? "LayerNormV3" : "RmsNorm", inputs,
               {{"begin_norm_axis", first}, {"epsilon", kEpsilon}},
               random.target(), 2);
    Standardized x(inputs[0], sizes, kept, centres);
    ASSERT_TRUE(
        isNear(outputs[0], rescale(x, sizes, kept, affine[0], affine[1]), 10));
    ASSERT_TRUE(!centres || isNear(outputs[1], x.mean, 1));
    for (double &variance : x.variance)
      variance = 1 / std::sqrt(variance + kEpsilon);
    ASSERT_TRUE(isNear(outputs.back(), x.variance, 0));
  }
}

TEST_P(NormKernel, ChannelNormsMatchTheDefinition) {
  Random random(GetParam());
  for (int trial = 0; trial < 60; ++trial) {
    // The batch, the groups, the channels in each, and the area.
    Ints split = random.shape(4, 2000);
    split[1] = std::max<int64_t>(split[1], 1);
    Ints sizes{split[0], split[1] * split[2], split[3]};
    if (split[3] == 1)
      sizes.pop_back();
    DType dtype = random.pick({F16, BF16, F32, F32, F64});
    SCOPED_TRACE(fmt::format("{} {}", dtype, split));
    std::vector inputs{HostTensor::randomValues(dtype, sizes, random),
                       randomParameter(dtype, {sizes[1]}, random),
                       randomParameter(dtype, {sizes[1]}, random)};
    Ints channels{split[1], split[2], 1};
    Parameter gamma{inputs[1].values(), channels};
    Parameter beta{inputs[2].values(), channels};
    for (bool isGrouped : {false, true}) {
      Ints kept{split[0], split[1], isGrouped ? 1 : split[2], 1};
      std::vector<HostTensor> outputs =
          isGrouped ? runAll("GroupNorm", inputs,
                             {{"num_groups", split[1]}, {"eps", kEpsilon}},
                             random.target(), 2)
                    : runAll("InstanceNorm", inputs, {{"epsilon", kEpsilon}},
                             random.target(), 2);
      Standardized x(inputs[0], split, kept, true);
      ASSERT_TRUE(isNear(outputs[0], rescale(x, split, kept, gamma, beta), 10));
      ASSERT_TRUE(isNear(outputs[1], x.mean, 1));
      ASSERT_TRUE(isNear(outputs[2], x.variance, 0));
    }

    inputs.push_back(randomParameter(dtype, {sizes[1]}, random));
    inputs.push_back(run("Abs", {randomParameter(dtype, {sizes[1]}, random)}));
    Standardized x(inputs[0], split, channels, true);
    x.mean = inputs[3].values();
    x.variance = inputs[4].values();
    ASSERT_TRUE(isNear(
        run("BNInfer", inputs, {{"epsilon", kEpsilon}}, random.target(), 2),
        rescale(x, split, channels, gamma, beta), 10));
  }
}

TEST_P(NormKernel, ALargeMeanDoesNotCancelTheVariance) {
  constexpr int64_t kSize = 30002;
  std::vector<double> values(kSize, 1e6 + 0.125);
  auto normalize = [&] {
    return runAll("LayerNormV3",
                  {HostTensor::of(F32, {kSize}, values),
                   HostTensor::of(F32, {}, {1}), HostTensor::of(F32, {}, {0})},
                  {{"epsilon", 0x1p-60}});
  };
  EXPECT_THAT(normalize()[0].values(), Each(0));
  std::fill_n(values.begin(), kSize / 2, 1e6 - 0.125);
  EXPECT_THAT(normalize()[2].values(), ElementsAre(8));
}

TEST(NormPlan, ALineThatOverflowsTheBufferIsReadForEachPass) {
  Target chip = *Target::load("ascend910b");
  EXPECT_EQ(
      plan("SoftmaxV2", {tensor(F32, {96, 1000})}, {}, chip)->bytesMoved(),
      2 * 4 * 96000);
  Result<Plan> streamed =
      plan("SoftmaxV2", {tensor(F32, {96, 100000})}, {}, chip);
  EXPECT_EQ(streamed->bytesMoved(), 4 * 4 * 9600000);
  EXPECT_EQ(streamed->blockDim(), chip.cores);
}

} // namespace
} // namespace opforge::test
