// What an operator gets from its formula alone.

#include "opforge/infershape/Infer.h"
#include "opforge/kernels/elementwise/StripLoop.h"

#include "kernels/Outputs.h"

namespace opforge::test {
namespace {

using testing::ElementsAre;

OpDef withFormula(Formula formula, size_t outputs = 1) {
  OpDef def("Mine");
  for (size_t input = 0; input < formula.numInputs(); ++input)
    def.input(fmt::format("x{}", input), DTypeSet::all());
  for (size_t output = 0; output < outputs; ++output)
    def.output(fmt::format("y{}", output));
  return def.elementwise(std::move(formula));
}

std::string errorOfFormula(Formula formula,
                           const std::vector<TensorDesc> &inputs) {
  return errorOf(inferShapes({withFormula(std::move(formula)), inputs, {}}));
}

TEST(Formula, EveryPrimitiveHasALoopForEachOfItsTypes) {
  for (const PrimitiveInfo &info : allPrimitives())
    for (DType dtype : info.dtypes.members())
      EXPECT_TRUE(info.primitive == Primitive::Cast ||
                  findStripLoop(info.primitive, dtype))
          << info.name << " " << toString(dtype);
}

TEST(Formula, GivesSeveralResultsOfTheirOwnTypes) {
  OpDef def = withFormula(
      [](Element a, Element b) {
        return std::vector{a * b + 1, a < b, a, a.like(7)};
      },
      4);
  std::vector<HostTensor> results =
      runAll(def, {HostTensor::of(I32, {2, 1}, {2, 5}),
                   HostTensor::of(I32, {2}, {3, 4})});
  EXPECT_THAT(results[0].values(), ElementsAre(7, 9, 16, 21));
  EXPECT_TRUE(sameBits(results[1], HostTensor::of(I1, {2, 2}, {1, 1, 0, 0})));
  EXPECT_THAT(results[2].values(), ElementsAre(2, 2, 5, 5));
  EXPECT_THAT(results[3].values(), ElementsAre(7, 7, 7, 7));
}

TEST(Formula, RoundsAHalfOnceUnlessItCasts) {
  std::vector inputs{HostTensor::of(F16, {1}, {2048})};
  EXPECT_THAT(
      runAll(withFormula([](Element x) { return x + 1 + 1; }), inputs)[0]
          .values(),
      ElementsAre(2050));
  EXPECT_THAT(
      runAll(withFormula([](Element x) { return cast(x + 1, F16) + 1; }),
             inputs)[0]
          .values(),
      ElementsAre(2048));
}

TEST(Formula, CarriesValuesAndWrapsEachStep) {
  OpDef def = withFormula([](Element x) { return (x + 100) / 2; });
  std::vector<TensorDesc> inputs{{I8, {2}, {{4, 100}}}};
  EXPECT_EQ(Shape(*inferShapes({def, inputs, {}})->front().values).toSizes(),
            (Ints{52, -28}));
}

TEST(Formula, ADivisionByZeroFailsTheLaunch) {
  OpDef def = withFormula([](Element x) { return 6 / (x - 1); });
  std::vector<TensorDesc> descs{tensor(I32, {2})};
  HostTensor x = HostTensor::of(I32, {2}, {3, 1});
  HostTensor y = x;
  std::array<const std::byte *, 1> inputs{x.bytes.data()};
  EXPECT_THAT(errorOf(PreparedOp::prepare({def, descs, {}}, Target::host())
                          ->run({inputs, std::array{y.bytes.data()}})),
              HasSubstr("a divisor has an element that is 0"));
}

TEST(Formula, SaysWhatItCannotCompute) {
  TensorDesc integers = tensor(I32, {2});
  EXPECT_EQ(errorOfFormula([](Element x) { return exp(x); }, {integers}),
            "its formula applies Exp to i32, expected f32 or f64");
  EXPECT_THAT(errorOfFormula([](Element x) { return x * 0.5; }, {integers}),
              HasSubstr("is 0.5, expected a value of i32"));
  EXPECT_THAT(
      errorOfFormula([](Element x) { return select(x, x, x); }, {integers}),
      HasSubstr("expected an i1"));
  EXPECT_THAT(
      errorOfFormula([](Element x) { return select(x < 0, 1, 2); }, {integers}),
      HasSubstr("literals alone"));
  EXPECT_THAT(errorOfFormula([](Element) { return Element(1); }, {integers}),
              HasSubstr("gives a literal"));
  auto endless = [](Element x) {
    for (int step = 0; step < 2000; ++step)
      x = x + 1;
    return x;
  };
  EXPECT_THAT(errorOfFormula(endless, {integers}),
              HasSubstr("over 1024 steps"));
}

} // namespace
} // namespace opforge::test
