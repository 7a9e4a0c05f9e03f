// The f32 convolutions and products, in the host's formats, against naive
// loops. The elements are small integers, so that sums are exact in any order.

#include "opforge/kernels/product/ProductKernel.h"
#include "opforge/tiling/common/HeavyOps.h"

#include "kernels/Blocks.h"
#include "kernels/Recorder.h"

#include <cmath>

namespace opforge::test {
namespace {

OPFORGE_FOR_EACH_SIMD_TARGET(OwnProduct);

/// The host, with as many cores as threads, each of which any work is worth.
Target hostWith(int threads, int64_t c0 = 16) {
  Target target = Target::host();
  target.cores = threads;
  target.minBytesPerCore = 1;
  target.cubeC0ByBits = {{32, c0}};
  return target;
}

/// Fails unless one of our own kernels takes the op. It gets every thread.
HostTensor runOwn(const char *op, const std::vector<HostTensor> &inputs,
                  const Attributes &attributes, int threads) {
  std::vector<TensorDesc> descs;
  std::vector<const std::byte *> pointers;
  for (const HostTensor &input : inputs) {
    descs.push_back(input.desc);
    pointers.push_back(input.bytes.data());
  }
  PreparedOp prepared = *PreparedOp::prepare(
      {*builtins().find(op), descs, attributes}, hostWith(threads));
  const Plan &plan = prepared.getPlan();
  const TensorDesc &desc = prepared.getOutputs().front();
  HostTensor result{desc, std::vector(desc.numBytes(), std::byte{0xFF})};
  std::vector workspace(plan.workspaceBytes, std::byte{0xFF});
  std::unique_ptr<Kernel> kernel = findProductKernel({plan, plan});
  EXPECT_TRUE(kernel && kernel
                            ->run({pointers, std::array{result.bytes.data()},
                                   workspace.data(), threads})
                            .ok());
  return result;
}

struct Convolution {
  HostTensor x;
  HostTensor filter;
  HostTensor bias;
  int64_t groups = 1;
  Ints strides{1, 1};
  Ints dilations{1, 1};
  Ints pads{0, 0, 0, 0};

  Attributes attributes() const {
    return {{"groups", number(groups)},
            {"strides", strides},
            {"dilations", dilations},
            {"pads", pads}};
  }

  std::vector<HostTensor> blocked(int64_t c0) const {
    std::vector inputs{x, filter, bias};
    std::vector descs{x.desc, filter.desc, bias.desc};
    Attributes given = attributes();
    std::vector<std::optional<Layout>> layouts = wantedLayouts(
        {*builtins().find("Conv2D"), descs, given}, hostWith(1, c0));
    for (size_t input = 0; input < inputs.size(); ++input)
      if (layouts[input])
        inputs[input] = block(inputs[input], *layouts[input]);
    return inputs;
  }

  std::vector<double> naive(const Ints &to) const {
    Ints from = x.desc.shape.toSizes();
    Ints taps = filter.desc.shape.toSizes();
    std::vector<double> pixels = x.values();
    std::vector<double> weights = filter.values();
    std::vector<double> shifts = bias.values();
    std::vector<double> y;
    forEachElement(to, [&](int64_t, const Ints &at) {
      double &sum = y.emplace_back(shifts[at[1]]);
      int64_t plane = at[0] * from[1] + at[1] / (to[1] / groups) * taps[1];
      for (int64_t tap = 0; tap < taps[2] * taps[3]; ++tap) {
        int64_t row =
            at[2] * strides[0] + tap / taps[3] * dilations[0] - pads[0];
        int64_t column =
            at[3] * strides[1] + tap % taps[3] * dilations[1] - pads[2];
        if (row < 0 || row >= from[2] || column < 0 || column >= from[3])
          continue;
        const double *pixel =
            &pixels[(plane * from[2] + row) * from[3] + column];
        const double *weight =
            &weights[at[1] * taps[1] * taps[2] * taps[3] + tap];
        for (int64_t in = 0; in < taps[1]; ++in)
          sum += pixel[in * from[2] * from[3]] * weight[in * taps[2] * taps[3]];
      }
    });
    return y;
  }

  void check(int64_t c0, int threads) const {
    SCOPED_TRACE(fmt::format("{} {} {}, c0 {}, {} threads", x.desc, filter.desc,
                             toString(attributes()), c0, threads));
    HostTensor y = runOwn("Conv2D", blocked(c0), attributes(), threads);
    Ints sizes = y.desc.shape.toSizes();
    EXPECT_THAT(y.values(), testing::Pointwise(
                                testing::NanSensitiveDoubleEq(),
                                block(HostTensor::of(F32, sizes, naive(sizes)),
                                      y.desc.blocking->layout)
                                    .values()));
  }

  static Convolution of(const Ints &image, const Ints &filter, Random &random) {
    return {smallNumbers(F32, image, random), smallNumbers(F32, filter, random),
            smallNumbers(F32, {filter[0]}, random), image[1] / filter[1]};
  }

  /// Dense, of pixels, grouped or depthwise.
  static Convolution any(Random &random) {
    auto [ins, outs, groups] =
        random.pick<std::array<int64_t, 3>>({{3, 20, 1},
                                             {5, 7, 1},
                                             {24, 70, 1},
                                             {16, 16, 3},
                                             {1, 1, 21},
                                             {1, 1, 32}});
    Ints image{random.between(1, 2), ins * groups, random.pick({1, 2, 7}),
               random.between(1, 15)};
    Ints filter{outs * groups, ins, random.pick({1, 1, 2, 3}),
                random.pick({1, 1, 3, 4})};
    Convolution conv = of(image, filter, random);
    for (size_t axis : {0, 1}) {
      conv.strides[axis] = random.pick({1, 1, 2, 3});
      conv.dilations[axis] = random.pick({1, 1, 2});
      int64_t span = (filter[2 + axis] - 1) * conv.dilations[axis] + 1;
      conv.pads[2 * axis] = random.pick({0, 0, 1, 3});
      conv.pads[2 * axis + 1] =
          std::max<int64_t>(random.pick({0, 0, 2}), span - image[2 + axis]);
    }
    return conv;
  }
};

int anyThreads(Random &random) { return random.pick({1, 2, 3}); }
int64_t anyC0(Random &random) { return random.pick({8, 16}); }

TEST_P(OwnProduct, ConvolutionsMatchANaiveLoop) {
  Random random(71);
  for (int trial = 0; trial < 80 && !HasFailure(); ++trial) {
    Convolution conv = Convolution::any(random);
    int64_t c0 = anyC0(random);
    conv.check(c0, anyThreads(random));
  }
}

TEST_P(OwnProduct, LongRowsAndDeepSumsAreCutIntoBlocks) {
  Random random(72);
  for (auto [image, filter] :
       {std::pair<Ints, Ints>{{1, 8, 2, 1100}, {9, 8, 1, 3}},
        {{1, 9, 3, 1100}, {9, 1, 3, 3}},
        {{1, 600, 2, 3}, {20, 600, 1, 1}},
        {{1, 8, 40, 30}, {70, 8, 1, 1}}}) {
    Convolution conv = Convolution::of(image, filter, random);
    conv.pads = {0, filter[2] - 1, filter[3] / 2, 0};
    conv.check(anyC0(random), 1);
  }
}

TEST_P(OwnProduct, WinogradMatchesANaiveLoop) {
  Random random(73);
  for (auto [image, outs] : {std::pair<Ints, int64_t>{{2, 32, 9, 10}, 37},
                             {{1, 35, 12, 7}, 80},
                             {{1, 260, 7, 7}, 32},
                             {{1, 32, 2, 531}, 33}}) {
    Convolution conv = Convolution::of(image, {outs, image[1], 3, 3}, random);
    conv.pads = {1, 1, random.between(0, 2), 1};
    int64_t c0 = anyC0(random);
    conv.check(c0, anyThreads(random));
  }
}

TEST_P(OwnProduct, AnInfinityStaysOneAndLeavesTheLanesZero) {
  Random random(74);
  for (const Ints &filter :
       {Ints{33, 34, 3, 3}, {33, 34, 1, 1}, {34, 1, 3, 3}}) {
    Convolution conv = Convolution::of({1, 34, 12, 12}, filter, random);
    conv.x.set(conv.x.size() - 40, std::bit_cast<uint32_t>(INFINITY));
    conv.check(anyC0(random), 2);
  }
}

HostTensor inStrips(const HostTensor &matrix, int64_t c0) {
  return block(matrix, {Format::ND, Format::K1MK0, c0});
}

TEST_P(OwnProduct, MatricesMatchANaiveLoop) {
  Random random(75);
  for (int trial = 0; trial < 40 && !HasFailure(); ++trial) {
    bool isPacked = random.oneIn(2);
    int64_t rows = isPacked ? random.between(1, 14) : random.pick({8, 13, 101});
    int64_t columns = rows > 14 ? 27 : random.pick({8, 33, 64, 90, 401});
    int64_t depth = columns > 64 ? 9 : random.pick({1, 6, 17, 259});
    bool flipsLeft = random.oneIn(3);
    bool flipsRight = !isPacked && random.oneIn(2);
    int64_t rights = random.between(1, 2);
    std::vector inputs{
        smallNumbers(F32,
                     flipsLeft ? Ints{2, depth, rows} : Ints{2, rows, depth},
                     random),
        smallNumbers(F32,
                     flipsRight ? Ints{rights, columns, depth}
                                : Ints{rights, depth, columns},
                     random),
        smallNumbers(F32, {columns}, random)};
    std::vector<double> left = inputs[0].values();
    std::vector<double> right = inputs[1].values();
    std::vector<double> bias = inputs[2].values();
    std::vector<double> y;
    forEachElement({2, rows, columns}, [&](int64_t, const Ints &at) {
      double &sum = y.emplace_back(bias[at[2]]);
      for (int64_t k = 0; k < depth; ++k)
        sum += left[at[0] * rows * depth +
                    (flipsLeft ? k * rows + at[1] : at[1] * depth + k)] *
               right[at[0] % rights * depth * columns +
                     (flipsRight ? at[2] * depth + k : k * columns + at[2])];
    });
    if (isPacked)
      inputs[1] = inStrips(inputs[1], anyC0(random));
    EXPECT_EQ(runOwn("BatchMatMul", inputs,
                     {{"adj_x1", flipsLeft}, {"adj_x2", flipsRight}},
                     anyThreads(random))
                  .values(),
              y)
        << toString(inputs[0].desc) << toString(inputs[1].desc);
  }
}

/// One that is applied in registers, or one that needs a program.
void addEpilogue(Recorder &chain, Random &random) {
  TensorDesc y = chain.last().desc;
  auto operandOf = [&](const Ints &sizes) {
    HostTensor plain = HostTensor::randomValues(F32, sizes, random);
    return y.blocking ? block(plain, y.blocking->layout) : plain;
  };
  bool adds = random.oneIn(2);
  if (adds)
    chain.add("Add", {operandOf(y.shape.toSizes()), kLast});
  switch (random.between(adds ? 0 : 1, 4)) {
  case 1:
    return chain.add("Relu", {kLast});
  case 2:
    return chain.add("ClipByValue", {kLast, HostTensor::of(F32, {}, {-2}),
                                     HostTensor::of(F32, {}, {6})});
  case 3:
    return chain.add("HardSwish", {kLast});
  case 4:
    return chain.add(
        "Mul", {kLast, operandOf(y.blocking ? Ints{1, y.shape[1].value(), 1, 1}
                                            : Ints{y.shape[1].value()})});
  default:
    return;
  }
}

TEST_P(OwnProduct, AnEpilogueGivesWhatItsStepsGive) {
  Random random(76);
  for (int trial = 0; trial < 60 && !HasFailure(); ++trial) {
    Convolution conv = trial % 6 == 1 ? Convolution::of({2, 32, 11, 13},
                                                        {40, 32, 3, 3}, random)
                                      : Convolution::any(random);
    std::vector<HostTensor> inputs = conv.blocked(anyC0(random));
    bool isConv = trial % 3 != 0;
    Recorder chain(isConv ? inputs[0]
                          : HostTensor::randomValues(F32, {53, 300}, random));
    if (isConv)
      chain.add("Conv2D", {kLast, inputs[1], inputs[2]}, conv.attributes());
    else
      chain.add("MatMul",
                {kLast, HostTensor::randomValues(
                            F32, {300, random.pick({9, 64, 403})}, random)});
    addEpilogue(chain, random);
    int threads = anyThreads(random);
    EXPECT_EQ(chain.expectFusesAlike(hostWith(threads), threads), "epilogue");
  }
}

TEST_P(OwnProduct, AttentionGivesWhatItsStepsGive) {
  Random random(77);
  for (auto [queries, keys] :
       {std::pair<int64_t, int64_t>{8, 8}, {70, 19}, {50, 400}, {3, 9}}) {
    Recorder chain(HostTensor::randomValues(F32, {2, 3, queries, 12}, random));
    chain.add("BatchMatMul",
              {kLast, HostTensor::randomValues(F32, {2, 3, keys, 12}, random)},
              {{"adj_x2", true}});
    if (keys != 8) {
      chain.add("Mul", {kLast, HostTensor::of(F32, {}, {1e-3})});
      chain.add("Add", {kLast, HostTensor::randomValues(
                                   F32, {2, 1, queries, keys}, random)});
    }
    chain.add("SoftmaxV2", {kLast});
    chain.add("BatchMatMul",
              {kLast, HostTensor::randomValues(F32, {2, 3, keys, 20}, random)});
    // Packing the keys would not pay for a few queries.
    EXPECT_EQ(chain.expectFusesAlike(hostWith(2), 2),
              queries < 8 ? "sequence" : "attention");
  }
}

} // namespace
} // namespace opforge::test
