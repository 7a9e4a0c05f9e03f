#include "opforge/infershape/Infer.h"

#include "Support.h"

namespace opforge::test {
namespace {

TEST(Registry, FindsOpsByName) {
  EXPECT_EQ(builtins().find("PadV3Grad")->getName(), "PadV3Grad");
  EXPECT_EQ(builtins().find("PadV4"), nullptr);
  EXPECT_THAT(errorOf(builtins().lookup("PadV4")),
              HasSubstr("the nearest name is 'PadV3'"));
}

TEST(Registry, EveryBuiltinHasItsRules) {
  for (const auto &[name, def] : builtins().entries())
    EXPECT_TRUE(def.getShapeRule() && !def.getSummary().empty() &&
                !def.getTilingRule() ==
                    def.getSummary().ends_with("(shapes only)"))
        << name;
}

TEST(Registry, ChecksUsesAgainstTheDeclaration) {
  TensorDesc x = tensor(F32, {2});
  EXPECT_EQ(infer("PadV3", {x}), "has 1 input, expected 2 to 3");
  EXPECT_EQ(infer("PadV3", {x, x}),
            "'paddings' has element type f32, expected i32 or i64");
  EXPECT_EQ(infer("Rank", {x}, {{"axis", true}}),
            "has the unknown attribute 'axis', expected none");
  EXPECT_EQ(infer("ConstantPadNd", {x}),
            "lacks the attribute 'pad', expected a value of kind int list");
  EXPECT_EQ(infer("ConstantPadNd", {x}, {{"pad", true}}),
            "'pad' is true, expected a value of kind int list");
}

TEST(Registry, RefusesTensorsPastTheLimits) {
  EXPECT_EQ(infer("Rank", {tensor(F32, Ints(32, 1))}), "i32[] = {32}");
  EXPECT_EQ(infer("Rank", {tensor(F32, Ints(33, 1))}),
            "'x' has rank 33, expected at most 32");
  EXPECT_THAT(infer("Rank", {tensor(F32, {0, 1LL << 40, 1LL << 40})}),
              HasSubstr("expected at most 2^52 elements"));
}

TEST(Registry, RulesSeeOnlyTheValuesTheyDeclared) {
  OpDef def("Probe");
  def.input("a", DTypeSet::all())
      .valueInput("b")
      .output("y")
      .inferShape([](InferContext &ctx) {
        ctx.addOutput(F32, {ctx.values(0).value().front(),
                            ctx.values(1).value().front()});
        return Status();
      });
  std::vector inputs{constant({3}), constant({4})};
  EXPECT_EQ(toString(inferShapes({def, inputs, {}})->front()), "f32[?, 4]");
}

} // namespace
} // namespace opforge::test
