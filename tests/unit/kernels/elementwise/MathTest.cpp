#include "kernels/Numbers.h"

#include <cmath>
#include <numbers>

namespace opforge::test {
namespace {

OPFORGE_FOR_EACH_SIMD_TARGET(MathKernel);

using Exact = long double;

struct Function {
  const char *op;
  Exact (*exact)(Exact);
  /// For f32, as the manual states it.
  double ulps;
};

constexpr std::array kFunctions{
    Function{"Exp", std::exp, 2},
    Function{"Log", std::log, 4},
    Function{"Sin", std::sin, 4},
    Function{"Cos", std::cos, 4},
    Function{"Tanh", std::tanh, 4},
    Function{"Atan", std::atan, 4},
    Function{"Erf", std::erf, 3},
    Function{"Sigmoid", [](Exact x) { return 1 / (1 + std::exp(-x)); }, 4},
    Function{"Rsqrt", [](Exact x) { return 1 / std::sqrt(x); }, 2},
};

/// The error in units of `T`'s last place. A wrong NaN, infinity or sign of
/// zero is infinitely far off.
template <typename T>
double ulpsBetween(Exact actual, Exact exact) {
  using Limits = std::numeric_limits<T>;
  auto nearest = static_cast<T>(exact);
  if (std::isnan(exact) || std::isnan(actual))
    return std::isnan(exact) && std::isnan(actual) ? 0 : INFINITY;
  if (exact == 0 || std::isinf(nearest))
    return actual == nearest && std::signbit(actual) == std::signbit(nearest)
               ? 0
               : INFINITY;
  int exponent = std::max(std::ilogb(exact) + 1, Limits::min_exponent);
  return static_cast<double>(
      std::ldexp(std::abs(actual - exact), Limits::digits - exponent));
}

/// Every magnitude, the range where the functions bend, and the zeros of the
/// sinusoids.
HostTensor samples(DType dtype, Random &random) {
  std::vector<double> values = edgeValues(dtype, random).values();
  for (double value : HostTensor::randomBits(dtype, {2000}, random).values())
    values.push_back(value);
  for (int trial = 0; trial < 1000; ++trial) {
    double unit = static_cast<double>(random.between(-1000000, 1000000)) / 1e6;
    values.insert(values.end(),
                  {5 * unit, 110 * unit,
                   std::round(30000 * unit) * std::numbers::pi / 2});
  }
  return HostTensor::of(dtype, {std::ssize(values)}, values);
}

template <typename T>
void checkAccuracy(const Function &function, const HostTensor &x, double ulps) {
  std::vector<double> arguments = x.values();
  std::vector<double> results = run(function.op, {x}).values();
  for (size_t index = 0; index < results.size(); ++index)
    ASSERT_LE(ulpsBetween<T>(results[index], function.exact(arguments[index])),
              ulps)
        << fmt::format("{}({}) gave {}", function.op, arguments[index],
                       results[index]);
}

TEST_P(MathKernel, F32IsWithinItsBoundOverTheWholeRange) {
  Random random(GetParam());
  HostTensor x = samples(F32, random);
  for (const Function &function : kFunctions)
    checkAccuracy<float>(function, x, function.ulps);
}

TEST(Math, F64IsWithinFourUlps) {
  Random random(1);
  HostTensor x = samples(F64, random);
  for (const Function &function : kFunctions)
    checkAccuracy<double>(function, x, 4);
}

TEST_P(MathKernel, HalvesComputeInF32AndRoundOnce) {
  Random random(GetParam());
  for (DType dtype : {F16, BF16}) {
    HostTensor x = HostTensor::randomBits(dtype, {1500}, random);
    HostTensor wide = run("Cast", {x}, {{"dst_type", F32}});
    for (const Function &function : kFunctions)
      EXPECT_TRUE(sameBits(
          run(function.op, {x}),
          run("Cast", {run(function.op, {wide})}, {{"dst_type", dtype}})))
          << function.op;
  }
}

TEST_P(MathKernel, ALaneDoesNotDependOnItsNeighbours) {
  Random random(GetParam());
  std::vector<double> calm =
      HostTensor::randomValues(F32, {256}, random).values();
  std::vector<double> mixed = calm;
  for (size_t index = 0; index < mixed.size(); index += 3)
    mixed[index] = -1000;
  for (const char *op : {"Exp", "Sigmoid"}) {
    HostTensor expected = run(op, {HostTensor::of(F32, {256}, calm)});
    for (int64_t index = 0; index < 256; index += 3)
      expected.set(index, 0);
    EXPECT_TRUE(
        sameBits(run(op, {HostTensor::of(F32, {256}, mixed)}), expected))
        << op;
  }
}

TEST_P(MathKernel, GeluIsWithinTwoUlpsOfItsArgument) {
  Random random(GetParam());
  for (DType dtype : {F32, F64})
    for (std::string form : {"none", "tanh"}) {
      HostTensor x = samples(dtype, random);
      std::vector<double> results =
          run("GeluV2", {x}, {{"approximate", form}}).values();
      auto result = results.begin();
      for (Exact a : x.values()) {
        Exact odd = form == "none"
                        ? std::erf(a / std::numbers::sqrt2_v<Exact>)
                        : std::tanh(std::sqrt(2 / std::numbers::pi_v<Exact>) *
                                    (a + 0.044715L * a * a * a));
        // An error in the result, moved to where it counts in the argument's
        // units.
        Exact error = *result - a * (1 + odd) / 2;
        if (std::isfinite(a) && a != 0)
          ASSERT_LE(dtype == F32 ? ulpsBetween<float>(a + error, a)
                                 : ulpsBetween<double>(a + error, a),
                    2)
              << form << " " << a;
        else
          ASSERT_THAT(*result, testing::NanSensitiveDoubleEq(a < 0 ? 0 : a));
        ++result;
      }
    }
}

TEST_P(MathKernel, PiecewiseActivations) {
  for (DType dtype : {F16, BF16, F32, F64}) {
    auto of = [&](const std::vector<double> &values) {
      return HostTensor::of(dtype, {std::ssize(values)}, values);
    };
    HostTensor x = of({-INFINITY, -4, -1.5, 0, 1.5, 4, INFINITY, NAN, -2});
    EXPECT_TRUE(sameNumbers(
        run("LeakyRelu", {x}, {{"negative_slope", 0.25}}),
        of({-INFINITY, -1, -0.375, 0, 1.5, 4, INFINITY, NAN, -0.5})));
    EXPECT_TRUE(
        sameNumbers(run("PRelu", {x, of({-1, 2, 4, 8, 8, 8, 0, 8, 1})}),
                    of({INFINITY, -8, -6, 0, 1.5, 4, INFINITY, NAN, -2})));
    EXPECT_TRUE(sameNumbers(run("ClipByValue", {x, of({-2}), of({3})}),
                            of({-2, -2, -1.5, 0, 1.5, 3, 3, NAN, -2})));
    EXPECT_TRUE(sameNumbers(run("ClipByValue", {x, of({3}), of({1})}),
                            of({1, 1, 1, 1, 1, 1, 1, NAN, 1})));
    EXPECT_TRUE(sameNumbers(run("ClipByValue", {x, of({NAN}), of({NAN})}), x));
    EXPECT_TRUE(
        sameNumbers(run("HardSigmoid", {x}, {{"alpha", 0.25}, {"beta", 0.375}}),
                    of({0, 0, 0, 0.375, 0.75, 1, 1, NAN, 0})));
    EXPECT_TRUE(sameNumbers(run("HardSigmoid", {of({1.5})}), of({0.75})));
    EXPECT_TRUE(sameNumbers(
        run("HardSwish", {of({-4, -1.5, 0, 1.5, 4, INFINITY, NAN})}),
        of({-0.0, -0.375, 0, 1.125, 4, INFINITY, NAN})));
  }
}

TEST_P(MathKernel, F32PowIsWithinTwoUlpsUpToOverflow) {
  Random random(GetParam());
  std::vector<double> bases =
      HostTensor::randomBits(F32, {3000}, random).values();
  std::vector<double> exponents;
  for (double &base : bases) {
    double unit = static_cast<double>(random.between(-1000000, 1000000)) / 1e6;
    if (random.oneIn(2))
      base = static_cast<float>(1 + unit / 2);
    double exponent =
        std::clamp(110 * unit / std::log(std::abs(base)), -1e30, 1e30);
    exponents.push_back(static_cast<float>(
        base < 0 && !random.oneIn(9) ? std::round(exponent) : exponent));
  }
  std::vector<double> results =
      run("Pow", {HostTensor::of(F32, {3000}, bases),
                  HostTensor::of(F32, {3000}, exponents)})
          .values();
  for (size_t index = 0; index < results.size(); ++index)
    ASSERT_LE(
        ulpsBetween<float>(results[index], std::pow(Exact{bases[index]},
                                                    Exact{exponents[index]})),
        2)
        << bases[index] << " ^ " << exponents[index];
}

template <typename T>
void checkPowers(DType dtype, Random &random) {
  HostTensor bases = edgeValues(dtype, random);
  std::vector<double> exponents = edgeValues(dtype, random).values();
  exponents.insert(exponents.end(), {2, 3});
  std::vector<double> values = bases.values();
  for (double exponent : exponents) {
    std::vector<double> results =
        run("Pow", {bases, HostTensor::of(dtype, {}, {exponent})}).values();
    for (size_t index = 0; index < results.size(); ++index)
      ASSERT_LE(ulpsBetween<T>(results[index],
                               std::pow(Exact{values[index]}, Exact{exponent})),
                2)
          << values[index] << " ^ " << exponent;
  }
}

TEST_P(MathKernel, PowFollowsC) {
  Random random(GetParam());
  checkPowers<float>(F32, random);
  checkPowers<double>(F64, random);
  EXPECT_THAT(run("Pow", {HostTensor::of(F32, {}, {4}),
                          HostTensor::of(F32, {4}, {2, 0.5, 3, -1})})
                  .values(),
              testing::ElementsAre(16, 2, 64, 0.25));
}

} // namespace
} // namespace opforge::test
