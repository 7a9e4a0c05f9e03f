#include "opforge/infershape/ops/move/TransData.h"

#include "kernels/Harness.h"

#include <numeric>

namespace opforge::test {
namespace {

OPFORGE_FOR_EACH_SIMD_TARGET(TransDataKernel);

/// A tensor by its named sizes, to be laid out by the definition of each format
/// and by nothing that the product derives from its table.
struct Origin {
  std::string axes;
  Ints sizes;

  int64_t size(char axis) const { return valueOf(sizes, axis, 1); }
  int64_t valueOf(const Ints &values, char axis, int64_t missing) const {
    return axes.find(axis) == std::string::npos ? missing
                                                : values[axes.find(axis)];
  }
};

struct Place {
  Ints sizes;
  Ints position;
};

Place placeInFractalZ(const Origin &origin, const Ints &at,
                      const Layout &layout) {
  auto [n, c, d, h, w] =
      std::array{origin.valueOf(at, 'N', 0), origin.valueOf(at, 'C', 0),
                 origin.valueOf(at, 'D', 0), origin.valueOf(at, 'H', 0),
                 origin.valueOf(at, 'W', 0)};
  int64_t c0 = layout.c0;
  int64_t perGroup = origin.size('N') / layout.groups;
  int64_t enlarge =
      std::min(layout.groups, std::lcm(c0 / std::gcd(origin.size('C'), c0),
                                       16 / std::gcd<int64_t>(perGroup, 16)));
  int64_t group = n / perGroup;
  int64_t row = group % enlarge * perGroup + n % perGroup;
  int64_t column = group % enlarge * origin.size('C') + c;
  return {
      {divideCeil(layout.groups, enlarge), origin.size('D'),
       divideCeil(enlarge * origin.size('C'), c0), origin.size('H'),
       origin.size('W'), divideCeil(enlarge * perGroup, 16), 16, c0},
      {group / enlarge, d, column / c0, h, w, row / 16, row % 16, column % c0}};
}

Place naivePlace(const Origin &origin, const Ints &at, const Layout &layout) {
  int64_t c0 = layout.c0;
  if (layout.storage == Format::ND || layout.storage == layout.origin)
    return {origin.sizes, at};
  if (layout.storage == Format::FRACTAL_Z ||
      layout.storage == Format::FRACTAL_Z_3D)
    return placeInFractalZ(origin, at, layout);
  if (layout.storage == Format::FRACTAL_NZ || layout.storage == Format::K1MK0) {
    int64_t m0 = layout.storage == Format::FRACTAL_NZ ? 16 : 1;
    Place all{origin.sizes, at};
    all.sizes.insert(all.sizes.begin(), 2, 1);
    all.position.insert(all.position.begin(), 2, 0);
    auto [m, k, rows, columns] =
        std::array{all.position.end()[-2], all.position.back(),
                   all.sizes.end()[-2], all.sizes.back()};
    all.sizes.resize(all.sizes.size() - 2);
    all.position.resize(all.sizes.size());
    all.sizes.insert(all.sizes.end(),
                     {divideCeil(columns, c0), divideCeil(rows, m0), m0, c0});
    all.position.insert(all.position.end(), {k / c0, m / m0, m % m0, k % c0});
    return all;
  }
  // '1' and '0' are C's block and lane, and 'b' and 'l' are N's.
  const std::map<Format, std::string> blocked{{Format::NC1HWC0, "N1HW0"},
                                              {Format::NDC1HWC0, "ND1HW0"},
                                              {Format::C1HWNCoC0, "1HWN00"},
                                              {Format::N1C1HWC0N0, "b1HW0l"},
                                              {Format::N1HWCN0, "bHWCl"}};
  Place place;
  for (char axis : isBlocked(layout.storage)
                       ? blocked.at(layout.storage)
                       : std::string(toString(layout.storage))) {
    place.sizes.push_back(origin.size(axis));
    place.position.push_back(origin.valueOf(at, axis, 0));
    if (!std::isupper(axis)) {
      char whole = std::isdigit(axis) ? 'C' : 'N';
      bool isBlock = axis == '1' || axis == 'b';
      int64_t index = origin.valueOf(at, whole, 0);
      place.sizes.back() = isBlock ? divideCeil(origin.size(whole), c0) : c0;
      place.position.back() = isBlock ? index / c0 : index % c0;
    }
  }
  return place;
}

/// `x` in `layout`, with `padding` in every other place.
HostTensor layOut(const Origin &origin, const HostTensor &x,
                  const Layout &layout, uint64_t padding) {
  TensorDesc desc = *TensorDesc::inLayout(x.desc.dtype, x.desc.shape, layout);
  HostTensor stored{desc, std::vector<std::byte>(desc.numBytes())};
  for (int64_t index = 0, count = desc.numStored(); index < count; ++index)
    stored.set(index, padding);
  Placement placement = *place(x.desc.shape, layout);
  forEachElement(origin.sizes, [&](int64_t index, const Ints &at) {
    Place place = naivePlace(origin, at, layout);
    Ints strides = denseStrides(place.sizes);
    int64_t offset = std::inner_product(strides.begin(), strides.end(),
                                        place.position.begin(), int64_t{0});
    ASSERT_EQ(product(place.sizes), desc.numStored());
    ASSERT_EQ(storageIndex(placement, x.desc.shape, at), offset);
    stored.set(offset, x.get(index));
  });
  return stored;
}

struct ConversionCase {
  Origin origin;
  std::array<Layout, 2> layouts;

  static ConversionCase random(Random &random, Format first, Format second) {
    std::vector<Format> plain = allFormats();
    std::erase_if(plain, [](Format format) {
      return isBlocked(format) || format == Format::ND;
    });
    bool isNamed = !isBlocked(first) && first != Format::ND;
    Format origin = isNamed ? first : random.pick(plain);
    size_t rank = factorsOf(origin).size();
    ConversionCase test{{*axisNames(
        origin, random.oneIn(4) ? random.between(0, static_cast<int64_t>(rank))
                                : rank)}};
    int64_t groups =
        test.origin.axes.find('N') == std::string::npos || random.oneIn(2)
            ? 1
            : random.pick({2, 3, 6, 20, 36});
    auto keepsDepth = [&](Format format) {
      return isPositional(format) || hasAxis(format, "D");
    };
    for (char axis : test.origin.axes) {
      int64_t size = axis == 'N' || axis == 'C'
                         ? random.pick({1, 2, 3, 8, 16, 17, 40, 70})
                         : random.pick({1, 1, 2, 3, 7, 19});
      if (product(test.origin.sizes) * size * groups > 3000 ||
          (axis == 'D' && !(keepsDepth(first) && keepsDepth(second))))
        size = 1;
      test.origin.sizes.push_back(size);
    }
    if (groups > 1)
      test.origin.sizes[test.origin.axes.find('N')] *= groups;
    for (auto [side, format] : {std::pair{0, first}, std::pair{1, second}})
      test.layouts[side] = {
          origin, format,
          isBlocked(format) ? random.pick({16, 16, 16, 32, 8, 2, 1, 24}) : 0,
          takesGroups(format)
              ? random.pick<int64_t>({groups, groups, std::gcd(groups, 2)})
              : 1};
    return test;
  }

  static Attributes attributes(const Layout &from, const Layout &to) {
    Format source = from.storage == Format::ND ? from.origin : from.storage;
    Attributes attributes{{"src_format", std::string(toString(source))},
                          {"dst_format", std::string(toString(to.storage))}};
    if (isBlocked(to.storage))
      attributes.set("c0", number(to.c0));
    if (takesGroups(to.storage))
      attributes.set("groups", number(to.groups));
    return attributes;
  }
};

TEST_P(TransDataKernel, EveryPairOfFormatsEqualsTheDefinitionAndRoundTrips) {
  Random random(GetParam());
  for (Format first : allFormats()) {
    for (Format second : allFormats()) {
      for (int trial = 0; trial < (isBlocked(second) ? 5 : 2); ++trial) {
        ConversionCase test = ConversionCase::random(random, first, second);
        auto [from, to] = test.layouts;
        HostTensor x =
            HostTensor::randomBits(random.pick({UI4, I8, F16, F16, F32, I64}),
                                   test.origin.sizes, random);
        SCOPED_TRACE(fmt::format("{} from {} to {}", x.desc, from, to));
        // The source's padding is dirty, and must not reach the result.
        HostTensor y =
            run("TransData", {layOut(test.origin, x, from, 0xD)},
                ConversionCase::attributes(from, to), random.target());
        ASSERT_TRUE(sameBits(y, layOut(test.origin, x, to, 0)));

        Attributes back = ConversionCase::attributes(to, from);
        bool isReordered = !isBlocked(to.storage) && !to.isIdentity();
        if (isReordered &&
            (isPositional(from.storage) || isBlocked(from.storage)))
          back.set("origin_format", std::string(toString(from.origin)));
        // A plain format has expanded a short rank, which moves the axes that
        // a format of matrices blocks.
        if (!isReordered || !isBlocked(from.storage) ||
            !isPositional(from.storage) ||
            test.origin.axes == toString(from.origin))
          ASSERT_EQ(run("TransData", {y}, back).bytes,
                    layOut(test.origin, x, from, 0).bytes);
      }
    }
  }
}

/// For `x` in NCHW, and `y` with its channels in blocks of `lanes`.
int64_t countMisplaced(const HostTensor &x, const HostTensor &y,
                       int64_t channels, int64_t lanes, int64_t plane) {
  int64_t blocks = divideCeil(channels, lanes);
  int64_t wrong = 0;
  for (int64_t index = 0, count = y.size(); index < count; ++index) {
    int64_t block = index / lanes / plane;
    int64_t c = block % blocks * lanes + index % lanes;
    wrong += y.get(index) !=
             (c < channels ? x.get((block / blocks * channels + c) * plane +
                                   index / lanes % plane)
                           : 0);
  }
  return wrong;
}

TEST_P(TransDataKernel, StreamsAnOutputTooLargeForTheCache) {
  Random random(11);
  constexpr int64_t kPlane = int64_t{199} * 181;
  HostTensor x = HostTensor::randomBits(F32, {6, 35, 199, 181}, random);
  for (const char *format : {"NC1HWC0", "NHWC"}) {
    HostTensor y =
        run("TransData", {x}, {{"src_format", "NCHW"}, {"dst_format", format}},
            Target::host(), 2);
    int64_t lanes = y.desc.blocking ? 16 : 35;
    EXPECT_EQ(countMisplaced(x, y, 35, lanes, kPlane), 0) << format;
    EXPECT_TRUE(sameBits(run("TransData", {y},
                             {{"src_format", format}, {"dst_format", "NCHW"}},
                             Target::host(), 2),
                         x))
        << format;
  }
}

TEST_P(TransDataKernel, StreamsRowsThatAreWholeLines) {
  Random random(13);
  constexpr int64_t kPlane = int64_t{48} * 50;
  // Blocks of lanes, many channels, and so many that a staged piece must grow.
  for (auto [format, channels] :
       {std::pair{"NC1HWC0", 40}, {"NHWC", 100}, {"NHWC", 200}}) {
    int64_t batch = divideCeil(13 << 20, channels * kPlane * 4);
    HostTensor x =
        HostTensor::randomBits(F32, {batch, channels, 48, 50}, random);
    HostTensor y =
        run("TransData", {x}, {{"src_format", "NCHW"}, {"dst_format", format}},
            Target::host(), 2, Start::OnALine);
    int64_t lanes = y.desc.blocking ? 16 : channels;
    EXPECT_EQ(countMisplaced(x, y, channels, lanes, kPlane), 0) << format;
    EXPECT_TRUE(sameBits(run("TransData", {y},
                             {{"src_format", format}, {"dst_format", "NCHW"}},
                             Target::host(), 2, Start::OnALine),
                         x))
        << format;
  }
}

TEST(TransData, TilesFitTheBufferAndCoverTheOutputOnce) {
  Random random(12);
  for (int trial = 0; trial < 500 && !HasFailure(); ++trial) {
    ConversionCase test = ConversionCase::random(
        random, random.pick(allFormats()), random.pick(allFormats()));
    auto [from, to] = test.layouts;
    Shape origin = Shape::fromSizes(test.origin.sizes);
    Target target = random.target();
    SCOPED_TRACE(fmt::format("{} from {} to {}", origin, from, to));
    expectValidPlan(plan("TransData",
                         {*TensorDesc::inLayout(F16, origin, from)},
                         ConversionCase::attributes(from, to), target),
                    TensorDesc::inLayout(F16, origin, to)->numStored(), target);
  }
}

TEST(TransData, MergingTwoConversionsChangesNoBit) {
  Random random(13);
  const OpDef &def = *builtins().find("TransData");
  int merges = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    ConversionCase test = ConversionCase::random(
        random, random.pick(allFormats()), random.pick(allFormats()));
    auto [from, middle] = test.layouts;
    if (product(test.origin.sizes) > 600)
      continue;
    HostTensor x = layOut(
        test.origin, HostTensor::randomBits(I16, test.origin.sizes, random),
        from, 0xD);
    Attributes first = ConversionCase::attributes(from, middle);
    if (x.desc.blocking && random.oneIn(2)) {
      // As a raw dump, which only the attributes describe.
      x.desc = tensor(I16, x.desc.storageShape().toSizes());
      first.set("origin_shape", test.origin.sizes);
      first.set("origin_format", std::string(toString(from.origin)));
      if (from.groups > 1)
        first.set("groups", number(from.groups));
    }
    // The second may read a plain tensor as another format than it is, and may
    // be invalid.
    Format readAs = !isBlocked(middle.storage) && random.oneIn(3)
                        ? random.pick({Format::ND, Format::NCHW, Format::NHWC})
                        : middle.storage;
    Attributes second{
        {"src_format", std::string(toString(readAs))},
        {"dst_format", std::string(toString(random.pick(allFormats())))}};
    Result<PreparedOp> inner =
        PreparedOp::prepare({def, {&x.desc, 1}, first}, Target::host());
    if (!inner.ok())
      continue;
    HostTensor between = run(*inner, {x});
    Result<PreparedOp> outer =
        PreparedOp::prepare({def, {&between.desc, 1}, second}, Target::host());
    std::optional<Attributes> merged = mergeConversions(
        {def, {&x.desc, 1}, first}, {def, {&between.desc, 1}, second});
    if (!outer.ok() || !merged)
      continue;
    ++merges;
    ASSERT_TRUE(
        sameBits(run("TransData", {x}, *merged), run(*outer, {between})))
        << fmt::format("{}: {} then {} as {}", x.desc, toString(first),
                       toString(second), toString(*merged));
  }
  EXPECT_GT(merges, 1000);
}

} // namespace
} // namespace opforge::test
