#include "kernels/Harness.h"

#include <bit>
#include <cmath>
#include <complex>

namespace opforge::test {
namespace {

OPFORGE_FOR_EACH_SIMD_TARGET(ReduceKernel);

using Terms = std::vector<uint64_t>;

uint64_t complexBits(std::complex<float> value) {
  return std::bit_cast<uint64_t>(std::array{value.real(), value.imag()});
}

uint64_t reduceIntegers(std::string_view op, DType dtype, const Terms &terms) {
  __extension__ using Wide = __int128;
  std::vector<Wide> numbers;
  numbers.reserve(terms.size());
  for (uint64_t bits : terms)
    numbers.push_back(kindOf(dtype) == DTypeKind::Signed
                          ? Wide{std::get<int64_t>(decodeScalar(bits, dtype))}
                          : Wide{bits});
  Wide sum = std::accumulate(numbers.begin(), numbers.end(), Wide{0});
  if (op == "ReduceSum")
    return dtype == I1 ? uint64_t{sum != 0} : static_cast<uint64_t>(sum);
  if (op == "ReduceMean")
    return sum / std::ssize(terms);
  if (op == "ReduceProd")
    return std::accumulate(terms.begin(), terms.end(), uint64_t{1},
                           std::multiplies());
  return op == "ReduceMax" ? std::ranges::max(numbers)
                           : std::ranges::min(numbers);
}

uint64_t reduceComplex(std::string_view op, const Terms &terms) {
  std::complex<float> total = op == "ReduceProd" ? 1 : 0;
  for (uint64_t bits : terms) {
    auto [real, imaginary] = std::bit_cast<std::array<float, 2>>(bits);
    std::complex term(real, imaginary);
    total = op == "ReduceProd" ? total * term : total + term;
  }
  return complexBits(
      op == "ReduceMean" ? total / static_cast<float>(terms.size()) : total);
}

uint64_t reduceFloats(std::string_view op, DType dtype, const Terms &terms) {
  std::vector<double> numbers;
  numbers.reserve(terms.size());
  for (uint64_t bits : terms)
    numbers.push_back(toDouble(decodeScalar(bits, dtype)));
  double result = std::accumulate(numbers.begin(), numbers.end(), 0.0);
  if (op == "ReduceMean")
    result /= static_cast<double>(terms.size());
  else if (op == "ReduceProd")
    result =
        std::accumulate(numbers.begin(), numbers.end(), 1.0, std::multiplies());
  else if (op != "ReduceSum")
    result = op == "ReduceMax" ? std::ranges::max(numbers)
                               : std::ranges::min(numbers);
  return *encodeScalar(dtype == F64 ? result : static_cast<float>(result),
                       dtype);
}

uint64_t reduceNaively(std::string_view op, DType dtype, const Terms &terms) {
  if (dtype == ComplexF32)
    return reduceComplex(op, terms);
  return kindOf(dtype) == DTypeKind::Float ? reduceFloats(op, dtype, terms)
                                           : reduceIntegers(op, dtype, terms);
}

/// Terms whose result is exact in any order, and depends on each of them.
HostTensor exactTerms(std::string_view op, DType dtype, const Ints &sizes,
                      Random &random) {
  HostTensor x = HostTensor::randomBits(dtype, sizes, random);
  bool isProduct = op == "ReduceProd";
  bool isExtremum = op == "ReduceMax" || op == "ReduceMin";
  for (int64_t index = 0, count = x.size(); index < count; ++index) {
    if (dtype == ComplexF32)
      x.set(index,
            complexBits(isProduct ? random.pick<std::complex<float>>(
                                        {{0, 1}, {-1, 0}, {0, -1}})
                                  : std::complex<float>(random.between(-9, 9),
                                                        random.between(1, 9))));
    else if (kindOf(dtype) == DTypeKind::Float)
      x.set(index,
            *encodeScalar(
                random.pick({-1, 1}) *
                    (isProduct ? 1 : random.between(1, isExtremum ? 60000 : 9)),
                dtype));
    else if (isProduct && dtype != I1)
      x.set(index, x.get(index) | 1);
  }
  return x;
}

/// The sign of a complex product's zero part depends on the order.
void dropNegativeZeros(HostTensor &y) {
  for (int64_t index = 0; y.desc.dtype == ComplexF32 && index < y.size();
       ++index) {
    auto [real, imaginary] = std::bit_cast<std::array<float, 2>>(y.get(index));
    y.set(index, complexBits({real + 0.0F, imaginary + 0.0F}));
  }
}

void expectNaiveResult(const char *op, DType dtype, const Ints &sizes,
                       const Ints &axes, Random &random) {
  Ints kept = sizes;
  for (int64_t axis : axes)
    kept[axis] = 1;
  HostTensor x = exactTerms(op, dtype, sizes, random);
  std::vector<Terms> terms(product(kept));
  forEachElement(sizes, [&](int64_t index, const Ints &position) {
    int64_t output = 0;
    for (size_t axis = 0; axis < kept.size(); ++axis)
      output = output * kept[axis] + position[axis] % kept[axis];
    terms[output].push_back(x.get(index));
  });
  HostTensor expected = HostTensor::zeros(dtype, kept);
  for (int64_t index = 0; index < std::ssize(terms); ++index)
    expected.set(index, reduceNaively(op, dtype, terms[index]));
  HostTensor actual = run(op, {x, HostTensor::indices(axes)},
                          {{"keep_dims", true}}, random.target(), 2);
  dropNegativeZeros(actual);
  dropNegativeZeros(expected);
  EXPECT_TRUE(sameBits(actual, expected))
      << fmt::format("{} of {} over {}", op, x.desc, axes);
}

TEST_P(ReduceKernel, EqualsANaiveLoop) {
  Random random(GetParam());
  for (const char *op :
       {"ReduceSum", "ReduceMean", "ReduceProd", "ReduceMax", "ReduceMin"}) {
    std::vector<DType> dtypes =
        builtins().find(op)->inputAt(0).dtypes.members();
    for (DType dtype : dtypes) {
      expectNaiveResult(op, dtype, {9, random.between(2, 7)}, {1}, random);
      expectNaiveResult(op, dtype, {3, random.between(32, 300)}, {1}, random);
      expectNaiveResult(op, dtype,
                        {random.between(130, 200), random.between(2, 7)}, {0},
                        random);
      expectNaiveResult(op, dtype,
                        {random.between(2, 20), random.between(32, 99)}, {0},
                        random);
      Ints sizes = random.shape(random.between(1, 5), 1500);
      std::ranges::replace(sizes, 0, 2);
      Ints axes;
      for (int64_t axis = 0; axis < std::ssize(sizes); ++axis)
        if (random.oneIn(2))
          axes.push_back(axis);
      expectNaiveResult(op, dtype, sizes, axes, random);
    }
    // Large enough to be cut into parts.
    expectNaiveResult(op, random.pick(dtypes), {22000, 3},
                      random.pick<Ints>({{0}, {0, 1}}), random);
  }
}

TEST_P(ReduceKernel, ExtremaPropagateNaNAndOrderZeros) {
  for (DType dtype : {F16, BF16, F32, F64}) {
    for (int64_t length : {3, 43}) {
      // Row i, like column i, has the odd value at i.
      auto reduce = [&](const char *op, double usual, double odd,
                        int64_t axis) {
        std::vector<double> values(length * length, usual);
        for (int64_t index = 0; index < length; ++index)
          values[index * length + index] = odd;
        return run(op, {HostTensor::of(dtype, {length, length}, values),
                        HostTensor::indices({axis})})
            .values();
      };
      auto isNegative = [](double value) { return std::signbit(value); };
      for (int64_t axis : {0, 1}) {
        EXPECT_THAT(reduce("ReduceMax", INFINITY, NAN, axis),
                    testing::Each(testing::IsNan()));
        EXPECT_THAT(reduce("ReduceMin", -3, NAN, axis),
                    testing::Each(testing::IsNan()));
        EXPECT_TRUE(std::ranges::none_of(reduce("ReduceMax", -0.0, 0.0, axis),
                                         isNegative));
        EXPECT_TRUE(std::ranges::all_of(reduce("ReduceMin", 0.0, -0.0, axis),
                                        isNegative));
      }
    }
  }
}

TEST(Reduce, OfNothingIsTheIdentity) {
  auto ofNothing = [](const char *op, DType dtype) {
    return run(op, {HostTensor::zeros(dtype, {0}), HostTensor::indices({0})})
        .values()
        .front();
  };
  EXPECT_EQ(ofNothing("ReduceProd", BF16), 1);
  EXPECT_EQ(ofNothing("ReduceMax", F16), -INFINITY);
  EXPECT_EQ(ofNothing("ReduceMin", F64), INFINITY);
  EXPECT_EQ(ofNothing("ReduceMax", I8), -128);
  EXPECT_EQ(ofNothing("ReduceMin", UI64), 0x1p64);
  EXPECT_EQ(ofNothing("ReduceMin", I1), 1);
  EXPECT_THAT(ofNothing("ReduceMean", F32), testing::IsNan());
}

TEST(Reduce, ShortRowsGiveTheSameBitsOnAnyTarget) {
  Random random(9);
  for (int trial = 0; trial < 24; ++trial) {
    std::vector inputs{HostTensor::randomValues(
                           F32, {2, 300, random.pick({3, 7, 49, 70})}, random),
                       HostTensor::indices({random.between(1, 2)})};
    EXPECT_TRUE(sameBits(run("ReduceMean", inputs, {}, random.target(), 3),
                         run("ReduceMean", inputs)));
  }
}

} // namespace
} // namespace opforge::test
