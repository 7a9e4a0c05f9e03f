// The shape rules of the reshapes, Shape, Size, Range and GatherV2, and the
// values that they and the reductions carry.

#include "opforge/infershape/Infer.h"
#include "opforge/registry/symbolic/Symbols.h"

#include "Support.h"

namespace opforge::test {
namespace {

constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();

TensorDesc scalar(Dim value) { return {I64, {}, std::vector{value}}; }
TensorDesc real(double value) {
  return {.dtype = F64, .floatValues = std::vector{value}};
}

std::string reshape(const Shape &x, const std::vector<Dim> &target,
                    const Attributes &attributes = {}) {
  return infer("Reshape", {{F32, x}, list(target)}, attributes);
}

std::string gather(const Ints &x, const Ints &indices, Dim axis,
                   int64_t batchDims = 0) {
  return infer("GatherV2", {tensor(F32, x), tensor(I32, indices), scalar(axis)},
               {{"batch_dims", integer(batchDims)}});
}

std::string range(Dim start, Dim limit, Dim delta) {
  return infer("Range", {scalar(start), scalar(limit), scalar(delta)});
}

TEST(ReshapeShape, ZeroCopiesAndMinusOneInfers) {
  EXPECT_EQ(reshape({2, 3, 4}, {2, 0, 1, -1}), "f32[2, 3, 1, 4]");
  EXPECT_EQ(reshape({4, 2, 0}, {0, 0, 4}, {{"allowzero", true}}),
            "f32[0, 0, 4]");
  EXPECT_EQ(reshape({0, 3}, {-1, 3}), "f32[0, 3]");
  EXPECT_EQ(reshape({1, 1}, {}), "f32[]");
}

TEST(ReshapeShape, ReplacesARunOfAxes) {
  EXPECT_EQ(reshape({2, 12, 5}, {3, -1},
                    {{"axis", integer(1)}, {"num_axes", integer(1)}}),
            "f32[2, 3, 4, 5]");
  EXPECT_EQ(reshape({2, 3, 4}, {0, 2, 2}, {{"axis", integer(-2)}}),
            "f32[2, 3, 2, 2]");
  EXPECT_EQ(reshape({2, 3}, {1}, {{"axis", integer(2)}}), "f32[2, 3, 1]");
}

TEST(ReshapeShape, KeepsWhatIsKnown) {
  EXPECT_EQ(reshape(Shape::unranked(), {0, 5, -1}), "f32[?, 5, ?]");
  EXPECT_EQ(reshape({2, 6}, {Dim::unknown(), 3}), "f32[4, 3]");
  EXPECT_EQ(reshape({2, 6}, {Dim::unknown(), -1}), "f32[?, ?]");
  EXPECT_EQ(infer("Reshape", {tensor(F32, {4}), tensor(I32, {-1})}), "f32[*]");
}

TEST(ReshapeShape, RefusesBadTargets) {
  EXPECT_EQ(
      reshape({2, 3}, {4, 2}),
      "cannot reshape [2, 3] to [4, 2]: that holds 8 elements, expected 6");
  EXPECT_THAT(reshape({2, 3}, {4, -1}), HasSubstr("expected a multiple of 4"));
  EXPECT_THAT(reshape({0, 3}, {0, -1}), HasSubstr("beside -1 hold 0 elements"));
  EXPECT_THAT(reshape({2, 3}, {-1, -1}), HasSubstr("at most one -1"));
  EXPECT_THAT(reshape({2, 3}, {-2, 3}),
              HasSubstr("is -2, expected at least -1"));
  EXPECT_THAT(reshape({6}, {6, 0}), HasSubstr("copies axis 1 of [6]"));
  EXPECT_THAT(reshape({6}, {kMost, kMost}), HasSubstr("an overflow"));
  EXPECT_THAT(reshape({6}, {kMost, kMost, -1}), HasSubstr("an overflow"));
  EXPECT_THAT(reshape({6}, {6}, {{"axis", integer(2)}}),
              HasSubstr("expected -1 to 1"));
  EXPECT_THAT(reshape({6}, {6}, {{"num_axes", integer(2)}}),
              HasSubstr("'num_axes' is 2"));
  EXPECT_THAT(infer("Reshape", {tensor(F32, {4}), tensor(I32, {1, 1})}),
              HasSubstr("'shape' has rank 2"));
  EXPECT_THAT(infer("Reshape", {tensor(F32, {4}), tensor(I32, {99})}),
              HasSubstr("'shape' has 99 entries"));
}

TEST(SqueezeShape, RefusesBadAxes) {
  TensorDesc x = tensor(F32, {3, 1});
  EXPECT_EQ(infer("Squeeze", {x}, {{"axis", Ints{0}}}),
            "axis 0 has size 3, expected 1");
  EXPECT_THAT(infer("Squeeze", {x}, {{"axis", Ints{2}}}),
              HasSubstr("expected -2 to 1"));
  EXPECT_THAT(infer("Unsqueeze", {x}, {{"axes", Ints{3}}}),
              HasSubstr("expected -3 to 2"));
  EXPECT_THAT(infer("Unsqueeze", {x}, {{"axes", Ints{3, -1}}}),
              HasSubstr("is repeated"));
  EXPECT_THAT(infer("Flatten", {x}, {{"axis", integer(-3)}}),
              HasSubstr("expected -2 to 2"));
}

TEST(SizeQueries, RefuseWhatTheTypeCannotHold) {
  TensorDesc x = tensor(I8, {1 << 16, 1 << 16});
  EXPECT_THAT(infer("Size", {x}), HasSubstr("4294967296 does not fit i32"));
  EXPECT_EQ(infer("Size", {x}, {{"dtype", I64}}), "i64[] = {4294967296}");
  EXPECT_THAT(infer("Shape", {tensor(I8, {1LL << 31})}),
              HasSubstr("does not fit i32"));
  EXPECT_EQ(infer("Shape", {x}, {{"dtype", F32}}),
            "'dtype' is f32, expected i32 or i64");
}

TEST(SizeQueries, WaitWhileATensorMayBeBlocked) {
  TensorDesc x = tensor(F16, {1, 1, 2, 2, 16});
  x.mayBeBlocked = true;
  EXPECT_EQ(infer("Shape", {x}), "i32[?]");
  EXPECT_THAT(infer("Size", {x}), testing::Not(HasSubstr("64")));
}

TEST(RangeShape, CountsSteps) {
  EXPECT_EQ(range(7, 0, -3), "i64[3] = {7, 4, 1}");
  EXPECT_THAT(range(7, 0, 3), testing::StartsWith("i64[0]"));
  EXPECT_THAT(range(kLeast, kMost, kMost), testing::StartsWith("i64[3]"));
  EXPECT_EQ(infer("Range", {real(0), real(1), real(0.3)}), "f64[4]");
}

TEST(RangeShape, RefusesBadOperands) {
  EXPECT_THAT(range(0, 5, 0), HasSubstr("'delta' is 0"));
  EXPECT_THAT(range(kLeast, kMost, 1), HasSubstr("result 'y'"));
  EXPECT_THAT(infer("Range", {real(0), real(1), real(0)}),
              HasSubstr("'delta' is 0"));
  EXPECT_THAT(infer("Range", {real(0), real(1e300), real(1)}),
              HasSubstr("result 'y'"));
  EXPECT_THAT(infer("Range", {real(0), real(INFINITY), real(1)}),
              HasSubstr("'limit' is inf"));
  EXPECT_THAT(infer("Range", {real(0), scalar(1), real(1)}),
              HasSubstr("'limit' has element type i64"));
  EXPECT_THAT(infer("Range", {list({0, 1}), scalar(1), scalar(1)}),
              HasSubstr("expected a scalar"));
}

TEST(GatherShape, SplicesTheIndicesIn) {
  EXPECT_EQ(gather({-1, 3, 4}, {2, 5, 6}, -1, 1), "f32[2, 3, 5, 6]");
  EXPECT_EQ(gather({2, 3, 4}, {2, 5}, 1, -1), "f32[2, 5, 4]");
  EXPECT_EQ(gather({2, 3, 4}, {2, 5}, Dim::unknown(), 1), "f32[2, ?, ?]");
}

TEST(GatherShape, RefusesBadOperands) {
  EXPECT_THAT(gather({}, {2}, 0), HasSubstr("'x' has rank 0"));
  EXPECT_THAT(gather({2, 3}, {2}, 2), HasSubstr("expected -2 to 1"));
  EXPECT_THAT(gather({2, 3}, {2}, 1, 2), HasSubstr("'batch_dims' is 2"));
  EXPECT_THAT(gather({2, 3}, {2}, 0, 1), HasSubstr("is a batch axis"));
  EXPECT_THAT(gather({2, 3}, {4}, 1, 1),
              HasSubstr("2 in 'x' and 4 in 'indices'"));
  EXPECT_THAT(gather({0, 3}, {4}, 0), HasSubstr("axis 0 of 'x' has size 0"));
}

TEST(ReduceShape, RefusesWhatHasNoResult) {
  EXPECT_THAT(infer("ReduceMean", {tensor(I32, {2, 0}), constant({1})}),
              HasSubstr("mean of no i32 elements"));
  EXPECT_EQ(infer("ReduceMean", {tensor(I32, {0, 2}), constant({1})}),
            "i32[0]");
  EXPECT_THAT(infer("ReduceMax", {tensor(ComplexF32, {2}), constant({0})}),
              HasSubstr("'x' has element type complex<f32>"));
}

class SymbolicReshape : public testing::Test {
protected:
  SymbolicReshape() { symbols.allowAssumptions(true); }

  std::vector<std::string> assumptions() const {
    std::vector<std::string> conditions;
    for (const Fact &fact : symbols.getFacts())
      if (fact.isAssumed)
        conditions.push_back(toString(fact.condition));
    return conditions;
  }

  Symbols symbols;
  Dim a = symbols.add("A", SymbolKind::NamedDim);
  Dim b = symbols.add("B", SymbolKind::NamedDim);
};

TEST_F(SymbolicReshape, DividesSymbolsBackOut) {
  EXPECT_EQ(reshape({a, b, 2, 3}, {-1, 6}), "f32[A * B, 6]");
  EXPECT_EQ(reshape({a * b, 6}, {a, -1, 6}), "f32[A, B, 6]");
  EXPECT_FALSE((b >= 1).isProven());
}

TEST_F(SymbolicReshape, AssumesNothingWhereZeroCopiesZero) {
  EXPECT_EQ(reshape({a, b, 6}, {a, b, 2, 3}), "f32[A, B, 2, 3]");
  EXPECT_EQ(reshape({a, 6}, {3 * a, 2}), "f32[3 * A, 2]");
  EXPECT_EQ(reshape({a * b, 6}, {a, 6, 1, 1, b}, {{"allowzero", true}}),
            "f32[A, 6, 1, 1, B]");
  EXPECT_THAT(symbols.getFacts(), testing::IsEmpty());
}

TEST_F(SymbolicReshape, AssumesThatAnotherEntryIsNotZero) {
  EXPECT_EQ(reshape({a, 4, b}, {4 * a, b}), "f32[4 * A, B]");
  EXPECT_THAT(assumptions(), testing::ElementsAre("B >= 1"));
}

TEST_F(SymbolicReshape, SelectsWhereItMayNotAssume) {
  symbols.allowAssumptions(false);
  EXPECT_THAT(reshape({4, a}, {a, 4}), HasSubstr("min(A, 1)"));
  EXPECT_EQ(reshape({a, b}, {a - 1, b - 1}), "f32[?, ?]");
}

TEST_F(SymbolicReshape, LearnsFromTheElementCount) {
  EXPECT_EQ(reshape({a, 6}, {4, 3}), "f32[4, 3]");
  EXPECT_TRUE(symbols.resolve(a).is(2));
}

TEST_F(SymbolicReshape, SqueezesOnlyWhatIsProven) {
  EXPECT_EQ(infer("Squeeze", {{F32, {a, 3, 1, 1}}}), "f32[*]");
  EXPECT_EQ(infer("Squeeze", {{F32, {a + 2, 3, 1}}}), "f32[A + 2, 3]");
  EXPECT_EQ(infer("Squeeze", {{F32, {a, b}}}, {{"axis", Ints{0, -2}}}),
            "f32[B]");
  EXPECT_TRUE(symbols.resolve(a).is(1));
}

TEST_F(SymbolicReshape, ValuesAreExpressions) {
  EXPECT_EQ(infer("Shape", {{F32, {a, 3}}}, {{"dtype", I64}}),
            "i64[2] = {A, 3}");
  EXPECT_EQ(infer("Size", {{F32, {a, 3}}}), "i32[] = {3 * A}");
  EXPECT_EQ(infer("GatherV2", {list({a, b, 3}), list({-2, 0, 3}), scalar(0)},
                  {{"negative_index_support", true}}),
            "i64[3] = {B, A, ?}");
  EXPECT_EQ(infer("ReduceProd", {list({a, b, 3}), list({0})}),
            "i64[] = {3 * A * B}");
  EXPECT_EQ(infer("ReduceMax",
                  {{I64, {2, 2}, std::vector<Dim>{a, 1, b, 2}}, list({0})}),
            "i64[2] = {max(A, B), 2}");
  EXPECT_EQ(range(a, a + b, 2), "i64[(B + 1) // 2]");
  EXPECT_EQ(range(a, a + 2, 1), "i64[2] = {A, A + 1}");
}

} // namespace
} // namespace opforge::test
