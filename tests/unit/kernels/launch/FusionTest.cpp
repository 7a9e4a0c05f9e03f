// A fused launch gives the bits that its steps give one after another.

#include "kernels/Recorder.h"

namespace opforge::test {
namespace {

OPFORGE_FOR_EACH_SIMD_TARGET(FusedKernel);

Attributes conversion(std::string_view from, std::string_view to,
                      int64_t c0 = 0) {
  Attributes attributes{{"src_format", std::string(from)},
                        {"dst_format", std::string(to)}};
  if (c0 > 0)
    attributes.set("c0", number(c0));
  return attributes;
}

void addPad(Recorder &chain, const Ints &sizes, Random &random) {
  auto mode = random.pick<std::string>(
      {"constant", "constant", "edge", "reflect", "circular"});
  Ints pads;
  for (int64_t size : sizes)
    for (int side = 0; side < 2; ++side)
      pads.push_back(random.oneIn(2)
                         ? 0
                         : random.between(-(size - 1) / 2,
                                          std::min<int64_t>(size - 1, 3)));
  std::vector<Recorder::Operand> operands{kLast, HostTensor::indices(pads)};
  if (random.oneIn(3))
    operands.emplace_back(
        HostTensor::randomBits(chain.last().desc.dtype, {}, random));
  chain.add("PadV3", operands, {{"mode", mode}});
}

void addSlice(Recorder &chain, const Ints &sizes, Random &random) {
  Ints begins;
  Ints ends;
  Ints steps;
  for (int64_t size : sizes) {
    steps.push_back(random.pick({1, 1, 1, 2, -1}));
    int64_t skipped = random.oneIn(2) ? 0 : random.between(0, size / 2);
    begins.push_back(steps.back() > 0 ? skipped : size - 1 - skipped);
    ends.push_back(steps.back() > 0 ? size : -size - 1);
  }
  chain.add("StridedSlice",
            {kLast, HostTensor::indices(begins), HostTensor::indices(ends),
             HostTensor::indices(steps)});
}

/// Keeps the rank at 4.
void addRandomMove(Recorder &chain, Random &random) {
  TensorDesc x = chain.last().desc;
  if (x.blocking)
    return chain.add("TransData", {kLast},
                     conversion(toString(x.blocking->layout.storage),
                                random.pick({"NCHW", "NHWC"})));
  Ints sizes = x.shape.toSizes();
  Ints order{0, 1, 2, 3};
  std::swap(order[random.between(0, 3)], order[random.between(0, 3)]);
  std::swap(order[random.between(0, 3)], order[random.between(0, 3)]);
  int64_t axis = random.between(0, 3);
  switch (random.between(0, 5)) {
  case 0:
    return addPad(chain, sizes, random);
  case 1:
    return addSlice(chain, sizes, random);
  case 2:
    return chain.add("Transpose", {kLast, HostTensor::indices(order)});
  case 3:
    std::swap(sizes[axis], sizes[(axis + 1) % 4]);
    return chain.add("Reshape", {kLast, HostTensor::indices(sizes)});
  case 4:
    sizes[axis] = random.between(1, 5);
    return chain.add("Concat",
                     {kLast, HostTensor::randomBits(x.dtype, sizes, random)},
                     {{"axis", number(axis)}});
  default:
    return chain.add("TransData", {kLast},
                     conversion("NCHW", random.pick({"5HD", "5HD", "FZ", "NZ"}),
                                random.pick({4, 8, 16})));
  }
}

TEST_P(FusedKernel, ChainsOfMoves) {
  Random random(1);
  int composed = 0;
  for (int round = 0; round < 500 && !HasFailure(); ++round) {
    Ints sizes{random.between(1, 2), random.pick({1, 3, 8, 16, 20}),
               random.between(1, 7), random.pick({1, 4, 7, 16, 35})};
    Recorder chain(HostTensor::randomBits(random.pick({UI8, F16, F32, I64}),
                                          sizes, random));
    for (int64_t step = random.between(2, 4); step > 0; --step)
      addRandomMove(chain, random);
    composed += chain.expectFusesAlike(random.target(), 2) == "move" ? 1 : 0;
  }
  EXPECT_GT(composed, 250);
}

TEST(FusedPlan, APadAndAConversionAreOneMapWhateverTheFill) {
  Random random(2);
  for (int64_t channels : {12, 32, 40}) {
    for (const char *mode : {"constant", "reflect"}) {
      Recorder chain(
          HostTensor::randomBits(F16, {2, channels, 20, 30}, random));
      chain.add("PadV3",
                {kLast, HostTensor::indices({0, 0, 0, 0, 1, 2, 3, 1}),
                 HostTensor::of(F16, {}, {1.5})},
                {{"mode", std::string(mode)}});
      chain.add("TransData", {kLast}, conversion("NCHW", "5HD"));
      EXPECT_EQ(chain.expectFusesAlike(Target::host()), "move")
          << chain.describe();
    }
  }
}

TEST(FusedPlan, SmallRowsArePaddedBeforeTheyAreTransposed) {
  Random random(13);
  Ints shortRows{2, 32, 14, 14};
  Ints fewChannels{2, 3, 20, 30};
  for (const Ints &sizes : {shortRows, fewChannels}) {
    Recorder chain(HostTensor::randomBits(F16, sizes, random));
    chain.add("PadV3", {kLast, HostTensor::indices({0, 0, 0, 0, 1, 1, 1, 1})},
              {{"mode", std::string("reflect")}});
    chain.add("TransData", {kLast}, conversion("NCHW", "5HD"));
    EXPECT_EQ(chain.expectFusesAlike(Target::host()), "sequence")
        << chain.describe();
  }
}

TEST(FusedPlan, TwoFillsAndHalfBytesRunInSequence) {
  Random random(3);
  for (DType dtype : {F32, UI4}) {
    Recorder chain(HostTensor::randomBits(dtype, {4, 6}, random));
    for (int64_t fill : {1, 2})
      chain.add("ConstantPadNd", {kLast},
                {{"pad", Ints{1, 2}}, {"value", number(fill)}});
    EXPECT_EQ(chain.expectFusesAlike(Target::host()), "sequence");
  }
}

TEST_P(FusedKernel, ChainsOfElementwiseOps) {
  Random random(4);
  for (int round = 0; round < 200 && !HasFailure(); ++round) {
    Ints sizes = random.shape(random.between(1, 4), 20'000);
    Recorder chain(
        HostTensor::randomValues(random.pick({F16, F32, F64}), sizes, random));
    for (int64_t step = 0, count = random.between(2, 12); step < count;
         ++step) {
      DType dtype = chain.last().desc.dtype;
      Ints other = sizes;
      for (int64_t &size : other)
        size = random.oneIn(2) ? 1 : size;
      if (random.oneIn(3))
        chain.add(random.pick({"Relu", "Tanh", "Neg"}), {kLast});
      else if (random.oneIn(6))
        chain.add("Cast", {kLast}, {{"dst_type", dtype == F32 ? F16 : F32}});
      else if (random.oneIn(4))
        chain.add("Maximum", {kLast, kLast});
      else
        chain.add(random.pick({"Add", "Sub", "Minimum"}),
                  {HostTensor::randomValues(dtype, other, random), kLast});
    }
    std::string engine = chain.expectFusesAlike(Target::host(), 2);
    EXPECT_EQ(engine, product(sizes) == 0 ? engine : "map-reduce")
        << chain.describe();
    chain.expectFusesAlike(random.target());
  }
}

/// One of the ops that work along the last axis. The last result is then one
/// that has the shape of `x`.
void addRowOp(Recorder &chain, Random &random) {
  TensorDesc x = chain.last().desc;
  Ints row{x.shape.dims().back().value()};
  auto parameter = [&] {
    return HostTensor::randomValues(x.dtype, row, random);
  };
  int64_t kind = random.between(0, 3);
  if (kind == 0)
    return chain.add(random.pick({"SoftmaxV2", "LogSoftmaxV2"}), {kLast});
  if (kind == 1) {
    chain.add("LayerNormV3", {kLast, parameter(), parameter()},
              {{"begin_norm_axis", integer(-1)}});
    if (random.oneIn(2))
      chain.keep(random.between(0, 1));
    return chain.add("Neg", {size_t{2}});
  }
  if (kind == 2) {
    chain.add("RmsNorm", {kLast, parameter()});
    return chain.add("Abs", {size_t{1}});
  }
  chain.add("Square", {kLast});
  chain.add(random.pick({"ReduceMean", "ReduceSum", "ReduceMax"}),
            {kLast, HostTensor::indices({-1})}, {{"keep_dims", true}});
  chain.add("Tanh", {kLast});
  if (random.oneIn(2))
    chain.keep(kLast);
  chain.add("Mul", {size_t{3}, kLast});
}

TEST_P(FusedKernel, ProgramsAlongRows) {
  Random random(7);
  for (int round = 0; round < 200 && !HasFailure(); ++round) {
    Ints sizes{random.between(1, 3), random.pick({1, 2, 5, 40}),
               random.pick({1, 3, 8, 33, 100, 700})};
    DType dtype = random.pick({F16, BF16, F32, F64});
    Recorder chain(HostTensor::randomValues(dtype, sizes, random));
    for (int part = 0; part < 2; ++part) {
      Ints other = sizes;
      for (int64_t &size : other)
        size = random.oneIn(2) ? 1 : size;
      chain.add("Tanh", {kLast});
      chain.add("Add", {kLast, HostTensor::randomValues(dtype, other, random)});
      if (random.oneIn(3))
        chain.keep(kLast);
      addRowOp(chain, random);
    }
    EXPECT_EQ(chain.expectFusesAlike(Target::host(), 2), "map-reduce")
        << chain.describe();
    chain.expectFusesAlike(random.target());
  }
}

TEST_P(FusedKernel, MovesAmongElementwiseOps) {
  Random random(8);
  int fused = 0;
  for (int round = 0; round < 400 && !HasFailure(); ++round) {
    Ints sizes{random.between(1, 3), random.between(1, 4), random.between(1, 7),
               random.pick({1, 4, 35, 70})};
    Recorder chain(
        HostTensor::randomValues(random.pick({I8, F16, F32}), sizes, random));
    for (int64_t step = random.between(2, 4); step > 0; --step) {
      TensorDesc x = chain.last().desc;
      Ints other = x.shape.toSizes();
      for (int64_t &size : other)
        size = random.oneIn(3) ? 1 : size;
      if (x.blocking || random.oneIn(2))
        addRandomMove(chain, random);
      else if (random.oneIn(2))
        chain.add("Abs", {kLast});
      else
        chain.add("Maximum",
                  {kLast, HostTensor::randomValues(x.dtype, other, random)});
    }
    fused += chain.expectFusesAlike(random.target(), 2) == "map-reduce" ? 1 : 0;
  }
  EXPECT_GT(fused, 60);
}

TEST(FusedPlan, ASliceAndATransposeOfOuterAxesCostNoPass) {
  Random random(5);
  Recorder chain(HostTensor::randomValues(F32, {6, 4, 96}, random));
  chain.add("Slice", {kLast, HostTensor::indices({1, 0, 32}),
                      HostTensor::indices({4, 4, 64})});
  chain.add("Tanh", {kLast});
  chain.add("SoftmaxV2", {kLast});
  EXPECT_EQ(chain.expectFusesAlike(Target::host()), "map-reduce");

  for (int64_t kept : {2, 0}) {
    Recorder heads(HostTensor::randomValues(F32, {40, 40, 40}, random));
    heads.add("Transpose",
              {kLast,
               HostTensor::indices(kept == 2 ? Ints{1, 0, 2} : Ints{0, 2, 1})});
    heads.add("Neg", {kLast});
    EXPECT_EQ(heads.expectFusesAlike(Target::host()),
              kept == 2 ? "map-reduce" : "epilogue");
  }
}

TEST(FusedPlan, ALongRowTakesItsBuffersFromTheWorkspace) {
  Random random(9);
  for (int64_t area : {10'000, 20'000}) {
    Recorder chain(HostTensor::randomValues(F64, {2, 6, area}, random));
    chain.add("Tanh", {kLast});
    chain.add("GroupNorm",
              {kLast, HostTensor::randomValues(F64, {6}, random),
               HostTensor::randomValues(F64, {6}, random)},
              {{"num_groups", integer(2)}});
    chain.add("Relu", {size_t{2}});
    EXPECT_EQ(chain.expectFusesAlike(Target::host(), 2),
              area == 10'000 ? "map-reduce" : "sequence");
  }
}

TEST_P(FusedKernel, AnEpilogueWorksInPlaceAndKeepsNaNs) {
  Random random(6);
  HostTensor x = HostTensor::randomValues(F32, {37, 5}, random);
  x.set(7, 0x7FC00000);
  Recorder chain(x);
  chain.add("MatMul", {kLast, HostTensor::randomValues(F32, {5, 45}, random)});
  chain.add("Sigmoid", {kLast});
  chain.add("Mul", {kLast, size_t{1}});
  chain.add("Relu", {kLast});
  EXPECT_EQ(chain.expectFusesAlike(Target::host()), "epilogue");
  EXPECT_TRUE(std::isnan(chain.last().values()[45]));
}

TEST_P(FusedKernel, AReversedAxisIsReadInPlace) {
  Random random(11);
  for (int64_t half : {32, 45, 200}) {
    Recorder chain(HostTensor::randomValues(F32, {3, 7, 2, half}, random));
    chain.add("StridedSliceV3",
              {kLast, HostTensor::indices({1}), HostTensor::indices({-3}),
               HostTensor::indices({2}), HostTensor::indices({-1})});
    chain.add("Mul", {kLast, HostTensor::of(F32, {2, 1}, {-1, 1})});
    chain.add("Mul",
              {kLast, HostTensor::randomValues(F32, {7, 2, half}, random)});
    chain.add("Add", {kLast, size_t{3}});
    EXPECT_EQ(chain.expectFusesAlike(Target::host(), 2), "map-reduce");
  }
}

TEST_P(FusedKernel, QuantizationRoundsAndSaturatesAsItsStepsDo) {
  for (DType dtype : {I8, UI8}) {
    std::vector<double> values{NAN, INFINITY, -INFINITY, 1e30, -0.0};
    for (int step = -600; step < 600; ++step)
      values.push_back(step / 8.0);
    HostTensor scale = HostTensor::of(F32, {}, {0.25});
    HostTensor zero = HostTensor::of(F32, {}, {3.5});
    Recorder down(HostTensor::of(F32, {std::ssize(values)}, values));
    down.add("Div", {kLast, scale});
    down.add("Round", {kLast});
    down.add("Add", {kLast, zero});
    down.add("Cast", {kLast}, {{"dst_type", dtype}});
    EXPECT_EQ(down.expectFusesAlike(Target::host()), "map-reduce");

    Recorder up(down.last());
    up.add("Cast", {kLast}, {{"dst_type", F32}});
    up.add("Sub", {kLast, zero});
    up.add("Mul", {kLast, scale});
    EXPECT_EQ(up.expectFusesAlike(Target::host()), "map-reduce");
  }
}

TEST_P(FusedKernel, GatheredRowsAreGatedWhileInTheCache) {
  Random random(14);
  for (int64_t width : {33, 700, 2500}) {
    Recorder chain(HostTensor::randomValues(F32, {2, 9, width}, random));
    chain.add("GatherV2", {kLast, HostTensor::indices({8, 0, 3, 3, 5}),
                           HostTensor::indices({1})});
    chain.add("Sigmoid", {kLast});
    chain.add("Mul", {size_t{1}, kLast});
    if (width != 33)
      chain.add("Mul",
                {HostTensor::randomValues(F32, {5, width}, random), kLast});
    EXPECT_EQ(chain.expectFusesAlike(random.target(), 2), "epilogue");
  }
}

TEST(FusedPlan, AnEpilogueMayWorkAlongRows) {
  Random random(15);
  Recorder chain(HostTensor::randomValues(F32, {20, 9}, random));
  chain.add("MatMul", {kLast, HostTensor::randomValues(F32, {9, 500}, random)});
  chain.add("LogSoftmaxV2", {kLast});
  EXPECT_EQ(chain.expectFusesAlike(Target::host(), 2), "epilogue");
}

TEST(FusedOperator, AnErrorNamesItsStep) {
  auto def = *fuseOperators(
      builtins(), 2,
      {{"Relu", {}, {0}, {{tensor(F32, {-2})}}, "a.mlir:1:1"},
       {"Add", {}, {2, 1}, {{tensor(F32, {-2}), 0}}, "a.mlir:2:1"}});
  std::vector inputs{tensor(F32, {2}), tensor(F32, {3})};
  EXPECT_THAT(
      errorOf(PreparedOp::prepare({*def, inputs, {}}, Target::host())),
      testing::StartsWith("a.mlir:2:1: Add: cannot broadcast [2] with [3]"));
  EXPECT_THAT(errorOf(fuseOperators(builtins(), 1, {{"Relu", {}, {1}}})),
              HasSubstr("reads value 1 as 'x', expected one below 1"));
}

} // namespace
} // namespace opforge::test
