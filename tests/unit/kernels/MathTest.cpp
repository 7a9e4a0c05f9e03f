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
    Function{"Erf", std::erf, 2},
    Function{"Sigmoid", [](Exact x) { return 1 / (1 + std::exp(-x)); }, 4},
    Function{"Rsqrt", [](Exact x) { return 1 / std::sqrt(x); }, 2},
};

/// The error in units of `T`'s last place. A wrong NaN, infinity or sign of
/// zero is infinitely far off.
template <typename T>
double ulpsBetween(double actual, Exact exact) {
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
