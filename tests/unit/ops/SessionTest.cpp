#include "opforge/ops/Session.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <thread>

namespace opforge {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kUsesSnake = R"(
  func.func @main(%x: tensor<?xf32> {npu.dims = ["n"]}) -> tensor<*xf32> {
    %y = npu.custom "Snake"(%x) : (tensor<?xf32>) -> tensor<*xf32>
    return %y : tensor<*xf32>
  })";

class Sessions : public testing::Test {
protected:
  void SetUp() override { write(kUsesSnake); }
  void TearDown() override { std::filesystem::remove(path); }
  void write(std::string_view source) const { std::ofstream(path) << source; }

  static std::string errorOf(const auto &result) {
    return result.ok() ? "no error" : result.error().message;
  }

  static Session withDoubling() {
    Session session;
    session.getRegistry()
        .define("Snake")
        .input("x", {DType::F32})
        .output("y")
        .elementwise([](Element x) { return x * 2; });
    return session;
  }

  static std::vector<float> run(Session &session, const std::vector<float> &x) {
    Result<std::vector<TensorView>> results = session.run(
        {{{DType::F32, {std::ssize(x)}}, std::as_bytes(std::span(x)).data()}});
    EXPECT_EQ(errorOf(results), "no error");
    const auto *y = reinterpret_cast<const float *>(results->front().data);
    return {y, y + results->front().desc.numStored()};
  }

  std::string path =
      testing::TempDir() + fmt::format("session-{}.mlir", getpid());
};

TEST_F(Sessions, InferPlanAndRunInAnyOrder) {
  Session session = withDoubling();
  ASSERT_EQ(errorOf(session.load(path, {.dims = {"n=1..32"}})), "no error");
  EXPECT_THAT(run(session, {1, 2}), ElementsAre(2, 4));
  EXPECT_THAT(session.getInputNames(), ElementsAre("x"));
  EXPECT_THAT(session.getOutputNames(), ElementsAre("y"));

  PlanSummary plan = *session.plan({.target = "ascend910b"});
  ASSERT_EQ(plan.launches.size(), 1);
  EXPECT_EQ(plan.launches[0].op, "Snake");
  EXPECT_EQ(plan.bytesMoved, sizeof(float) * 2 * 32);
  EXPECT_THAT(plan.assumedSizes, ElementsAre(testing::Pair("n", 32)));

  TensorShape y = session.inferShapes()->back();
  EXPECT_EQ(y.name + ":" + y.elementType, "y:f32");
  EXPECT_THAT(*y.dims, ElementsAre("n"));

  Session moved = std::move(session);
  EXPECT_THAT(run(moved, {3}), ElementsAre(6));
}

TEST_F(Sessions, PrecisionIsAnOption) {
  write(R"(func.func @main(%x: tensor<2xf32>) -> tensor<*xf32> {
    %w = arith.constant dense<1.0> : tensor<2xf32>
    %y = npu.batch_mat_mul %x, %w : (tensor<2xf32>, tensor<2xf32>) -> tensor<*xf32>
    return %y : tensor<*xf32>
  })");
  Session session;
  ASSERT_EQ(errorOf(session.load(path)), "no error");
  EXPECT_THAT(run(session, {2049, 0}), ElementsAre(2049));
  ASSERT_EQ(errorOf(session.compile({.precision = Precision::F16})),
            "no error");
  EXPECT_THAT(run(session, {2049, 0}), ElementsAre(2048));
}

TEST_F(Sessions, EachHasItsOwnOperatorsOnItsOwnThread) {
  Session plain;
  Session doubling = withDoubling();
  Session plugged;
  ASSERT_EQ(errorOf(plugged.loadPlugin(OPFORGE_DERIVED_PLUGIN)), "no error");
  auto expectResult = [&](Session &session, float expected) {
    ASSERT_EQ(errorOf(session.load(path)), "no error");
    EXPECT_THAT(run(session, {1}),
                ElementsAre(testing::FloatNear(expected, 1e-5F)));
  };
  std::jthread first([&] { expectResult(doubling, 2); });
  std::jthread second([&] { expectResult(plugged, 1.708073F); });
  ASSERT_EQ(errorOf(plain.load(path)), "no error");
  EXPECT_THAT(errorOf(plain.compile()), HasSubstr("unknown operator 'Snake'"));
}

TEST_F(Sessions, ErrorsHoldTheirMessagesAndNothingIsPrinted) {
  testing::internal::CaptureStderr();
  Session session;
  EXPECT_THAT(errorOf(session.run({})), HasSubstr("has no graph"));
  EXPECT_THAT(errorOf(session.load("missing.onnx")), HasSubstr("missing.onnx"));
  EXPECT_THAT(errorOf(session.load(path, {.dims = {"m=2"}})),
              HasSubstr("names 'm', expected n"));

  ASSERT_EQ(errorOf(session.load(path)), "no error");
  EXPECT_EQ(errorOf(session.inferShapes()), "no error");
  EXPECT_THAT(session.takeWarnings(), HasSubstr("unknown operator 'Snake'"));
  EXPECT_THAT(errorOf(session.compile({.threads = -1})),
              HasSubstr("got -1 threads"));

  write("func.func @main() {\n  npu.nothing\n}");
  EXPECT_THAT(errorOf(session.load(path)),
              testing::AllOf(HasSubstr(path + ":2:3: error: "),
                             HasSubstr("\n  npu.nothing\n")));
  EXPECT_THAT(errorOf(session.plan()), HasSubstr("has no graph"));

  write(kUsesSnake);
  session = withDoubling();
  ASSERT_EQ(errorOf(session.load(path)), "no error");
  EXPECT_THAT(errorOf(session.run({})), HasSubstr("expected 1"));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

} // namespace
} // namespace opforge
