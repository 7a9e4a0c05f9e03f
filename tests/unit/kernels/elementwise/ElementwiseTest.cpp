#include "opforge/infershape/Infer.h"

#include "kernels/Numbers.h"

#include <cmath>

namespace opforge::test {
namespace {

OPFORGE_FOR_EACH_SIMD_TARGET(ElementwiseKernel);

/// Holds every 64-bit integer, and their sums.
using Wide = __int128;

/// An operator on exact integers and on doubles. A unary one ignores the second
/// operand.
struct Oracle {
  const char *op;
  Wide (*integer)(Wide, Wide);
  double (*real)(double, double);
  bool divides = false;
};

template <typename Function>
Oracle forBoth(const char *op, Function) {
  return {op, [](Wide a, Wide b) -> Wide { return Function()(a, b); },
          [](double a, double b) -> double { return Function()(a, b); }};
}

Wide times(Wide a, Wide b) {
  uint64_t low = static_cast<uint64_t>(a) * static_cast<uint64_t>(b);
  return low;
}
Wide flooredRemainder(Wide a, Wide b) { return (a % b + b) % b; }

Wide power(Wide a, Wide b) {
  if (b < 0)
    return a == 1 || a == -1 ? power(a, -b) : 0;
  return b == 0 ? 1 : times(power(times(a, a), b / 2), b % 2 == 0 ? 1 : a);
}

double larger(double a, double b) {
  if (std::isnan(a) || std::isnan(b))
    return NAN;
  return a > b || (a == b && std::signbit(b)) ? a : b;
}

std::vector<Oracle> oracles() {
  auto quotient = [](auto a, auto b) { return a / b; };
  return {
      forBoth("Add", std::plus()),
      forBoth("Sub", std::minus()),
      {"Mul", times, [](double a, double b) { return a * b; }},
      {"RealDiv", quotient, quotient, true},
      {"Div", quotient, quotient, true},
      {"FloorDiv",
       [](Wide a, Wide b) { return (a - flooredRemainder(a, b)) / b; }, nullptr,
       true},
      {"FloorMod", flooredRemainder,
       [](double a, double b) {
         double rest = std::fmod(a, b);
         return std::copysign(
             rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest, b);
       },
       true},
      {"Mod", [](Wide a, Wide b) { return a % b; }, std::fmod, true},
      {"Pow", power, nullptr},
      {"Maximum", [](Wide a, Wide b) { return std::max(a, b); }, larger},
      {"Minimum", [](Wide a, Wide b) { return std::min(a, b); },
       [](double a, double b) { return -larger(-a, -b); }},
      forBoth("Equal", std::equal_to()),
      forBoth("NotEqual", std::not_equal_to()),
      forBoth("Less", std::less()),
      forBoth("LessEqual", std::less_equal()),
      forBoth("Greater", std::greater()),
      forBoth("GreaterEqual", std::greater_equal()),
      forBoth("LogicalAnd", std::logical_and()),
      forBoth("LogicalOr", std::logical_or()),
      forBoth("LogicalXor", std::not_equal_to()),
      forBoth("LogicalNot", [](auto x, auto) { return x == 0; }),
      {"Abs", [](Wide x, Wide) { return x < 0 ? -x : x; },
       [](double x, double) { return std::abs(x); }},
      forBoth("Neg", [](auto x, auto) { return -x; }),
      forBoth(
          "Sign",
          [](auto x, auto) { return x > 0 || x < 0 ? (x > 0) - (x < 0) : x; }),
      {"Square", [](Wide x, Wide) { return times(x, x); },
       [](double x, double) { return x * x; }},
      forBoth("Relu", [](auto x, auto) { return x <= 0 ? 0 : x; }),
      {"Reciprocal", nullptr, [](double x, double) { return 1 / x; }},
      {"Sqrt", nullptr, [](double x, double) { return std::sqrt(x); }},
      {"Floor", nullptr, [](double x, double) { return std::floor(x); }},
      {"Ceil", nullptr, [](double x, double) { return std::ceil(x); }},
      {"Round", nullptr, [](double x, double) { return std::nearbyint(x); }},
      {"IsNan", nullptr,
       [](double x, double) -> double { return std::isnan(x); }},
      {"IsInf", nullptr,
       [](double x, double) -> double { return std::isinf(x); }},
  };
}

uint64_t evaluate(const Oracle &oracle, const Scalar &a, const Scalar &b,
                  DType result) {
  if (!std::holds_alternative<double>(a) &&
      kindOf(result) != DTypeKind::Float) {
    auto widen = [](auto value) { return static_cast<Wide>(value); };
    Wide exact = oracle.integer(std::visit(widen, a), std::visit(widen, b));
    return result == I1 ? uint64_t{exact != 0} : static_cast<uint64_t>(exact);
  }
  double exact = oracle.real(toDouble(a), toDouble(b));
  if (result == I1)
    return static_cast<uint64_t>(exact);
  return roundedBits(result == F64 ? exact : double{static_cast<float>(exact)},
                     result);
}

Scalar at(const HostTensor &x, int64_t index) {
  return decodeScalar(x.get(index), x.desc.dtype);
}

void replaceZeros(HostTensor &x) {
  for (int64_t index = 0; index < x.size(); ++index)
    if (x.get(index) == 0)
      x.set(index, 1);
}

/// Inference may leave an element unknown, but not get it wrong.
void expectInferredValues(const char *op, const std::vector<HostTensor> &inputs,
                          const HostTensor &expected) {
  for (int64_t index = 0; index < expected.size(); index += 7) {
    std::vector<TensorDesc> elements;
    int64_t columns = expected.size() / inputs[0].size();
    for (const HostTensor &input : inputs) {
      int64_t offset = elements.empty() ? index / columns : index % columns;
      readValues(elements.emplace_back(tensor(input.desc.dtype, {})),
                 input.bytes.data() + storageBytes(input.desc.dtype, offset));
    }
    TensorDesc y = inferShapes({*builtins().find(op), elements, {}})->front();
    if (y.values && y.values->front().isConstant())
      EXPECT_EQ(*encodeScalar(y.values->front().value(), y.dtype),
                expected.get(index))
          << fmt::format("{} of {}", op, elements);
  }
}

/// Tries each edge value, or each pair of them.
void checkEdges(const Oracle &oracle, DType dtype, bool isBinary,
                Random &random) {
  HostTensor a = edgeValues(dtype, random);
  HostTensor b = edgeValues(dtype, random);
  bool isInteger = dtype != I1 && kindOf(dtype) != DTypeKind::Float;
  if (isInteger && oracle.divides)
    replaceZeros(b);
  if (oracle.integer == power && kindOf(dtype) == DTypeKind::Signed)
    replaceZeros(a);
  int64_t columns = isBinary ? b.size() : 1;
  a.desc.shape.append(1);
  HostTensor actual = isBinary ? run(oracle.op, {a, b}) : run(oracle.op, {a});
  HostTensor expected = actual;
  for (int64_t index = 0, count = actual.size(); index < count; ++index)
    expected.set(index, evaluate(oracle, at(a, index / columns),
                                 at(b, index % columns), actual.desc.dtype));
  expectInferredValues(oracle.op, isBinary ? std::vector{a, b} : std::vector{a},
                       expected);
  EXPECT_TRUE(sameNumbers(actual, expected))
      << fmt::format("{} of {}, in rows of {}", oracle.op, dtype, columns);
}

TEST_P(ElementwiseKernel, EdgeValuesOfEveryTypeEqualAnOracle) {
  Random random(GetParam());
  for (const Oracle &oracle : oracles()) {
    const std::vector<InputDef> &inputs =
        builtins().find(oracle.op)->getInputs();
    for (DType dtype : (inputs[0].dtypes - DTypeSet{ComplexF32}).members())
      if (oracle.real || kindOf(dtype) != DTypeKind::Float)
        checkEdges(oracle, dtype, inputs.size() == 2, random);
  }
}

TEST(Elementwise, HasALoopForEveryTypeThatItTakes) {
  for (const auto &[op, def] : builtins().entries()) {
    if (!def.getFormula())
      continue;
    const std::vector<InputDef> &declared = def.getInputs();
    for (DType dtype : declared.back().dtypes.members()) {
      std::vector<HostTensor> inputs;
      inputs.reserve(declared.size());
      for (const InputDef &input : declared)
        inputs.push_back(HostTensor::of(
            input.dtypes.contains(dtype) ? dtype : I1, {1}, {1}));
      Attributes attributes =
          op == "Cast" ? Attributes{{"dst_type", F32}} : Attributes();
      EXPECT_EQ(run(op.c_str(), inputs, attributes).size(), 1);
    }
  }
}

TEST_P(ElementwiseKernel, FloatsFloorTheRoundedQuotient) {
  for (DType dtype : {F16, F32, F64})
    EXPECT_THAT(run("FloorDiv", {HostTensor::of(dtype, {4}, {7, -7, 7, 1}),
                                 HostTensor::of(dtype, {4}, {2, 2, -0.5, 0})})
                    .values(),
                testing::ElementsAre(3, -4, -14, INFINITY));
}

HostTensor complexOf(float real, float imaginary) {
  HostTensor x = HostTensor::of(F32, {2}, {real, imaginary});
  x.desc = tensor(ComplexF32, {});
  return x;
}

TEST(Elementwise, ComputesWithComplexNumbers) {
  HostTensor a = complexOf(1, 2);
  HostTensor b = complexOf(3, -4);
  EXPECT_TRUE(sameBits(run("Sub", {a, b}), complexOf(-2, 6)));
  EXPECT_TRUE(sameBits(run("Mul", {a, b}), complexOf(11, 2)));
  EXPECT_TRUE(sameBits(run("Div", {complexOf(11, 2), b}), a));
  EXPECT_TRUE(sameBits(run("Square", {a}), complexOf(-3, 4)));
  EXPECT_TRUE(sameBits(run("Neg", {b}), complexOf(-3, 4)));
  HostTensor huge = complexOf(3e38F, 3e38F);
  EXPECT_TRUE(sameBits(run("RealDiv", {huge, huge}), complexOf(1, 0)));
  EXPECT_EQ(run("Equal", {complexOf(1, 0), complexOf(1, -0.0F)}).get(0), 1);
  EXPECT_EQ(run("NotEqual", {a, complexOf(1, 3)}).get(0), 1);
}

/// `count` shapes that broadcast to `sizes`.
std::vector<Ints> broadcastingTo(const Ints &sizes, int count, Random &random) {
  std::vector<Ints> shapes(count, sizes);
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    for (int drop = 1; drop < count; ++drop)
      if (random.oneIn(2))
        shapes[random.between(0, count - 1)][axis] = 1;
  return shapes;
}

TEST_P(ElementwiseKernel, SelectBroadcastsThreeInputsAndKeepsEveryBit) {
  Random random(GetParam());
  for (int trial = 0; trial < 150; ++trial) {
    Ints sizes = random.shape(random.between(0, 6), 5000);
    std::vector<Ints> shapes = broadcastingTo(sizes, 3, random);
    DType dtype =
        random.pick((DTypeSet::all() - DTypeSet::fourBit()).members());
    std::vector inputs{HostTensor::randomBits(I1, shapes[0], random),
                       HostTensor::randomBits(dtype, shapes[1], random),
                       HostTensor::randomBits(dtype, shapes[2], random)};
    HostTensor expected = HostTensor::zeros(dtype, sizes);
    forEachElement(sizes, [&](int64_t index, const Ints &position) {
      int chosen = inputs[0].get(broadcastOffset(position, shapes[0])) ? 1 : 2;
      expected.set(
          index, inputs[chosen].get(broadcastOffset(position, shapes[chosen])));
    });
    ASSERT_TRUE(run("SelectV2", inputs, {}, random.target(), 2).bytes ==
                expected.bytes)
        << fmt::format("{} of {}", shapes, dtype);
  }
}

TEST(Elementwise, WidensBroadcastInputsAcrossManyStrips) {
  Random random(3);
  for (const Ints &sizes : {Ints{3, 2100}, Ints{2, 300, 33}, Ints{2, 700, 3},
                            Ints{9, 2, 70, 2}, Ints{400, 5, 2}}) {
    for (int trial = 0; trial < 8; ++trial) {
      std::vector<Ints> shapes = broadcastingTo(sizes, 2, random);
      std::vector inputs{HostTensor::randomValues(F16, shapes[0], random),
                         HostTensor::randomValues(F16, shapes[1], random)};
      std::array values{inputs[0].values(), inputs[1].values()};
      HostTensor expected = HostTensor::zeros(F16, sizes);
      forEachElement(sizes, [&](int64_t index, const Ints &position) {
        std::array offsets{broadcastOffset(position, shapes[0]),
                           broadcastOffset(position, shapes[1])};
        int side = values[0][offsets[0]] > values[1][offsets[1]] ? 0 : 1;
        expected.set(index, inputs[side].get(offsets[side]));
      });
      ASSERT_TRUE(sameBits(run("Maximum", inputs), expected))
          << fmt::format("{}", shapes);
    }
  }
}

/// What running `op` on two threads says.
std::string runError(const char *op, const HostTensor &a, const HostTensor &b) {
  std::array descs{a.desc, b.desc};
  Result<PreparedOp> prepared = PreparedOp::prepare(
      {*builtins().find(op), descs, {}}, *Target::load("ascend910b"));
  std::vector<std::byte> output(prepared->getOutputs().front().numBytes());
  return errorOf(prepared->run({std::array{a.bytes.data(), b.bytes.data()},
                                std::array{output.data()}, nullptr, 2}));
}

TEST(Elementwise, IntegerDivisionByZeroIsAnErrorOnAnyThread) {
  HostTensor divisors = HostTensor::of(I64, {40000}, std::vector(40000, -1.0));
  divisors.set(39999, 0);
  for (const char *op : {"RealDiv", "Div", "FloorDiv", "FloorMod", "Mod"}) {
    EXPECT_EQ(
        runError(op, HostTensor::zeros(I64, {}), divisors),
        "'x2' has an element that is 0, expected no integer division by zero");
    EXPECT_EQ(runError(op, HostTensor::zeros(I64, {0, 1}), divisors),
              "no error");
  }
  EXPECT_THAT(runError("Pow", HostTensor::zeros(I64, {}), divisors),
              HasSubstr("raises 0 to a negative power"));
}

} // namespace
} // namespace opforge::test
