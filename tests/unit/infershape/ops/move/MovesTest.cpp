// The shape rules of the data-movement operators.

#include "opforge/infershape/Infer.h"
#include "opforge/registry/symbolic/Symbols.h"

#include "Support.h"

namespace opforge::test {
namespace {

constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
constexpr int64_t kMin = std::numeric_limits<int64_t>::min();

TensorDesc data(const Shape &shape) { return {F32, shape}; }
TensorDesc pairs(const std::vector<Dim> &values) {
  return {I64, {std::ssize(values) / 2, 2}, values};
}

void expectRefusal(const char *op, const std::vector<TensorDesc> &inputs,
                   const Attributes &attributes, const char *message) {
  EXPECT_THAT(infer(op, inputs, attributes), HasSubstr(message)) << op;
}

Attributes with(const char *name, int64_t value) {
  return {{name, number(value)}};
}

TEST(MoveRules, ExpandBroadcastsBothWays) {
  EXPECT_EQ(infer("Expand", {data({3, 1}), list({2, 1, 4})}), "f32[2, 3, 4]");
  EXPECT_EQ(infer("Expand", {data({2, 3, 1}), list({4})}), "f32[2, 3, 4]");
  expectRefusal("Expand", {data({3}), list({2})}, {}, "expected");
}

TEST(MoveRules, SqueezeAndUnsqueezeTakeAxesAsAnInput) {
  EXPECT_EQ(infer("SqueezeV3", {data({1, 3, 1}), list({-1})}), "f32[1, 3]");
  EXPECT_EQ(infer("UnsqueezeV3", {data({3}), list({0, -1})}), "f32[1, 3, 1]");
  // Axes that only a run reveals still decide the rank.
  EXPECT_EQ(infer("SqueezeV3", {data({1, 3, 1}), tensor(I64, {2})}), "f32[?]");
  EXPECT_EQ(infer("UnsqueezeV3", {data({3}), tensor(I64, {1})}), "f32[?, ?]");
  expectRefusal("SqueezeV3", {data({1, 3}), list({1})}, {},
                "axis 1 has size 3, expected 1");
  expectRefusal("SqueezeV3", {data({1, 3}), list({0, -2})}, {},
                "axis 0 is repeated");
  expectRefusal("SqueezeV3", {data({1}), tensor(I64, {2})}, {},
                "'axes' has 2 entries, expected at most 1");
}

TEST(MoveRules, StridedSliceV3CutsTheListedAxes) {
  auto slice = [](const Ints &begin, const Ints &end, const Ints &axes,
                  const Ints &steps) {
    return infer("StridedSliceV3",
                 {data({4, 10, 6}), constant(begin), constant(end),
                  constant(axes), constant(steps)});
  };
  EXPECT_EQ(slice({1, 2}, {kMax, 9}, {-1, 1}, {1, 3}), "f32[4, 3, 5]");
  // ONNX clamps a start before the axis onto it, even when going backwards.
  EXPECT_EQ(slice({-20}, {kMin}, {1}, {-1}), "f32[4, 1, 6]");
  EXPECT_THAT(slice({0, 0}, {1, 1}, {1, -2}, {1, 1}),
              HasSubstr("axis 1 is repeated"));
}

TEST(MoveRules, RefuseBadRepeats) {
  expectRefusal("Fill", {list({2, -1}), data({})}, {}, "dims[1] is -1");
  expectRefusal("Fill", {list({2}), data({2})}, {}, "expected a scalar");
  expectRefusal("Fill", {tensor(I64, {99}), data({})}, {},
                "99 entries, expected at most 32");
  expectRefusal("BroadcastTo", {data({1, 1}), list({1})}, {},
                "expected at least 2");
  expectRefusal("BroadcastTo", {data({3}), list({2, 4})}, {},
                "size 3, expected 1 or 4");
  expectRefusal("BroadcastTo", {data({1}), list({-2})}, {}, "shape[0] is -2");
  expectRefusal("Tile", {data({3}), list({-1})}, {}, "multiples[0] is -1");
  expectRefusal("Tile", {data({3}), list({kMax})}, {}, "an overflow");
}

TEST(MoveRules, RefuseBadReorders) {
  expectRefusal("Transpose", {data({2, 3}), list({0})}, {},
                "1 entries, expected 2");
  expectRefusal("Transpose", {data({2, 3}), list({0, 2})}, {},
                "axis 2 is out of range");
  expectRefusal("Transpose", {data({2, 3}), list({1, -1})}, {}, "axis 1 twice");
  expectRefusal("Roll", {data({2})}, {{"shifts", Ints{1, 2}}},
                "2 entries, expected 1");
  expectRefusal("Roll", {data({2})}, {{"shifts", Ints{1}}, {"dims", Ints{1}}},
                "out of range");
}

TEST(MoveRules, RefuseBadSlices) {
  expectRefusal("Slice", {data({4}), list({0}), list({1, 1})}, {},
                "'size' has 2 entries");
  expectRefusal("Slice", {data({4}), list({5}), list({0})}, {},
                "offsets[0] is 5");
  expectRefusal("Slice", {data({4}), list({-1}), list({0})}, {},
                "offsets[0] is -1");
  expectRefusal("Slice", {data({4}), list({1}), list({kMax})}, {},
                "expected -1 or 0 to 3");
  expectRefusal("Slice", {data({4}), list({1}), list({-2})}, {},
                "size[0] is -2");
  TensorDesc x = data({4});
  TensorDesc one = list({1});
  TensorDesc two = list({1, 1});
  TensorDesc many = tensor(I64, {65});
  expectRefusal("StridedSlice", {x, one, two, one}, {}, "'end' has 2 entries");
  expectRefusal("StridedSlice", {x, many, many, many}, {},
                "expected at most 64");
  expectRefusal("StridedSlice", {x, one, one, list({0})}, {},
                "strides[0] is 0");
  expectRefusal("StridedSlice", {x, two, two, two}, {}, "index 2 axes");
  expectRefusal("StridedSlice", {x, two, two, two}, with("ellipsis_mask", 3),
                "marks 2 entries");
  expectRefusal("StridedSlice", {x, list({4}), one, one},
                with("shrink_axis_mask", 1), "shrunk to index 4");
  expectRefusal("StridedSlice", {x, one, one, list({-1})},
                with("shrink_axis_mask", 1), "with stride -1");
}

TEST(MoveRules, RefuseBadJoinsAndCuts) {
  TensorDesc x = data({4, 3});
  TensorDesc first = list({0});
  expectRefusal("Concat", {x, tensor(F16, {4, 3})}, with("axis", 0),
                "'x[1]' has element type f16");
  expectRefusal("Concat", {x, data({4})}, with("axis", 0), "'x[1]' has rank 1");
  expectRefusal("Concat", {tensor(F32, {1, -1}), x, data({4, 2})},
                with("axis", 0), "size 2, expected 3 (that of 'x[1]')");
  expectRefusal("Concat", {x}, with("axis", 2), "out of range");
  expectRefusal("Pack", {x, x}, {}, "'N' is 1, expected 2");
  expectRefusal("Pack", {x, data({5, 3})}, with("N", 2), "size 5, expected 4");
  expectRefusal("Split", {first, x}, with("num_split", 3), "a multiple of 3");
  expectRefusal("Split", {first, data({0})}, with("num_split", kMax),
                "expected 1 to 65536");
  expectRefusal("Split", {list({0, 1}), x}, with("num_split", 1),
                "expected a scalar");
  expectRefusal("Split", {list({2}), x}, with("num_split", 1),
                "'split_dim': axis 2");
  expectRefusal("SplitV", {x, list({4}), first}, with("num_split", 65),
                "expected 1 to 64");
  expectRefusal("SplitV", {x, list({4}), first}, with("num_split", 2),
                "1 entries, expected 2");
  expectRefusal("SplitV", {x, list({1, 2}), first}, with("num_split", 2),
                "sums to 3, expected 4");
  expectRefusal("SplitV", {x, list({5, -1}), first}, with("num_split", 2),
                "expected at most 4");
  expectRefusal("SplitV", {x, list({-1, -1}), first}, with("num_split", 2),
                "at most once");
  expectRefusal("SplitV", {x, list({6, -2}), first}, with("num_split", 2),
                "size_splits[1] is -2");
  expectRefusal("Unpack", {x}, with("num", 3), "size 4, expected 3");
  expectRefusal("Unpack", {data({0})}, with("num", 0), "'num' is 0");
}

TEST(MoveRules, RefuseBadBlocks) {
  TensorDesc x = data({2, 4, 3, 6});
  expectRefusal("DepthToSpace", {x}, with("block_size", 1),
                "expected at least 2");
  expectRefusal("DepthToSpace", {x}, with("block_size", 2),
                "size 6, expected a multiple of 4");
  expectRefusal("SpaceToDepth", {x}, with("block_size", kMax),
                "a square below 2^63");
  expectRefusal("SpaceToDepth", {x}, with("block_size", 2),
                "size 3, expected a multiple of 2");
  expectRefusal("SpaceToDepth", {data({2})}, with("block_size", 2),
                "rank 1, expected 4");
  expectRefusal("SpaceToBatchND", {x, pairs({1, 1}), pairs({0, 0})}, {},
                "expected rank 1");
  expectRefusal("SpaceToBatchND", {x, list({2}), list({0, 0})}, {},
                "expected [1, 2]");
  expectRefusal("SpaceToBatchND", {data({2}), list({2}), pairs({0, 0})}, {},
                "rank 1, expected at least 2");
  expectRefusal("SpaceToBatchND", {x, list({}), pairs({})}, {},
                "0 entries, expected 1 to 3");
  expectRefusal("SpaceToBatchND", {x, list({0}), pairs({0, 0})}, {},
                "block_shape[0] is 0");
  expectRefusal("SpaceToBatchND", {x, list({2}), pairs({-2, 0})}, {},
                "paddings[0] is (-2, 0)");
  expectRefusal("SpaceToBatchND", {x, list({2}), pairs({1, 0})}, {},
                "gives 5, expected a multiple");
  expectRefusal("BatchToSpaceND", {x, list({3}), pairs({0, 0})}, {},
                "size 2, expected a multiple of 3");
  expectRefusal("BatchToSpaceND", {x, list({2}), pairs({4, 5})}, {},
                "leave -1");
}

class SymbolicMoves : public testing::Test {
protected:
  std::string sliced(Dim begin, Dim end, Dim step,
                     const Attributes &masks = {}) {
    return infer("StridedSlice",
                 {data({n}), list({begin}), list({end}), list({step})}, masks);
  }

  Symbols symbols;
  Dim n = symbols.add("N", SymbolKind::NamedDim);
  Dim m = symbols.add("M", SymbolKind::NamedDim);
};

TEST_F(SymbolicMoves, RangesClamp) {
  Attributes open{{"begin_mask", number(int64_t{1})},
                  {"end_mask", number(int64_t{1})}};
  EXPECT_EQ(sliced(-5, kMax, 1), "f32[min(N, 5)]");
  EXPECT_EQ(sliced(0, kMax, 1), "f32[N]");
  EXPECT_EQ(sliced(0, 0, -1, open), "f32[N]");
  EXPECT_EQ(sliced(-1, kMin, -1), "f32[N]");
  EXPECT_EQ(sliced(0, 0, 2, open), "f32[(N + 1) // 2]");
  EXPECT_EQ(sliced(1, -1, 1), "f32[max(N - 2, 0)]");
  EXPECT_EQ(sliced(0, m, 1), "f32[min(N, M)]");
}

TEST_F(SymbolicMoves, EntriesMayBeExpressions) {
  EXPECT_EQ(infer("BroadcastTo", {data({1, n}), list({2, m + 1, -1})}),
            "f32[2, M + 1, N]");
  EXPECT_EQ(infer("Tile", {data({n, 3}), list({m, n})}), "f32[N * M, 3 * N]");
  EXPECT_EQ(infer("Slice", {data({n, 9}), list({0, 2}), list({m, -1})}),
            "f32[M, 7]");
  EXPECT_EQ(infer("SplitV", {data({n + m}), list({-1, m}), list({0})},
                  with("num_split", 2)),
            "f32[N]");
  EXPECT_EQ(
      infer("SpaceToDepth", {data({1, 2 * n, m, 3})}, with("block_size", 2)),
      "f32[1, N, M // 2, 12]");
}

TEST_F(SymbolicMoves, ConcatLearnsThatOtherSizesAreEqual) {
  EXPECT_EQ(infer("Concat", {data({n, n}), data({m, 2})}, with("axis", 1)),
            "f32[N, N + 2]");
  EXPECT_TRUE(symbols.resolve(n - m).is(0));
}

} // namespace
} // namespace opforge::test
