#include "kernels/Harness.h"

namespace opforge::test {
namespace {

using testing::ElementsAre;

TEST(ShapeKernel, WritesTheSizes) {
  HostTensor x = HostTensor::zeros(F16, {2, 0, 5});
  EXPECT_THAT(run("Shape", {x}).values(), ElementsAre(2, 0, 5));
  EXPECT_THAT(run("Shape", {x}, {{"dtype", I64}}).values(),
              ElementsAre(2, 0, 5));
  EXPECT_THAT(run("Shape", {HostTensor::zeros(F16, {})}).values(),
              ElementsAre());
  EXPECT_THAT(run("Size", {HostTensor::zeros(I4, {3, 5})}).values(),
              ElementsAre(15));
}

TEST(RangeKernel, EqualsANaiveLoop) {
  Random random(5);
  for (int trial = 0; trial < 100; ++trial) {
    DType dtype = random.pick({I32, I64, F32, F64});
    double unit = kindOf(dtype) == DTypeKind::Float ? 0.25 : 1;
    double start = unit * static_cast<double>(random.between(-900, 900));
    double limit = unit * static_cast<double>(random.between(-900, 900));
    double delta = unit * random.pick({-70, -3, -1, 1, 2, 9});
    std::vector<double> expected;
    for (double next = start; (limit - next) * delta > 0;)
      expected.push_back(std::exchange(next, next + delta));
    auto scalar = [&](double value) {
      return HostTensor::of(dtype, {}, {value});
    };
    ASSERT_EQ(run("Range", {scalar(start), scalar(limit), scalar(delta)}, {},
                  random.target())
                  .values(),
              expected);
  }
}

TEST(ReshapePlan, MovesNothing) {
  Result<Plan> flat =
      plan("Reshape", {tensor(I4, {3, 5}), constant({-1})}, {}, Target::host());
  ASSERT_EQ(errorOf(flat), "no error");
  EXPECT_EQ(flat->engine(), "view");
  EXPECT_EQ(flat->bytesMoved(), 0);
}

} // namespace
} // namespace opforge::test
