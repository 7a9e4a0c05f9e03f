// The gathers by element and by slice, the scatters, NonZero and Resize.

#include "kernels/Numbers.h"

#include <cmath>

namespace opforge::test {
namespace {

DType anyWholeBytes(Random &random) {
  return random.pick((DTypeSet::all() - DTypeSet::fourBit()).members());
}

int64_t offsetOf(const Ints &position, const Ints &sizes) {
  int64_t offset = 0;
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    offset =
        offset * sizes[axis] + (position[axis] + sizes[axis]) % sizes[axis];
  return offset;
}

/// Indices into a tensor, and the element that each picked one is.
struct PickCase {
  Ints sizes;
  /// The axis, or the number of batch axes.
  int64_t axis = 0;
  HostTensor indices;
  Ints pickedSizes;
  Ints sources;

  PickCase(Random &random, bool picksSlices, bool hasBatches)
      : sizes(random.shape(random.between(1, 4), 3000)) {
    std::ranges::replace(sizes, 0, 1);
    if (!picksSlices || hasBatches)
      axis = random.between(0, std::ssize(sizes) - 1);
    if (picksSlices)
      pickSlices(random);
    else
      pickElements(random);
  }

  int64_t setIndex(Random &random, int64_t at, int64_t size) {
    int64_t index = random.between(-size, size - 1);
    indices.set(at, index);
    return index;
  }

  void pickElements(Random &random) {
    for (int64_t size : sizes)
      pickedSizes.push_back(random.oneIn(2) ? size : random.between(1, size));
    pickedSizes[axis] = random.between(0, 9);
    indices = HostTensor::zeros(random.pick({I32, I64}), pickedSizes);
    forEachElement(pickedSizes, [&](int64_t at, Ints position) {
      position[axis] = setIndex(random, at, sizes[axis]);
      sources.push_back(offsetOf(position, sizes));
    });
  }

  void pickSlices(Random &random) {
    int64_t depth = random.between(0, std::ssize(sizes) - axis);
    Ints picks(sizes.begin(), sizes.begin() + axis);
    picks.push_back(product(sizes) < 9 ? 1500 : random.between(0, 5));
    Ints slice(sizes.begin() + axis + depth, sizes.end());
    pickedSizes = picks;
    pickedSizes.insert(pickedSizes.end(), slice.begin(), slice.end());
    Ints indexSizes = picks;
    indexSizes.push_back(depth);
    indices = HostTensor::zeros(random.pick({I32, I64}), indexSizes);
    forEachElement(picks, [&](int64_t pick, Ints position) {
      position.pop_back();
      for (int64_t at = 0; at < depth; ++at)
        position.push_back(
            setIndex(random, pick * depth + at, sizes[axis + at]));
      position.resize(sizes.size());
      for (int64_t at = 0, first = offsetOf(position, sizes);
           at < product(slice); ++at)
        sources.push_back(first + at);
    });
  }
};

TEST(PickKernel, EqualsANaiveLoop) {
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    bool picksSlices = random.oneIn(2);
    PickCase picks(random, picksSlices, true);
    HostTensor x =
        HostTensor::randomBits(anyWholeBytes(random), picks.sizes, random);
    HostTensor expected = HostTensor::zeros(x.desc.dtype, picks.pickedSizes);
    for (int64_t at = 0; int64_t source : picks.sources)
      expected.set(at++, x.get(source));
    ASSERT_TRUE(sameBits(
        run(picksSlices ? "GatherNd" : "GatherElements", {x, picks.indices},
            {{picksSlices ? "batch_dims" : "dim", number(picks.axis)}},
            random.target(), 2),
        expected))
        << "trial " << trial;
  }
}

template <typename T>
T combine(std::string_view reduction, T old, T update) {
  if (reduction == "add" || reduction == "mul")
    return reduction == "add" ? old + update : old * update;
  return reduction == "max" ? std::max(old, update) : std::min(old, update);
}

Scalar combineAs(DType dtype, std::string_view reduction, Scalar old,
                 Scalar update) {
  if (dtype == F64)
    return combine(reduction, toDouble(old), toDouble(update));
  if (kindOf(dtype) == DTypeKind::Float)
    return double{combine(reduction, static_cast<float>(toDouble(old)),
                          static_cast<float>(toDouble(update)))};
  auto bits = [](Scalar value) {
    return std::visit([](auto number) { return static_cast<uint64_t>(number); },
                      value);
  };
  if (reduction == "max" || reduction == "min")
    return combine(reduction, toDouble(old), toDouble(update)) == toDouble(old)
               ? old
               : update;
  uint64_t result = combine(reduction, bits(old), bits(update));
  return dtype == I1 ? uint64_t{result != 0} : result;
}

HostTensor scatterNaively(HostTensor x, const HostTensor &updates,
                          const Ints &places, std::string_view reduction) {
  DType dtype = x.desc.dtype;
  std::map<int64_t, Scalar> reduced;
  for (int64_t at = 0; int64_t place : places) {
    uint64_t update = updates.get(at++);
    if (reduction == "none") {
      x.set(place, update);
      continue;
    }
    Scalar &value =
        reduced.try_emplace(place, decodeScalar(x.get(place), dtype))
            .first->second;
    value = combineAs(dtype, reduction, value, decodeScalar(update, dtype));
  }
  for (const auto &[place, value] : reduced)
    x.set(place,
          kindOf(dtype) == DTypeKind::Float
              ? roundedBits(value, dtype)
              : std::visit(
                    [](auto number) { return static_cast<uint64_t>(number); },
                    value));
  return x;
}

TEST(ScatterKernel, EqualsANaiveLoop) {
  Random random(2);
  for (int trial = 0; trial < 400; ++trial) {
    bool picksSlices = random.oneIn(2);
    PickCase picks(random, picksSlices, false);
    std::string reduction = random.pick({"none", "add", "mul", "max", "min"});
    DType dtype =
        reduction == "none"
            ? anyWholeBytes(random)
            : random.pick(
                  (DTypeSet::arithmetic() - DTypeSet{ComplexF32}).members());
    HostTensor x = HostTensor::randomValues(dtype, picks.sizes, random);
    HostTensor updates =
        HostTensor::randomValues(dtype, picks.pickedSizes, random);
    Attributes attributes{{"reduction", reduction}};
    if (!picksSlices)
      attributes.set("axis", number(picks.axis));
    ASSERT_TRUE(sameNumbers(
        run(picksSlices ? "TensorScatterUpdate" : "ScatterElements",
            {x, picks.indices, updates}, attributes, random.target(), 2),
        scatterNaively(x, updates, picks.sources, reduction)))
        << "trial " << trial;
  }
}

TEST(ScatterKernel, NaNWinsFromEitherSide) {
  for (const char *reduction : {"max", "min"})
    EXPECT_TRUE(sameNumbers(
        run("ScatterElements",
            {HostTensor::of(F32, {2}, {NAN, 1}), HostTensor::indices({0, 1}),
             HostTensor::of(F32, {2}, {1, NAN})},
            {{"reduction", reduction}}),
        HostTensor::of(F32, {2}, {NAN, NAN})));
}

/// The output, cut to its data-dependent size.
Result<HostTensor> tryRun(const char *name,
                          const std::vector<HostTensor> &inputs,
                          const Attributes &attributes = {},
                          const Target &target = Target::host()) {
  std::vector<TensorDesc> descs;
  std::vector<const std::byte *> data;
  for (const HostTensor &input : inputs) {
    descs.push_back(input.desc);
    data.push_back(input.bytes.data());
  }
  OPFORGE_ASSIGN(
      PreparedOp op,
      PreparedOp::prepare({*builtins().find(name), descs, attributes}, target));
  const TensorDesc &desc = op.getOutputs().front();
  HostTensor y = HostTensor::zeros(desc.dtype, desc.shape.toSizes());
  std::vector<std::byte> workspace(op.getPlan().workspaceBytes);
  Ints sizes(1);
  OPFORGE_TRY(
      op.run({data, std::array{y.bytes.data()}, workspace.data(), 2, sizes}));
  if (desc.dataDependent)
    y.desc.shape[desc.dataDependent->axis] = sizes[0];
  y.bytes.resize(y.desc.numBytes());
  return y;
}

TEST(PickKernel, ReportsTheFirstIndexOutOfRange) {
  HostTensor x = HostTensor::zeros(F32, {3, 4});
  HostTensor indices = HostTensor::of(I64, {3, 2}, {-3, 3, 2, -5, 9, 0});
  const char *message =
      "'indices' is -5 at [1, 1], expected -4 to 3 (axis 1 of 'x' has size 4)";
  EXPECT_EQ(errorOf(tryRun("GatherNd", {x, indices})), message);
  EXPECT_EQ(errorOf(tryRun("TensorScatterUpdate",
                           {x, indices, HostTensor::zeros(F32, {3})})),
            message);
  indices.set(0, uint64_t{1} << 63);
  EXPECT_THAT(errorOf(tryRun("GatherElements", {x, indices})),
              HasSubstr("'index' is -9223372036854775808 at [0, 0]"));
  EXPECT_THAT(errorOf(tryRun("GatherElements", {HostTensor::zeros(F32, {0}),
                                                HostTensor::indices({0})})),
              HasSubstr("has size 0"));
}

TEST(NonZeroKernel, EqualsANaiveLoop) {
  Random random(3);
  for (int trial = 0; trial < 150; ++trial) {
    Ints sizes = random.shape(random.between(0, 4), 5000);
    DType dtype = random.pick(
        (DTypeSet::all() - DTypeSet::fourBit() - DTypeSet{ComplexF32})
            .members());
    HostTensor x = HostTensor::randomBits(dtype, sizes, random);
    uint64_t zero = *encodeScalar(-0.0, dtype);
    int64_t odds = random.pick({1, 2, 50});
    std::vector<Ints> found;
    forEachElement(sizes, [&](int64_t at, const Ints &position) {
      if (!random.oneIn(odds))
        x.set(at, zero);
      if (toDouble(decodeScalar(x.get(at), dtype)) != 0)
        found.push_back(position);
    });
    bool transposes = random.oneIn(2);
    Ints shape{std::ssize(found), std::ssize(sizes)};
    if (transposes)
      std::swap(shape[0], shape[1]);
    HostTensor expected = HostTensor::zeros(random.pick({I32, I64}), shape);
    forEachElement(shape, [&](int64_t at, const Ints &place) {
      expected.set(at, transposes ? found[place[1]][place[0]]
                                  : found[place[0]][place[1]]);
    });
    ASSERT_TRUE(sameBits(
        *tryRun("NonZero", {x},
                {{"transpose", transposes}, {"dtype", expected.desc.dtype}},
                random.target()),
        expected))
        << "trial " << trial;
  }
  HostTensor complex = HostTensor::zeros(ComplexF32, {2});
  complex.set(0, 0x8000000080000000);
  complex.set(1, uint64_t{1} << 32);
  EXPECT_EQ(tryRun("NonZero", {complex})->values(), std::vector{1.0});
}

/// Resize in f64, with each output a sum over whole axes of the input.
struct NaiveResize {
  std::string mode;
  std::string transformation;
  bool antialiases;
  bool excludesOutside;

  static constexpr double kStart = -0.125;
  static constexpr double kEnd = 0.875;
  static constexpr double kFill = 3;

  double locate(double at, double from, double to) const {
    if (transformation == "asymmetric")
      return at * from / to;
    if (transformation == "half_pixel")
      return (at + 0.5) * from / to - 0.5;
    if (transformation == "align_corners")
      return to == 1 ? 0 : at * (from - 1) / (to - 1);
    return (kStart + (kEnd - kStart) * (to == 1 ? 0.5 : at / (to - 1))) *
           (from - 1);
  }

  double filter(double offset) const {
    double x = std::abs(offset);
    if (mode == "nearest")
      return offset > -0.5001 && offset < 0.4999 ? 1 : 0;
    if (mode == "linear")
      return std::max(0.0, 1 - x);
    if (x < 1)
      return 1.25 * x * x * x - 2.25 * x * x + 1;
    return x < 2 ? -0.75 * x * x * x + 3.75 * x * x - 6 * x + 3 : 0;
  }

  /// NaN where it extrapolates.
  double sample(const double *line, int64_t stride, int64_t from, int64_t to,
                int64_t at) const {
    auto size = static_cast<double>(from);
    double place =
        locate(static_cast<double>(at), size, static_cast<double>(to));
    if (transformation == "tf_crop_and_resize" && place < 0)
      return NAN;
    double shrink =
        antialiases ? std::min(1.0, static_cast<double>(to) / size) : 1;
    double sum = 0;
    double total = 0;
    auto reach = static_cast<int64_t>(3 / shrink) + 1;
    for (int64_t source = std::llround(place) - reach;
         source <= std::llround(place) + reach; ++source) {
      int64_t inside = std::clamp<int64_t>(source, 0, from - 1);
      if (excludesOutside && inside != source)
        continue;
      double weight = filter((static_cast<double>(source) - place) * shrink);
      sum += weight == 0 ? 0 : weight * line[inside * stride];
      total += weight;
    }
    return sum / total;
  }

  std::vector<double> along(const std::vector<double> &x, Ints &sizes,
                            size_t axis, int64_t to) const {
    int64_t from = std::exchange(sizes[axis], to);
    int64_t inner = product(std::span(sizes).subspan(axis + 1));
    std::vector<double> y(product(sizes));
    for (int64_t at = 0; at < std::ssize(y); ++at)
      y[at] = sample(&x[at / inner / to * from * inner + at % inner], inner,
                     from, to, at / inner % to);
    return y;
  }
};

void checkRandomResize(Random &random) {
  NaiveResize naive{random.pick({"nearest", "linear", "cubic"}),
                    random.pick({"half_pixel", "asymmetric", "align_corners",
                                 "tf_crop_and_resize"})};
  naive.antialiases = naive.mode != "nearest" && random.oneIn(2);
  naive.excludesOutside = naive.mode != "nearest" && random.oneIn(2);
  Ints sizes = random.shape(random.between(1, 4), 800);
  std::ranges::replace(sizes, 0, 1);
  DType dtype = naive.mode == "nearest" ? random.pick({I8, F16, I32, F64})
                                        : random.pick({F16, BF16, F32, F64});
  std::vector<double> values(product(sizes));
  std::ranges::generate(values, [&] { return random.between(-8, 8); });
  HostTensor x = HostTensor::of(dtype, sizes, values);

  Ints axes;
  Ints targets;
  for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
    if (sizes[axis] > 40 || random.oneIn(3))
      continue;
    // Sizes of 2^k + 1 make the crop's coordinates exact.
    int64_t to = naive.transformation == "tf_crop_and_resize"
                     ? random.pick({1, 3, 9, 17})
                     : random.between(1, 2 * sizes[axis] + 1);
    axes.push_back(axis);
    targets.push_back(to);
    values = naive.along(values, sizes, axis, to);
  }
  if (axes.empty())
    return;
  std::vector<double> roi(axes.size(), NaiveResize::kStart);
  roi.resize(2 * axes.size(), NaiveResize::kEnd);
  Attributes attributes{
      {"mode", naive.mode},
      {"coordinate_transformation_mode", naive.transformation},
      {"antialias", number(int64_t{naive.antialiases})},
      {"exclude_outside", number(int64_t{naive.excludesOutside})},
      {"extrapolation_value", number(NaiveResize::kFill)},
      {"axes", axes}};
  std::vector inputs{x, HostTensor::of(F32, {std::ssize(roi)}, roi),
                     HostTensor::zeros(F32, {0}), HostTensor::indices(targets)};
  SCOPED_TRACE(fmt::format("{} to {} {}", x.desc, sizes, toString(attributes)));
  HostTensor y = run("Resize", inputs, attributes, random.target(), 2);
  ASSERT_TRUE(sameBits(y, run("Resize", inputs, attributes)));
  ASSERT_EQ(y.desc.shape.toSizes(), sizes);
  std::map<DType, double> tolerances{
      {BF16, 0.07}, {F16, 0.01}, {F32, 2e-4}, {F64, 1e-11}};
  for (size_t at = 0; double value : y.values()) {
    double expected = values[at++];
    ASSERT_NEAR(value, std::isnan(expected) ? NaiveResize::kFill : expected,
                tolerances[dtype])
        << "element " << at - 1;
  }
}

TEST(ResizeKernel, EqualsANaiveLoop) {
  Random random(4);
  for (int trial = 0; trial < 400 && !HasFailure(); ++trial)
    checkRandomResize(random);
}

TEST(ResizeKernel, ALongAxisNeedsNoTableOfItsLength) {
  Attributes linear{{"mode", "linear"},
                    {"coordinate_transformation_mode", "align_corners"}};
  constexpr int64_t kLength = (1 << 19) + 1;
  for (const Ints &sizes : {Ints{kLength, 1}, Ints{kLength, 2}}) {
    std::vector<double> y =
        run("Resize",
            {HostTensor::of(F32, {2, 1}, {0, kLength - 1}),
             HostTensor::zeros(F32, {0}), HostTensor::zeros(F32, {0}),
             HostTensor::indices(sizes)},
            linear, Target::host(), 2)
            .values();
    for (int64_t at = 0; at < std::ssize(y); ++at)
      ASSERT_EQ(y[at], at / sizes[1]) << at;
  }
}

TEST(ResizeKernel, RoundsAndPlacesAsItsModesSay) {
  auto resize = [](const char *transformation, const char *rounding,
                   double scale, const char *mode = "nearest") {
    return run("Resize",
               {HostTensor::of(F32, {4}, {0, 1, 2, 3}),
                HostTensor::zeros(F32, {0}), HostTensor::of(F32, {1}, {scale}),
                HostTensor::indices({})},
               {{"coordinate_transformation_mode", transformation},
                {"nearest_mode", rounding},
                {"mode", mode}})
        .values();
  };
  std::vector<std::vector<double>> found{
      resize("asymmetric", "round_prefer_floor", 2),
      resize("asymmetric", "round_prefer_ceil", 2),
      resize("asymmetric", "floor", 0.6),
      resize("asymmetric", "ceil", 1.25),
      resize("asymmetric", "simple", 0.6),
      resize("asymmetric", "simple", 1.25),
      resize("tf_half_pixel_for_nn", "floor", 0.5),
      resize("pytorch_half_pixel", "ceil", 0.25),
      resize("half_pixel_symmetric", "floor", 0.375, "linear"),
      resize("half_pixel", "floor", 0.125)};
  std::vector<std::vector<double>> expected{{0, 0, 1, 1, 2, 2, 3, 3},
                                            {0, 1, 1, 2, 2, 3, 3, 3},
                                            {0, 1},
                                            {0, 1, 2, 3, 3},
                                            {0, 2},
                                            {0, 0, 1, 2, 3},
                                            {1, 3},
                                            {0},
                                            {1.5},
                                            {}};
  EXPECT_EQ(found, expected);
}

} // namespace
} // namespace opforge::test
