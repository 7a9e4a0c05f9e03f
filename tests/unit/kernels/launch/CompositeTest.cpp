// What an operator gets from its decomposition alone.

#include "opforge/infershape/Composer.h"
#include "opforge/infershape/Infer.h"

#include "kernels/Outputs.h"

namespace opforge::test {
namespace {

using testing::ElementsAre;

class Composite : public testing::Test {
protected:
  OpDef &define(const char *name, Decomposition rule) {
    return registry.define(name)
        .input("x", DTypeSet::all())
        .output("y")
        .decompose(std::move(rule));
  }

  std::string inferred(const char *name, const TensorDesc &x) const {
    Result<std::vector<TensorDesc>> outputs =
        inferShapes({*registry.find(name), {&x, 1}, {}});
    return outputs.ok() ? toString(outputs->front()) : outputs.error().message;
  }

  std::vector<HostTensor> runOn(const char *name, const HostTensor &x) {
    return runAll(*registry.find(name), {x}, {}, Target::host(), 1, &engine);
  }

  static Status centre(Composer &op) {
    op.addOutput(op.operand("x") -
                 op.reduce("ReduceMean", op.operand("x"), {-1}));
    return {};
  }

  Registry registry = builtins();
  std::string engine;
};

TEST_F(Composite, InfersThroughUnknownsAndIsOneProgram) {
  define("Centre", centre);
  EXPECT_EQ(inferred("Centre", f32({-1, 3})), "f32[?, 3]");
  EXPECT_EQ(inferred("Centre", f32({-2})), "f32[*]");
  EXPECT_THAT(
      runOn("Centre", HostTensor::of(F32, {2, 2}, {1, 3, 10, 20}))[0].values(),
      ElementsAre(-1, 1, -5, 5));
  EXPECT_EQ(engine, "map-reduce");
}

TEST_F(Composite, UsesOthersAndSurvivesACopyOfItsRegistry) {
  define("Centre", centre);
  define("Gram",
         [](Composer &op) {
           TensorRef centred = op.apply("Centre", {op.operand(0)});
           TensorRef product = op.apply("MatMul", {centred, centred},
                                        {{"transpose_x2", true}}) /
                               2;
           op.addOutput(op.apply(
               "Reshape", {product, op.list({product.shape().numElements()})}));
           op.addOutput(centred);
           op.addOutput(op.operand(0));
           return Status();
         })
      .output("centred")
      .output("same");
  registry = Registry(registry);
  std::vector<HostTensor> results =
      runOn("Gram", HostTensor::of(F32, {2, 2}, {1, 3, 10, 20}));
  EXPECT_EQ(engine, "sequence");
  EXPECT_THAT(results[0].values(), ElementsAre(1, 5, 5, 25));
  EXPECT_THAT(results[1].values(), ElementsAre(-1, 1, -5, 5));
  EXPECT_THAT(results[2].values(), ElementsAre(1, 3, 10, 20));
}

TEST_F(Composite, OfMovesIsOneMapUnlessItReadsAConstant) {
  for (bool fills : {false, true}) {
    const char *name = fills ? "Filled" : "Zeroed";
    define(name, [fills](Composer &op) {
      std::vector inputs{op.operand(0), op.list({1, 1})};
      if (fills)
        inputs.push_back(op.operand(0).like(9));
      op.addOutput(op.apply("Tile", {op.apply("PadV3", inputs), op.list({2})}));
      return Status();
    });
    double fill = fills ? 9 : 0;
    EXPECT_THAT(runOn(name, HostTensor::of(I16, {1}, {4}))[0].values(),
                ElementsAre(fill, 4, fill, fill, 4, fill));
    EXPECT_EQ(engine, fills ? "sequence" : "move");
  }
}

TEST_F(Composite, SaysWhatIsWrong) {
  auto built = [](const char *part) {
    return [part](Composer &op) {
      op.addOutput(op.apply(part, {op.operand(0)}) + 1);
      return Status();
    };
  };
  define("Typo", built("Tnah"));
  define("Endless", built("Endless"));
  define("Root", built("Sqrt"));
  define("Idle", [](Composer &) { return Status(); });
  EXPECT_THAT(inferred("Typo", f32({2})),
              HasSubstr("the nearest name is 'Tan"));
  EXPECT_THAT(inferred("Endless", f32({2})), HasSubstr("does it use itself?"));
  EXPECT_THAT(inferred("Root", tensor(I32, {2})),
              HasSubstr("Sqrt: 'x' has element type i32"));
  EXPECT_EQ(inferred("Idle", f32({2})),
            "has a decomposition that gave 0 outputs, expected 1");

  define("Liar", centre).inferShape([](InferContext &ctx) {
    ctx.addOutput(F32, {1});
    return Status();
  });
  std::vector inputs{f32({2})};
  EXPECT_THAT(errorOf(PreparedOp::prepare({*registry.find("Liar"), inputs, {}},
                                          Target::host())),
              HasSubstr("its decomposition gives f32[2] as 'y'"));
}

TEST(LpNormalize, DividesByTheNormAndLeavesZeros) {
  HostTensor x = HostTensor::of(F64, {2, 2}, {3, -4, 0, 0});
  EXPECT_THAT(runAll("LpNormalize", {x})[0].values(),
              ElementsAre(0.6, -0.8, 0, 0));
  EXPECT_THAT(
      runAll("LpNormalize", {x}, {{"p", integer(1)}, {"axis", integer(0)}})[0]
          .values(),
      ElementsAre(1, -1, 0, 0));
}

} // namespace
} // namespace opforge::test
