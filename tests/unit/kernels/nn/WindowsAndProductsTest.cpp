// Convolutions, pools and matrix products against naive loops. The elements are
// small integers, so that sums in f32 are exact in any order.

#include "opforge/registry/Log.h"

#include "kernels/Numbers.h"

#include <cmath>

namespace opforge::test {
namespace {

using testing::Not;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int kTrials = 300;

HostTensor smallIntegers(DType dtype, const Ints &sizes, Random &random) {
  std::vector<double> values(product(sizes));
  for (double &value : values)
    value = static_cast<double>(random.between(dtype == UI8 ? 0 : -40, 40));
  return HostTensor::of(dtype, sizes, values);
}

Ints joined(Ints front, const Ints &back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

/// Plans for a random target, and runs on buffers that may be misaligned.
std::vector<HostTensor> runAnyhow(const std::string &name,
                                  const std::vector<HostTensor> &inputs,
                                  const Attributes &attributes,
                                  Random &random) {
  std::vector<TensorDesc> descs;
  std::vector<std::vector<std::byte>> copies;
  std::vector<const std::byte *> from;
  for (const HostTensor &input : inputs) {
    descs.push_back(input.desc);
    int64_t shift = random.pick({0, 0, 1, 4});
    std::byte *copy =
        copies.emplace_back(input.bytes.size() + shift).data() + shift;
    std::ranges::copy(input.bytes, copy);
    from.push_back(copy);
  }
  Target target = random.target();
  Result<PreparedOp> op =
      PreparedOp::prepare({*builtins().find(name), descs, attributes}, target);
  if (!op.ok())
    throw std::runtime_error(op.error().message);
  if (int64_t count = op->getOutputs()[0].numStored(); count > 0)
    expectValidPlan(op->getPlan(), count, target);
  auto threads = static_cast<int>(random.between(1, 3));
  if (op->getOutputs().size() == 1 && random.oneIn(3))
    return {run(*op, inputs, threads)};

  constexpr std::byte kJunk{0xFF};
  std::vector<HostTensor> outputs;
  std::vector<std::byte *> to;
  for (const TensorDesc &desc : op->getOutputs()) {
    outputs.push_back({desc, std::vector(desc.numBytes(), kJunk)});
    to.push_back(outputs.back().bytes.data());
  }
  std::vector workspace(op->getPlan().workspaceBytes, kJunk);
  EXPECT_EQ(errorOf(op->run({from, to, workspace.data(), threads})),
            "no error");
  return outputs;
}

void expectRounded(const HostTensor &actual, const Ints &sizes,
                   const std::vector<double> &exact) {
  ASSERT_EQ(actual.desc.shape.toSizes(), sizes);
  DType dtype = actual.desc.dtype;
  std::vector<double> found = actual.values();
  for (size_t index = 0; index < exact.size(); ++index) {
    double expected =
        kindOf(dtype) == DTypeKind::Float
            ? toDouble(decodeScalar(
                  roundedBits(static_cast<float>(exact[index]), dtype), dtype))
            : exact[index];
    if (found[index] != expected &&
        !(std::isnan(found[index]) && std::isnan(expected)))
      FAIL() << "element " << index << " is " << found[index] << ", expected "
             << expected;
  }
}

/// Fails the test if oneDNN falls back to its naive loops meanwhile.
class NoReferenceLoops {
public:
  NoReferenceLoops() {
    testing::internal::CaptureStderr();
    EXPECT_TRUE(setLogLevel("debug").ok());
  }
  ~NoReferenceLoops() {
    EXPECT_TRUE(setLogLevel("off").ok());
    std::string log = testing::internal::GetCapturedStderr();
    EXPECT_NE(log.find("oneDNN runs "), std::string::npos);
    EXPECT_THAT(log.substr(std::min(log.find("ref:"), log.size()), 20),
                Not(HasSubstr("ref:")));
  }
};

/// Random windows, laid out straight from ONNX's definitions.
struct Windows {
  enum Use : uint8_t { Conv, Transposed, Pool };

  Ints positions, windows, taps, strides, dilations, low, high;
  Attributes attributes;

  /// Rounding up, the last window may hang over, but not start past the input.
  static int64_t countWindows(int64_t end, int64_t after, int64_t span,
                              int64_t stride, bool roundsUp) {
    int64_t count = 0;
    while (roundsUp ? (count - 1) * stride + span < end + after &&
                          count * stride < end
                    : count * stride + span <= end + after)
      ++count;
    return count;
  }

  static int64_t pickIf(bool isFree, Random &random,
                        std::initializer_list<int64_t> choices) {
    return isFree ? random.pick(choices) : 0;
  }

  Windows(Random &random, size_t axes, Use use, int64_t mostColumns = 13) {
    auto mode = random.pick<std::string>(
        {"NOTSET", "NOTSET", "NOTSET", "SAME_UPPER", "SAME_LOWER"});
    bool roundsUp = use == Pool && random.oneIn(2);
    bool hasShape = use == Transposed && random.oneIn(4);
    bool isExplicit = mode == "NOTSET" && !hasShape;
    Ints pads;
    Ints extras;
    while (taps.size() < axes) {
      int64_t size = random.between(random.oneIn(20) ? 0 : 1,
                                    taps.size() + 1 == axes ? mostColumns : 4);
      int64_t tap = random.between(1, 3);
      int64_t stride = random.pick({1, 1, 2, 3});
      int64_t dilation = random.pick({1, 1, 1, 2});
      int64_t before = pickIf(isExplicit, random, {0, 0, 1, 4});
      int64_t after = pickIf(isExplicit, random, {0, 0, 1, 4});
      int64_t extra = pickIf(use == Transposed, random, {0, 0, 1, 3});
      int64_t span = (tap - 1) * dilation + 1;
      int64_t count = 0;
      if (use == Transposed) {
        count = size;
        size = isExplicit ? (count - 1) * stride + span + extra - before - after
                          : count * stride;
        size += pickIf(hasShape, random, {-2, -1, 0, 1, 2, 3});
      } else if (!isExplicit) {
        count = divideCeil(size, stride);
      } else {
        count = countWindows(before + size, after, span, stride, roundsUp);
      }
      if (count < 1 || size < (use == Transposed ? 1 : 0))
        continue;
      pads.insert(pads.end(), {before, after});
      if (!isExplicit) {
        int64_t total =
            std::max<int64_t>((count - 1) * stride + span + extra - size, 0);
        before = (total + (mode == "SAME_UPPER" ? 0 : 1)) / 2;
        after = total - before;
      }
      for (auto [list, value] : {std::pair{&positions, size},
                                 {&windows, count},
                                 {&taps, tap},
                                 {&strides, stride},
                                 {&dilations, dilation},
                                 {&low, before},
                                 {&high, after},
                                 {&extras, extra}})
        list->push_back(value);
    }
    attributes = {{"strides", strides},
                  {"dilations", dilations},
                  {"pads", pads},
                  {"auto_pad", mode}};
    if (use == Transposed)
      attributes.set("output_padding", extras);
    if (hasShape)
      attributes.set("output_shape", positions);
    if (use == Pool) {
      attributes.set("ksize", taps);
      attributes.set("ceil_mode", roundsUp);
    }
  }

  static constexpr int64_t kPadding = -1;
  static constexpr int64_t kPastPadding = -2;

  /// Calls `visit(window, tap, position)`, all flat.
  void forEachTap(
      const std::function<void(int64_t, int64_t, int64_t)> &visit) const {
    forEachElement(windows, [&](int64_t window, const Ints &windowAt) {
      forEachElement(taps, [&](int64_t tap, const Ints &tapAt) {
        int64_t flat = 0;
        int64_t outside = 0;
        for (size_t axis = 0; axis < taps.size(); ++axis) {
          int64_t at = windowAt[axis] * strides[axis] +
                       tapAt[axis] * dilations[axis] - low[axis];
          flat = flat * positions[axis] + at;
          if (at < 0 || at >= positions[axis])
            outside = std::min(outside, at < positions[axis] + high[axis]
                                            ? kPadding
                                            : kPastPadding);
        }
        visit(window, tap, outside < 0 ? outside : flat);
      });
    });
  }
};

void checkConv(Random &random, Windows::Use use) {
  bool isTransposed = use == Windows::Transposed;
  size_t axes = random.pick({2, 2, 3});
  Windows at(random, axes, use);
  int64_t images = random.oneIn(20) ? 0 : random.between(1, 2);
  int64_t groups = random.pick({1, 1, 1, 2, 9});
  int64_t ins = groups == 9 ? 1 : random.pick({0, 1, 3, 3, 8, 8, 11});
  int64_t outs =
      groups == 9 ? random.pick({1, 1, 2}) : random.pick({1, 3, 8, 9, 33});
  at.attributes.set("groups", groups);
  const Ints &from = isTransposed ? at.windows : at.positions;
  const Ints &to = isTransposed ? at.positions : at.windows;
  DType dtype = random.pick({F32, F32, F16, BF16});
  std::vector inputs{
      smallIntegers(dtype, joined({images, groups * ins}, from), random),
      smallIntegers(dtype,
                    joined(isTransposed ? Ints{groups * ins, outs}
                                        : Ints{groups * outs, ins},
                           at.taps),
                    random)};
  std::vector<double> bias(groups * outs);
  if (random.oneIn(2))
    bias = inputs.emplace_back(smallIntegers(dtype, {groups * outs}, random))
               .values();
  SCOPED_TRACE(fmt::format("{} {} {}", inputs[0].desc, inputs[1].desc,
                           toString(at.attributes)));

  std::vector<double> x = inputs[0].values();
  std::vector<double> filter = inputs[1].values();
  int64_t fromSize = product(from);
  int64_t toSize = product(to);
  int64_t taps = product(at.taps);
  std::vector<double> y(images * groups * outs * toSize);
  for (size_t index = 0; index < y.size(); ++index)
    y[index] = bias[index / toSize % bias.size()];
  at.forEachTap([&](int64_t window, int64_t tap, int64_t position) {
    auto [source, result] = isTransposed ? std::pair(window, position)
                                         : std::pair(position, window);
    for (int64_t plane = 0; position >= 0 && plane < images * groups * outs;
         ++plane)
      for (int64_t in = 0; in < ins; ++in) {
        int64_t group = plane / outs % groups;
        int64_t out = plane % outs;
        int64_t pair = isTransposed ? (group * ins + in) * outs + out
                                    : (group * outs + out) * ins + in;
        y[plane * toSize + result] +=
            x[(plane / outs * ins + in) * fromSize + source] *
            filter[pair * taps + tap];
      }
  });
  std::string name =
      fmt::format("Conv{}D{}", axes, isTransposed ? "Transpose" : "");
  expectRounded(runAnyhow(name, inputs, at.attributes, random)[0],
                joined({images, groups * outs}, to), y);
  expectRounded(runOnEveryThread(name.c_str(), inputs, at.attributes,
                                 random.pick({2, 3, 8})),
                joined({images, groups * outs}, to), y);
}

TEST(Conv, MatchesANaiveLoop) {
  NoReferenceLoops guard;
  Random random(61);
  for (int trial = 0; trial < kTrials && !HasFailure(); ++trial)
    checkConv(random, trial % 2 == 0 ? Windows::Conv : Windows::Transposed);
}

TEST(Conv, GivesTheSameOnAnyNumberOfThreads) {
  Random random(62);
  std::vector inputs{smallIntegers(F16, {2, 24, 40, 40}, random),
                     smallIntegers(F16, {32, 24, 3, 3}, random)};
  Target chip = *Target::load("ascend910b");
  HostTensor alone = run("Conv2D", inputs, {}, chip, 1);
  for (int threads : {2, 5})
    EXPECT_EQ(run("Conv2D", inputs, {}, chip, threads).values(),
              alone.values());
}

TEST(Conv, RefusesWhatOneDnnCannotAddress) {
  std::vector inputs{tensor(F32, {1, 1, 1 << 15, 1 << 15}),
                     tensor(F32, {1, 1, 1, 1})};
  Result<PreparedOp> op = PreparedOp::prepare(
      {*builtins().find("Conv2D"), inputs, {}}, Target::host());
  EXPECT_THAT(errorOf(op->run({})), HasSubstr("expected fewer than 2^29"));
}

Ints flippedIf(bool flips, int64_t rows, int64_t columns) {
  return flips ? Ints{columns, rows} : Ints{rows, columns};
}

int64_t offsetIn(bool flips, int64_t rows, int64_t columns, int64_t row,
                 int64_t column) {
  return flips ? column * rows + row : row * columns + column;
}

TEST(MatMul, MatchesANaiveLoop) {
  NoReferenceLoops guard;
  Random random(63);
  for (int trial = 0; trial < kTrials && !HasFailure(); ++trial) {
    auto size = [&] {
      return random.oneIn(25) ? 0 : random.pick({1, 1, 2, 5, 17, 35});
    };
    int64_t rows = size();
    int64_t columns = size();
    int64_t depth = size();
    Ints batch;
    Ints leftBatch;
    Ints rightBatch;
    for (int64_t axes = random.between(0, 3); axes > 0; --axes) {
      leftBatch.push_back(random.between(1, 3));
      rightBatch.push_back(leftBatch.back() == 1
                               ? random.between(1, 3)
                               : random.pick<int64_t>({1, leftBatch.back()}));
      batch.push_back(std::max(leftBatch.back(), rightBatch.back()));
    }
    if (!batch.empty() && rightBatch[0] == 1)
      rightBatch.erase(rightBatch.begin());
    bool flipsLeft = random.oneIn(3);
    bool flipsRight = random.oneIn(2);
    DType dtype = random.pick({F32, F32, F16, BF16});
    std::vector inputs{
        smallIntegers(dtype,
                      joined(leftBatch, flippedIf(flipsLeft, rows, depth)),
                      random),
        smallIntegers(dtype,
                      joined(rightBatch, flippedIf(flipsRight, depth, columns)),
                      random)};
    std::vector<double> bias(columns);
    if (random.oneIn(2))
      bias =
          inputs.emplace_back(smallIntegers(dtype, {columns}, random)).values();
    std::string prefix = batch.empty() ? "transpose" : "adj";
    Attributes attributes{{prefix + "_x1", flipsLeft},
                          {prefix + "_x2", flipsRight}};
    SCOPED_TRACE(fmt::format("{} {} {}", inputs[0].desc, inputs[1].desc,
                             toString(attributes)));

    std::vector<double> left = inputs[0].values();
    std::vector<double> right = inputs[1].values();
    std::vector<double> y;
    forEachElement(batch, [&](int64_t, const Ints &at) {
      const double *a =
          left.data() + broadcastOffset(at, leftBatch) * rows * depth;
      const double *b =
          right.data() + broadcastOffset(at, rightBatch) * depth * columns;
      forEachElement({rows, columns, 1}, [&](int64_t, const Ints &cell) {
        double &sum = y.emplace_back(bias[cell[1]]);
        for (int64_t k = 0; k < depth; ++k)
          sum += a[offsetIn(flipsLeft, rows, depth, cell[0], k)] *
                 b[offsetIn(flipsRight, depth, columns, k, cell[1])];
      });
    });
    const char *name = batch.empty() ? "MatMul" : "BatchMatMul";
    for (const HostTensor &found :
         {runAnyhow(name, inputs, attributes, random)[0],
          runOnEveryThread(name, inputs, attributes, random.pick({2, 3, 8}))})
      expectRounded(found, joined(batch, {rows, columns}), y);
  }
}

TEST(MatMul, CarriesInfinityAndNaN) {
  HostTensor y = run("BatchMatMul",
                     {HostTensor::of(F32, {2, 2}, {kInfinity, 1, 1, kInfinity}),
                      HostTensor::of(F32, {2}, {2, 0})});
  expectRounded(y, {2}, {kInfinity, NAN});
}

OPFORGE_FOR_EACH_SIMD_TARGET(PoolKernel);

TEST_P(PoolKernel, MeansMatchANaiveLoop) {
  Random random(64);
  for (int trial = 0; trial < kTrials && !HasFailure(); ++trial) {
    size_t axes = random.pick({2, 2, 3});
    Windows at(random, axes, Windows::Pool, /*mostColumns=*/40);
    bool countsPadding = random.oneIn(2);
    at.attributes.set("count_include_pad", countsPadding);
    Ints planes{random.between(0, 2), 2};
    HostTensor input = smallIntegers(random.pick({F32, F16, BF16}),
                                     joined(planes, at.positions), random);
    SCOPED_TRACE(fmt::format("{} {}", input.desc, toString(at.attributes)));

    std::vector<double> x = input.values();
    std::vector<double> y(product(planes) * product(at.windows));
    std::vector<double> counts = y;
    at.forEachTap([&](int64_t window, int64_t, int64_t position) {
      for (int64_t plane = 0; plane < product(planes); ++plane) {
        int64_t index = plane * product(at.windows) + window;
        y[index] +=
            position < 0 ? 0 : x[plane * product(at.positions) + position];
        counts[index] += position >= (countsPadding ? Windows::kPadding : 0);
      }
    });
    std::ranges::transform(y, counts, y.begin(), std::divides());
    expectRounded(runAnyhow(axes == 2 ? "AvgPool" : "AvgPool3D", {input},
                            at.attributes, random)[0],
                  joined(planes, at.windows), y);
  }
}

TEST_P(PoolKernel, MaximaMatchANaiveLoop) {
  Random random(65);
  for (int trial = 0; trial < kTrials && !HasFailure(); ++trial) {
    size_t axes = random.pick({2, 2, 3});
    Windows at(random, axes, Windows::Pool, /*mostColumns=*/40);
    DType dtype = random.pick({F32, F32, F16, BF16, I8, UI8});
    HostTensor input =
        smallIntegers(dtype, joined({2, 1}, at.positions), random);
    for (int64_t index = 0;
         kindOf(dtype) == DTypeKind::Float && index < input.size(); ++index)
      if (random.oneIn(15))
        input.set(index,
                  roundedBits(random.pick<double>({NAN, kInfinity, -kInfinity}),
                              dtype));
    SCOPED_TRACE(fmt::format("{} {}", input.desc, toString(at.attributes)));

    int64_t order = random.between(0, 1);
    Ints numbering;
    forEachElement(at.positions, [&](int64_t index, const Ints &position) {
      Ints reversed(position.rbegin(), position.rend());
      numbering.push_back(
          order == 0 ? index
                     : broadcastOffset(reversed, {at.positions.rbegin(),
                                                  at.positions.rend()}));
    });
    std::vector<double> x = input.values();
    double least = dtype == UI8 ? 0 : -kInfinity;
    std::vector<double> y(2 * product(at.windows), dtype == I8 ? -128 : least);
    std::vector<double> indices(y.size(), -1);
    at.forEachTap([&](int64_t window, int64_t, int64_t position) {
      for (int64_t plane = 0; position >= 0 && plane < 2; ++plane) {
        int64_t index = plane * product(at.windows) + window;
        double term = x[plane * product(at.positions) + position];
        if (indices[index] < 0 || term > y[index] ||
            (std::isnan(term) && !std::isnan(y[index]))) {
          y[index] = term;
          indices[index] = static_cast<double>(plane * product(at.positions) +
                                               numbering[position]);
        }
      }
    });
    std::string name = axes == 2 ? "MaxPool" : "MaxPool3D";
    Ints sizes = joined({2, 1}, at.windows);
    expectRounded(runAnyhow(name, {input}, at.attributes, random)[0], sizes, y);
    at.attributes.set("storage_order", order);
    std::vector<HostTensor> both =
        runAnyhow(name + "WithArgmax", {input}, at.attributes, random);
    expectRounded(both[0], sizes, y);
    expectRounded(both[1], sizes, indices);
  }
}

TEST(MaxPool, StartsNoWindowPastTheInput) {
  HostTensor y = run(
      "MaxPool", {HostTensor::of(F32, {1, 1, 1, 4}, {1, 2, 3, 4})},
      {{"ksize", Ints{1, 1}}, {"strides", Ints{1, 2}}, {"ceil_mode", true}});
  expectRounded(y, {1, 1, 1, 2}, {1, 3});
}

TEST(MaxPool, TakesLongRowsAndHugeWindows) {
  std::vector<double> rising(1500);
  std::iota(rising.begin(), rising.end(), 0);
  HostTensor x = HostTensor::of(F32, {1, 1, 1, 1500}, rising);
  expectRounded(run("MaxPool", {x}, {{"ksize", Ints{1, 2}}}), {1, 1, 1, 1499},
                {rising.begin() + 1, rising.end()});
  expectRounded(run("MaxPool", {x},
                    {{"ksize", Ints{1 << 30, 1 << 30}},
                     {"auto_pad", std::string("SAME_LOWER")}}),
                {1, 1, 1, 1500}, std::vector<double>(1500, 1499));
}

} // namespace
} // namespace opforge::test
