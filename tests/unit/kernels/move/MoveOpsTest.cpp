// The data-movement operators against their definitions, one element at a time.

#include "kernels/Harness.h"

namespace opforge::test {
namespace {

int64_t flatten(const Ints &position, const Ints &sizes) {
  int64_t index = 0;
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    index = index * sizes[axis] + position[axis];
  return index;
}

uint64_t elementAt(const HostTensor &x, const Ints &position) {
  return x.get(flatten(position, x.desc.shape.toSizes()));
}

HostTensor asPairs(const Ints &values) {
  HostTensor pairs = HostTensor::indices(values);
  pairs.desc.shape = {std::ssize(values) / 2, 2};
  return pairs;
}

class MoveOps : public testing::Test {
protected:
  void repeat(const std::function<void()> &test) {
    for (int round = 0; round < 60 && !HasFailure(); ++round) {
      dtype = random.pick({UI4, I8, F16, F32, I64});
      sizes = random.shape(random.between(1, 4), 2000);
      rank = std::ssize(sizes);
      x = bits(sizes);
      test();
    }
  }

  HostTensor bits(const Ints &shape) {
    return HostTensor::randomBits(dtype, shape, random);
  }

  HostTensor generate(const Ints &shape,
                      const std::function<uint64_t(Ints)> &element) const {
    HostTensor result = HostTensor::zeros(dtype, shape);
    forEachElement(shape, [&](int64_t index, const Ints &at) {
      result.set(index, element(at));
    });
    return result;
  }

  void expect(const char *name, const std::vector<HostTensor> &inputs,
              const Attributes &attributes,
              const std::vector<HostTensor> &expected) {
    std::vector<TensorDesc> descs;
    std::vector<const std::byte *> from(inputs.size());
    for (const HostTensor &input : inputs) {
      from[descs.size()] = input.bytes.data();
      readValues(descs.emplace_back(input.desc), input.bytes.data());
    }
    OpContext use(*builtins().find(name), descs, attributes);
    SCOPED_TRACE(toString(use));
    Result<PreparedOp> op = PreparedOp::prepare(use, random.target());
    ASSERT_TRUE(op.ok()) << errorOf(op);
    ASSERT_EQ(op->getOutputs().size(), expected.size());
    std::vector<HostTensor> results(expected.size());
    std::vector<std::byte *> to(expected.size());
    for (size_t index = 0; index < results.size(); ++index) {
      results[index] = bits(op->getOutputs()[index].shape.toSizes());
      to[index] = results[index].bytes.data();
    }
    ASSERT_EQ(errorOf(op->run({from, to, nullptr, 2})), "no error");
    for (size_t index = 0; index < results.size(); ++index)
      EXPECT_TRUE(sameBits(results[index], expected[index]));
  }

  Random random{11};
  DType dtype = F32;
  Ints sizes;
  int64_t rank = 0;
  HostTensor x;
};

TEST_F(MoveOps, Repeat) {
  repeat([&] {
    HostTensor value = bits({});
    expect("Fill", {HostTensor::indices(sizes), value}, {},
           {generate(sizes, [&](const Ints &) { return value.get(0); })});
    Ints multiples(rank);
    Ints tiled = sizes;
    Ints stretched = sizes;
    for (int64_t axis = 0; axis < rank; ++axis) {
      tiled[axis] *= multiples[axis] = random.between(1, 3);
      stretched[axis] = sizes[axis] == 1 ? random.between(0, 5) : sizes[axis];
    }
    auto wrapped = [&](Ints at) {
      std::ranges::transform(at, sizes, at.begin(), std::modulus());
      return elementAt(x, at);
    };
    expect("Tile", {x, HostTensor::indices(multiples)}, {},
           {generate(tiled, wrapped)});
    expect("BroadcastTo", {x, HostTensor::indices(stretched)}, {},
           {generate(stretched, wrapped)});
  });
}

TEST_F(MoveOps, Reorder) {
  repeat([&] {
    Ints perm(rank);
    Ints shifts(rank);
    std::iota(perm.begin(), perm.end(), 0);
    Ints dims = perm;
    Ints permuted = sizes;
    for (int64_t axis = 0; axis < rank; ++axis) {
      std::swap(perm[axis], perm[random.between(axis, rank - 1)]);
      permuted[axis] = sizes[perm[axis]];
      shifts[axis] = random.between(-40, 40);
    }
    expect("Transpose", {x, HostTensor::indices(perm)}, {},
           {generate(permuted, [&](const Ints &at) {
             Ints source(rank);
             for (int64_t axis = 0; axis < rank; ++axis)
               source[perm[axis]] = at[axis];
             return elementAt(x, source);
           })});
    expect("Roll", {x}, {{"shifts", shifts}, {"dims", dims}},
           {generate(sizes, [&](Ints at) {
             for (int64_t axis = 0; axis < rank; ++axis)
               at[axis] =
                   (at[axis] - shifts[axis] + 40 * sizes[axis]) % sizes[axis];
             return elementAt(x, at);
           })});
  });
}

/// Python's `range(size)[begin:end:step]`.
Ints pythonRange(int64_t size, int64_t begin, int64_t end, int64_t step) {
  auto clamped = [&](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + size : index,
                               step < 0 ? -1 : 0, step < 0 ? size - 1 : size);
  };
  Ints positions;
  for (int64_t at = clamped(begin);
       step < 0 ? at > clamped(end) : at < clamped(end); at += step)
    positions.push_back(at);
  return positions;
}

TEST_F(MoveOps, Slice) {
  repeat([&] {
    Ints begin(rank);
    Ints end(rank);
    Ints step(rank);
    Ints box(rank);
    std::vector<Ints> taken(rank);
    for (int64_t axis = 0; axis < rank; ++axis) {
      int64_t far = sizes[axis] + 2;
      step[axis] = random.pick({1, 1, 2, 3, -1, -2});
      int64_t edge = step[axis] > 0 ? far : -far;
      begin[axis] = random.pick({-edge, random.between(-far, far)});
      end[axis] = random.pick({edge, edge, random.between(-far, far)});
      taken[axis] =
          pythonRange(sizes[axis], begin[axis], end[axis], step[axis]);
      box[axis] = std::ssize(taken[axis]);
    }
    auto element = [&](Ints at) {
      for (int64_t axis = 0; axis < rank; ++axis)
        at[axis] = taken[axis][at[axis]];
      return elementAt(x, at);
    };
    expect("StridedSlice",
           {x, HostTensor::indices(begin), HostTensor::indices(end),
            HostTensor::indices(step)},
           {}, {generate(box, element)});
    for (int64_t axis = 0; axis < rank; ++axis) {
      begin[axis] = random.between(0, sizes[axis] - box[axis]);
      taken[axis] = pythonRange(sizes[axis], begin[axis], sizes[axis], 1);
    }
    expect("Slice", {x, HostTensor::indices(begin), HostTensor::indices(box)},
           {}, {generate(box, element)});
  });
}

TEST_F(MoveOps, JoinAndCut) {
  repeat([&] {
    int64_t axis = random.between(0, rank - 1);
    HostTensor axisOperand = HostTensor::indices({axis - rank});
    auto cut = [&](const Ints &lengths) {
      std::vector<HostTensor> parts;
      int64_t offset = 0;
      for (int64_t length : lengths) {
        Ints shape = sizes;
        shape[axis] = length;
        parts.push_back(generate(shape, [&](Ints at) {
          at[axis] += offset;
          return elementAt(x, at);
        }));
        offset += length;
      }
      return parts;
    };
    int64_t size = sizes[axis];
    int64_t first = random.between(0, size);
    int64_t last = random.between(0, size - first);
    std::vector<HostTensor> parts = cut({first, size - first - last, last});
    expect("Concat", parts, {{"axis", number(axis)}}, {x});
    expect("SplitV", {x, HostTensor::indices({first, -1, last}), axisOperand},
           {{"num_split", number(int64_t{3})}}, parts);
    if (size == 0 || size > 300)
      return;
    parts = cut(Ints(size, 1));
    expect("Split", {axisOperand, x}, {{"num_split", number(size)}}, parts);
    Ints layer = sizes;
    layer.erase(layer.begin() + axis);
    for (HostTensor &part : parts)
      part.desc = tensor(dtype, layer);
    expect("Unpack", {x}, {{"num", number(size)}, {"axis", number(axis)}},
           parts);
    expect("Pack", parts, {{"N", number(size)}, {"axis", number(axis)}}, {x});
  });
}

TEST_F(MoveOps, DepthAndSpace) {
  repeat([&] {
    int64_t block = random.between(2, 4);
    bool isLast = random.oneIn(2);
    bool isBlockFirst = random.oneIn(2);
    auto inFormat = [&](const Ints &nhwc) {
      return isLast ? nhwc : Ints{nhwc[0], nhwc[3], nhwc[1], nhwc[2]};
    };
    Ints small = random.shape(4, 300);
    HostTensor deep = bits(
        inFormat({small[0], small[1], small[2], small[3] * block * block}));
    HostTensor wide = generate(
        inFormat({small[0], small[1] * block, small[2] * block, small[3]}),
        [&](Ints at) {
          if (!isLast)
            at = {at[0], at[2], at[3], at[1]};
          int64_t within = at[1] % block * block + at[2] % block;
          int64_t channel = isBlockFirst ? within * small[3] + at[3]
                                         : at[3] * block * block + within;
          return elementAt(
              deep, inFormat({at[0], at[1] / block, at[2] / block, channel}));
        });
    Attributes attributes{
        {"block_size", number(block)},
        {"data_format", std::string(isLast ? "NHWC" : "NCHW")}};
    if (isBlockFirst)
      expect("SpaceToDepth", {wide}, attributes, {deep});
    attributes.set("mode", std::string(isBlockFirst ? "DCR" : "CRD"));
    expect("DepthToSpace", {deep}, attributes, {wide});
  });
}

TEST_F(MoveOps, BatchAndSpace) {
  repeat([&] {
    if (rank < 2)
      return;
    Ints blocks(random.between(1, rank - 1));
    Ints sides;
    Ints batched = sizes;
    for (size_t axis = 1; axis <= blocks.size(); ++axis) {
      int64_t block = blocks[axis - 1] = random.between(1, 4);
      int64_t low = random.between(0, 5);
      batched[axis] =
          divideCeil(low + sizes[axis], block) + random.between(0, 1);
      batched[0] *= block;
      sides.insert(sides.end(),
                   {low, batched[axis] * block - low - sizes[axis]});
    }
    HostTensor y = generate(batched, [&](Ints at) -> uint64_t {
      int64_t within = at[0] / sizes[0];
      at[0] %= sizes[0];
      for (size_t axis = blocks.size(); axis > 0; within /= blocks[--axis]) {
        at[axis] = at[axis] * blocks[axis - 1] + within % blocks[axis - 1] -
                   sides[2 * axis - 2];
        if (at[axis] < 0 || at[axis] >= sizes[axis])
          return 0;
      }
      return elementAt(x, at);
    });
    expect("SpaceToBatchND", {x, HostTensor::indices(blocks), asPairs(sides)},
           {}, {y});
    expect("BatchToSpaceND", {y, HostTensor::indices(blocks), asPairs(sides)},
           {}, {x});
  });
}

TEST_F(MoveOps, TakeTheHighestRank) {
  Ints shape(kMaxRank, 1);
  shape.back() = 3;
  x = bits(shape);
  Ints multiples(kMaxRank, 1);
  shape.front() = multiples.front() = 2;
  expect("Tile", {x, HostTensor::indices(multiples)}, {},
         {generate(shape, [&](const Ints &at) { return x.get(at.back()); })});
}

TEST(MovePlans, AreViewsWhereNothingMoves) {
  TensorDesc x = tensor(F32, {4, 1, 3});
  auto engine = [](const char *op, const std::vector<TensorDesc> &inputs,
                   const Attributes &attributes = {}) {
    return plan(op, inputs, attributes, Target::host())->engine();
  };
  EXPECT_EQ(engine("Transpose", {x, constant({1, 0, 2})}), "view");
  EXPECT_EQ(engine("Transpose", {x, constant({2, 1, 0})}), "move");
  EXPECT_EQ(engine("Slice", {x, constant({0, 0, 0}), constant({-1, 1, 3})}),
            "view");
  EXPECT_EQ(engine("Slice", {x, constant({0, 0, 0}), constant({3, 1, 3})}),
            "move");
  EXPECT_EQ(engine("Concat", {tensor(F32, {0, 1, 3}), x},
                   {{"axis", number(int64_t{0})}}),
            "view");
  EXPECT_EQ(engine("Roll", {x}, {{"shifts", Ints{-24}}}), "view");
}

TEST(MovePlans, DoNotGrowWithBlocks) {
  auto toBatch = [](const Ints &shape, int64_t block, int64_t low,
                    int64_t high) {
    Ints sides;
    for (size_t axis = 1; axis < shape.size(); ++axis)
      sides.insert(sides.end(), {low, high});
    TensorDesc paddings = constant(sides);
    paddings.shape = {std::ssize(shape) - 1, 2};
    return plan(
        "SpaceToBatchND",
        {tensor(F32, shape), constant(Ints(shape.size() - 1, block)), paddings},
        {}, Target::host());
  };
  EXPECT_EQ(toBatch({1, 2990, 2990}, 1000, 3, 7)->grids.size(), 9);
  EXPECT_THAT(errorOf(toBatch(Ints(10, 1), 3, 1, 1)),
              HasSubstr("expected at most 6561"));
}

} // namespace
} // namespace opforge::test
