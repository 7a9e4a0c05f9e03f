// Operators on blocked tensors give what they give on plain ones.

#include "opforge/tiling/common/HeavyOps.h"

#include "kernels/Blocks.h"
#include "kernels/Outputs.h"

namespace opforge::test {
namespace {

using enum Format;

constexpr Layout kImage{NCHW, NC1HWC0, 16};

struct Case {
  const char *op;
  std::vector<HostTensor> inputs;
  Attributes attributes;
  /// By input. Those past its end are plain.
  std::vector<std::optional<Layout>> layouts;

  std::vector<HostTensor> blocked(double lanes) const {
    std::vector<HostTensor> stored = inputs;
    for (size_t index = 0; index < layouts.size(); ++index)
      if (layouts[index])
        stored[index] = block(inputs[index], *layouts[index], lanes);
    return stored;
  }

  Result<BlockedUse> infer() const {
    std::vector<TensorDesc> descs;
    for (const HostTensor &input : blocked(0))
      readValues(descs.emplace_back(input.desc), input.bytes.data());
    return inferBlocked({*builtins().find(op), descs, attributes});
  }

  /// Also holds the rule to what it says of the lanes. False if it refuses.
  bool expectAgrees(const Target &target = Target::host()) const {
    Result<BlockedUse> use = infer();
    if (!use.ok())
      return false;
    std::string what = fmt::format("{} {} of {}", op, toString(attributes),
                                   blocked(0)[layouts[0] ? 0 : 1].desc);
    std::vector<HostTensor> expected = runAll(op, inputs, attributes);
    std::vector<HostTensor> clean =
        runAll(op, blocked(0), attributes, target, 2);
    std::vector<HostTensor> dirty =
        use->needsZeroLanes ? clean
                            : runAll(op, blocked(NAN), attributes, target);
    for (size_t index = 0; index < expected.size(); ++index) {
      EXPECT_EQ(unblock(dirty[index]).values(), expected[index].values())
          << what;
      const std::optional<Blocking> &blocking = clean[index].desc.blocking;
      if (blocking && use->lanes <= Lanes::Kept)
        EXPECT_EQ(clean[index].values(),
                  block(expected[index], blocking->layout).values())
            << what;
    }
    return true;
  }
};

Layout randomLayout(Random &random) {
  return {NCHW,
          random.pick({NC1HWC0, NC1HWC0, NDC1HWC0, FRACTAL_Z, FRACTAL_NZ,
                       C1HWNCoC0, N1HWCN0}),
          random.pick({4, 8, 16})};
}

Case randomCase(Random &random) {
  DType dtype = random.pick({F16, F32});
  Ints sizes{random.pick({1, 2, 16}), random.pick({1, 3, 8, 16, 20}),
             random.pick({1, 3, 16}), random.pick({2, 5, 8})};
  HostTensor x = smallNumbers(dtype, sizes, random);
  Layout layout = randomLayout(random);
  int64_t axis = random.between(0, 3);
  Ints other = sizes;
  Ints pads(8);
  pads[2 * axis] = std::min<int64_t>(sizes[axis] - 1, 2);
  pads[2 * axis + 1] =
      -std::min<int64_t>(sizes[axis] - 1, random.between(0, 1));
  switch (random.between(0, 8)) {
  case 0:
    for (int64_t &size : other)
      size = random.oneIn(3) ? 1 : size;
    other.erase(other.begin(), other.begin() + random.between(0, 2));
    return {"Sub",
            {x, smallNumbers(dtype, other, random)},
            {},
            {layout, random.oneIn(3) ? std::nullopt : std::optional(layout)}};
  case 1:
    other[axis] = 1;
    return {random.pick({"BroadcastTo", "Expand"}),
            {smallNumbers(dtype, other, random), HostTensor::indices(sizes)},
            {},
            {layout}};
  case 2:
    return {random.pick({"PadV3", "PadV3Grad"}),
            {x, HostTensor::indices(pads)},
            {{"mode", random.pick<std::string>({"constant", "edge"})}},
            {layout}};
  case 3:
    return {
        "ConstantPadNd",
        {x},
        {{"pad", Ints{1, 0, 0, 2}}, {"value", number(random.between(0, 1))}},
        {layout}};
  case 4:
    other[axis] = random.pick({2, 16});
    return {"Concat",
            {x, smallNumbers(dtype, other, random)},
            {{"axis", number(axis - 4)}},
            {layout, layout}};
  case 5:
    return {"SplitV",
            {x, HostTensor::indices({sizes[axis] > 16 ? 16 : 1, -1}),
             HostTensor::indices({axis})},
            {{"num_split", number(int64_t{2})}},
            {layout}};
  case 6:
    return {"Split",
            {HostTensor::indices({axis}), x},
            {{"num_split", number(int64_t{2})}},
            {std::nullopt, layout}};
  case 7:
    return {random.pick({"ReduceSum", "ReduceMax", "ReduceMin"}),
            {x, HostTensor::indices(
                    random.pick<Ints>({{axis}, {2, 3}, {1, 2, 3}, {}}))},
            {{"keep_dims", random.oneIn(2)}},
            {layout}};
  default:
    return {random.pick({"MaxPool", "AvgPool"}),
            {x},
            {{"ksize", Ints{3, 2}},
             {"pads", Ints{1, 1, 0, 1}},
             {"strides", Ints{1, random.between(1, 2)}}},
            {Layout{NCHW, NC1HWC0, layout.c0}}};
  }
}

TEST(BlockedOps, AgreeWithPlainOnesWhateverTheLanesHold) {
  Random random(1);
  std::map<std::string, int> accepted;
  for (int round = 0; round < 500 && !HasFailure(); ++round) {
    Case test = randomCase(random);
    accepted[test.op] += test.expectAgrees(*Target::load("ascend910b")) ? 1 : 0;
  }
  for (const auto &[op, count] : accepted)
    EXPECT_GT(count, 3) << op;
}

Case forTarget(Case test, const Target &target) {
  std::vector<TensorDesc> descs;
  descs.reserve(test.inputs.size());
  for (const HostTensor &input : test.inputs)
    descs.push_back(input.desc);
  test.layouts = wantedLayouts(
      {*builtins().find(test.op), descs, test.attributes}, target);
  return test;
}

Case randomProduct(Random &random) {
  DType dtype = random.pick({F16, F32});
  int64_t groups = random.pick({1, 1, 1, 2, 20});
  int64_t inputs = groups > 2 ? 1 : random.pick({3, 6, 16, 20});
  int64_t outputs = groups > 2 ? 1 : random.pick({1, 16, 19});
  auto make = [&](const Ints &sizes) {
    return smallNumbers(dtype, sizes, random);
  };
  Attributes grouped{{"groups", number(groups)}};
  int64_t taps = random.pick({1, 3});
  switch (random.between(0, 4)) {
  case 0:
    return {"BatchMatMul",
            {make({2, inputs, 18}), make({inputs, outputs}), make({outputs})},
            {{"adj_x1", true}}};
  case 1:
    grouped.set("strides", Ints{2, 2});
    return {"Conv2DTranspose",
            {make({1, groups * inputs, 2, 3}),
             make({groups * inputs, outputs, 2, 2})},
            grouped};
  case 2:
    return {"Conv3D",
            {make({1, groups * inputs, 2, 3, 3}),
             make({groups * outputs, inputs, 2, 1, 2})},
            grouped};
  default:
    return {"Conv2D",
            {make({2, groups * inputs, 4, 5}),
             make({groups * outputs, inputs, taps, taps}),
             make({groups * outputs})},
            grouped};
  }
}

TEST(BlockedOps, ProductsAgreeInEachTargetsFormats) {
  Random random(2);
  Target narrow = Target::host();
  narrow.cubeC0ByBits = {{16, 8}, {32, 4}};
  for (int round = 0; round < 120 && !HasFailure(); ++round) {
    Target target =
        random.pick({Target::host(), narrow, *Target::load("ascend910b")});
    Case test = forTarget(randomProduct(random), target);
    if (test.layouts[0] || test.layouts[1])
      EXPECT_TRUE(test.expectAgrees(target)) << errorOf(test.infer());
  }
}

TEST(BlockedOps, AConvolutionGivesTheSameInAnyNumberOfParts) {
  Random random(3);
  for (int round = 0; round < 150 && !HasFailure(); ++round) {
    int64_t groups = random.pick({1, 1, 2, 4, 40});
    int64_t inputs = groups == 40 ? 1 : random.pick({3, 8, 16, 20});
    int64_t outputs = groups == 40 ? 1 : random.pick({8, 16, 35, 64});
    int64_t taps = random.pick({1, 3});
    int64_t pad = random.between(0, 1);
    Case test = forTarget(
        {"Conv2D",
         {smallNumbers(F32, {random.pick({1, 1, 3}), groups * inputs, 9, 5},
                       random),
          smallNumbers(F32, {groups * outputs, inputs, taps, taps}, random),
          smallNumbers(F32, {groups * outputs}, random)},
         {{"groups", number(groups)},
          {"pads", Ints(4, pad)},
          {"strides", Ints(2, random.between(1, 2))}}},
        Target::host());
    int threads = random.pick({2, 3, 4, 7, 32});
    SCOPED_TRACE(fmt::format("{} {} {} on {}", test.inputs[0].desc,
                             test.inputs[1].desc, toString(test.attributes),
                             threads));
    EXPECT_EQ(
        runOnEveryThread("Conv2D", test.blocked(0), test.attributes, threads)
            .values(),
        run("Conv2D", test.blocked(0), test.attributes).values());
  }
}

TEST(BlockedOps, AConvolutionReadsTheLanesAsADeviceDoes) {
  Random random(3);
  for (const char *name : {"host", "ascend910b"}) {
    Case test = forTarget({"Conv2D",
                           {smallNumbers(F32, {1, 5, 2, 2}, random),
                            smallNumbers(F32, {3, 5, 1, 1}, random)}},
                          *Target::load(name));
    std::vector<HostTensor> inputs = test.blocked(0);
    inputs[0] = test.blocked(NAN)[0];
    HostTensor y = run("Conv2D", inputs);
    EXPECT_TRUE(std::isnan(y.values()[0])) << name;
    EXPECT_EQ(y.values()[3], 0) << "its own lanes are zero";
  }
}

TEST(FormatRules, SayWhyTheyRefuse) {
  HostTensor x = HostTensor::zeros(F32, {1, 3, 2, 2});
  HostTensor whole = HostTensor::zeros(I32, {1, 3, 2, 2});
  HostTensor one = HostTensor::indices({1});
  auto refusal = [](const Case &test) { return errorOf(test.infer()); };
  EXPECT_THAT(refusal({"Add", {x, x}, {}, {kImage}}),
              HasSubstr("'x2' is plain with C = 3, expected 1"));
  EXPECT_THAT(refusal({"Add",
                       {x, HostTensor::zeros(F32, {1, 1, 2, 2})},
                       {},
                       {kImage, kImage}}),
              HasSubstr("'x2' is blocked with C = 1, expected 3"));
  EXPECT_THAT(refusal({"Add", {x, x}, {}, {kImage, Layout{NCHW, NC1HWC0, 8}}}),
              HasSubstr("expected NC1HWC0 (c0 = 16) of NCHW (as 'x1' is)"));
  EXPECT_THAT(refusal({"Div", {whole, whole}, {}, {kImage, kImage}}),
              HasSubstr("an integer division by its lanes could fail"));
  for (const char *op : {"ReduceMax", "ReduceMin", "ReduceMean", "ReduceProd"})
    EXPECT_THAT(refusal({op, {x, one}, {}, {kImage}}),
                HasSubstr("C is 3, expected a multiple of 16"));
  EXPECT_THAT(
      refusal({"ReduceSum", {x, HostTensor::indices({2, 3})}, {}, {kImage}}),
      HasSubstr("leave C in blocks"));
  EXPECT_THAT(
      refusal(
          {"Concat", {x, x}, {{"axis", number(int64_t{1})}}, {kImage, kImage}}),
      HasSubstr("its padding would land in the middle"));
  EXPECT_THAT(refusal({"Pad",
                       {x, HostTensor::indices({0, 0, 0, 1, 0, 0, 0, 0})},
                       {},
                       {kImage}}),
              HasSubstr("axis 1 is padded by (0, 1), expected (0, 0)"));
  EXPECT_THAT(refusal({"MaxPool",
                       {x},
                       {{"ksize", Ints{1, 1}}},
                       {Layout{NHWC, NC1HWC0, 16}}}),
              HasSubstr("expected the origin format NCHW"));
}

} // namespace
} // namespace opforge::test
