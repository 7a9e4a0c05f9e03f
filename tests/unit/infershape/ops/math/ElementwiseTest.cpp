#include "opforge/infershape/Infer.h"
#include "opforge/registry/symbolic/Symbols.h"

#include "Support.h"

namespace opforge::test {
namespace {

TEST(ElementwiseShape, ResultTypes) {
  EXPECT_EQ(infer("Less", {tensor(F16, {2, 1}), tensor(F16, {-1})}),
            "i1[2, ?]");
  EXPECT_EQ(infer("IsNan", {tensor(F32, {-2})}), "i1[*]");
  EXPECT_EQ(infer("Mul", {tensor(F32, {}), tensor(F16, {})}), "f32[]");
  EXPECT_EQ(infer("RealDiv", {tensor(I1, {}), tensor(I1, {})}), "f32[]");
  EXPECT_EQ(infer("RealDiv", {tensor(I32, {}), tensor(I32, {})}), "i32[]");
  EXPECT_EQ(infer("Cast", {tensor(I8, {3})}, {{"dst_type", number(27)}}),
            "bf16[3]");
}

TEST(ElementwiseShape, RefusesWrongTypes) {
  for (const char *op : {"Sub", "Maximum", "RealDiv", "Equal"})
    EXPECT_EQ(infer(op, {tensor(F32, {}), tensor(F16, {})}),
              "has element types f32 and f16, expected the same type");
  EXPECT_THAT(infer("Exp", {tensor(I32, {})}),
              HasSubstr("'x' has element type i32"));
  EXPECT_THAT(infer("LogicalNot", {tensor(I8, {})}),
              HasSubstr("'x' has element type i8"));
  EXPECT_THAT(infer("Less", {tensor(ComplexF32, {}), tensor(ComplexF32, {})}),
              HasSubstr("'x1' has element type complex<f32>"));
  EXPECT_THAT(
      infer("SelectV2", {tensor(I8, {}), tensor(I8, {}), tensor(I8, {})}),
      HasSubstr("'condition' has element type i8"));
  EXPECT_THAT(
      infer("SelectV2", {tensor(I1, {}), tensor(I8, {}), tensor(UI8, {})}),
      HasSubstr("has element types i8 and ui8"));
  EXPECT_THAT(infer("Cast", {tensor(I8, {})}, {{"dst_type", I4}}),
              HasSubstr("'dst_type' is i4"));
  EXPECT_THAT(infer("Cast", {tensor(I8, {})}, {{"dst_type", number(5)}}),
              HasSubstr("'dst_type'"));
}

TEST(ElementwiseShape, SelectBroadcastsEveryPair) {
  auto choose = [](const Ints &condition, const Ints &then, const Ints &other) {
    return infer("SelectV2", {tensor(I1, condition), tensor(F32, then),
                              tensor(F32, other)});
  };
  EXPECT_EQ(choose({2, 1, 1}, {-1, 1}, {4}), "f32[2, ?, 4]");
  EXPECT_EQ(choose({2}, {-2}, {2}), "f32[*]");
  EXPECT_THAT(choose({2}, {-2}, {3}),
              HasSubstr("cannot broadcast [2] with [3]"));
  EXPECT_THAT(choose({1}, {2}, {3}),
              HasSubstr("cannot broadcast [2] with [3]"));
}

class ElementwiseValues : public testing::Test {
protected:
  static TensorDesc flat(std::vector<Dim> values, DType dtype = I64) {
    TensorDesc desc = tensor(dtype, {std::ssize(values)});
    desc.values = std::move(values);
    return desc;
  }

  static TensorDesc apply(std::string_view op,
                          const std::vector<TensorDesc> &inputs,
                          const Attributes &attributes = {}) {
    return inferShapes({*builtins().find(op), inputs, attributes})->front();
  }

  static std::string text(const TensorDesc &desc) {
    return fmt::format("{}", fmt::join(desc.values.value(), ", "));
  }

  Symbols symbols;
  Dim n = symbols.add("N", SymbolKind::NamedDim);
  Dim m = symbols.add("M", SymbolKind::NamedDim);
};

TEST_F(ElementwiseValues, Broadcast) {
  TensorDesc column = flat({n, 10});
  column.shape.append(1);
  EXPECT_EQ(text(apply("Mul", {column, flat({1, 2, Dim::unknown()})})),
            "N, 2 * N, ?, 10, 20, ?");
}

TEST_F(ElementwiseValues, DivisionTruncates) {
  EXPECT_EQ(text(apply("Div", {flat({n, 7, -7}), flat({2})})), "N // 2, 3, -3");
  EXPECT_EQ(text(apply("Mod", {flat({n, 7, -7}), flat({2, -2, 2})})),
            "N % 2, 1, -1");
  EXPECT_EQ(text(apply("FloorDiv", {flat({-7}), flat({2})})), "-4");
  EXPECT_EQ(text(apply("FloorMod", {flat({-7}), flat({2})})), "1");
}

TEST_F(ElementwiseValues, AnOpenSignIsSettledLater) {
  Dim quotient = apply("Div", {flat({n - 9}), flat({2})}).values->front();
  ASSERT_TRUE(symbols.learn(n == 2, [] { return "a test"; }));
  EXPECT_EQ(toString(symbols.resolve(quotient)), "-3");
}

TEST_F(ElementwiseValues, ADivisorIsNotZeroWhereTheResultHasElements) {
  EXPECT_EQ(
      infer("Div", {tensor(I64, {500, 1}), constant({2, 0})}),
      "'x2' has an element that is 0, expected no integer division by zero");
  EXPECT_EQ(infer("Mod", {tensor(I64, {-1}), constant({0})}), "i64[?]");
  EXPECT_THAT(infer("Mod", {tensor(I64, {0}), constant({0})}),
              testing::StartsWith("i64[0]"));
  apply("FloorDiv", {flat({n}), flat({m})});
  EXPECT_TRUE(symbols.resolve(m != 0).isProven());
}

// As exporters resolve the -1 in a shape.
TEST_F(ElementwiseValues, PassThroughComparisonsAndSelects) {
  TensorDesc shape = flat({n, -1, 4});
  TensorDesc isOpen = apply("Equal", {shape, flat({-1})});
  EXPECT_EQ(text(isOpen), "0, 1, 0");
  EXPECT_EQ(text(apply("SelectV2", {isOpen, flat({m}), shape})), "N, M, 4");
  EXPECT_EQ(text(apply("SelectV2", {isOpen, tensor(I64, {}), shape})),
            "N, ?, 4");
}

TEST_F(ElementwiseValues, Wrap) {
  EXPECT_EQ(text(apply("Cast", {flat({300, -1, n})}, {{"dst_type", UI8}})),
            "44, 255, ?");
  EXPECT_EQ(text(apply("Cast", {flat({2, 0, n + 1})}, {{"dst_type", I1}})),
            "1, 0, 1");
  EXPECT_EQ(text(apply("Add", {flat({1, 0}, I1), flat({1, 0}, I1)})), "1, 0");
  EXPECT_EQ(text(apply("Div", {flat({-128}, I8), flat({-1}, I8)})), "-128");
  EXPECT_FALSE(apply("Cast", {flat({1})}, {{"dst_type", F32}}).values);
}

} // namespace
} // namespace opforge::test
