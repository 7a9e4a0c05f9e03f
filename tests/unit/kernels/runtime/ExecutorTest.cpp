#include "opforge/kernels/runtime/Executor.h"

#include "opforge/infershape/Infer.h"
#include "opforge/kernels/Kernel.h"
#include "opforge/kernels/runtime/Buffer.h"
#include "opforge/tiling/Tiling.h"

#include "kernels/Harness.h"

#include <thread>

namespace opforge::test {
namespace {

using testing::ElementsAre;

/// y = pad(x, p) + pad(x, p), cast to rank 1.
Program padThenDouble() {
  return {.slots = {{tensor(F32, {-1})},
                    {tensor(I64, {2})},
                    {tensor(F32, {-1})},
                    {tensor(F32, {-2})}},
          .launches = {{"Pad", {}, {0, 1}, {2}, {}, "graph.mlir:2:3"},
                       {"Add", {}, {2, 2}, {3}, {2}, "graph.mlir:3:3"}},
          .checks = {{3, tensor(F32, {-1}), "graph.mlir:4:3"}},
          .arguments = {0, 1},
          .results = {3},
          .entry = [](OpforgeFrame *frame) {
            opforge_launch(frame, 0);
            opforge_launch(frame, 1);
            opforge_check(frame, 0);
          }};
}

Result<std::vector<double>>
call(Executor &executor, const std::vector<double> &values, const Ints &pads) {
  HostTensor x = HostTensor::of(F32, {std::ssize(values)}, values);
  HostTensor paddings = HostTensor::indices(pads);
  OPFORGE_TRY(executor.run(
      std::array{TensorView{x.desc, x.bytes.data()},
                 TensorView{paddings.desc, paddings.bytes.data()}}));
  TensorView y = executor.result(0);
  return HostTensor{y.desc, {y.data, y.data + y.desc.numBytes()}}.values();
}

Executor::Observer notingLastWrite(const std::byte *&written) {
  return [&written](const Program::Launch &, size_t, TensorView &tensor) {
    written = tensor.data;
    return Status();
  };
}

TEST(Executor, PlansOnceForEachShapeAndValue) {
  Registry registry = builtins();
  int plans = 0;
  registry.define("Pad").tiling([&](const TilingContext &ctx) {
    ++plans;
    return builtins().find("Pad")->getTilingRule()(ctx);
  });
  Program program = padThenDouble();
  Executor executor = *Executor::create(program, registry, Target::host(), 1);
  for (int round = 0; round < 3; ++round) {
    EXPECT_THAT(*call(executor, {1, 2}, {1, 0}), ElementsAre(0, 2, 4));
    EXPECT_THAT(*call(executor, {1, 2}, {0, 1}), ElementsAre(2, 4, 0));
    EXPECT_THAT(*call(executor, {3}, {0, 1}), ElementsAre(6, 0));
  }
  EXPECT_EQ(plans, 3);
  for (int64_t pad = 0; pad < 40; ++pad)
    EXPECT_EQ(call(executor, {1}, {pad, 0})->size(), pad + 1)
        << "with the cache full";
}

TEST(Executor, PredictsByRunningOnlyWhatShapesDependOn) {
  Registry registry = builtins();
  registry.define("Pad").tiling([](const TilingContext &) -> Result<Plan> {
    ADD_FAILURE() << "no shape depends on what Pad computes";
    return makeError("planned");
  });
  Program program{.slots = {{tensor(F32, {-1})},
                            {tensor(F32, {2})},
                            {tensor(F32, {2})},
                            {tensor(I64, {2})},
                            {tensor(F32, {-1})}},
                  .launches = {{"Add", {}, {1, 1}, {2}},
                               {"Cast", {{"dst_type", I64}}, {2}, {3}},
                               {"Pad", {}, {0, 3}, {4}}},
                  .arguments = {0, 1},
                  .results = {4}};
  Executor executor = *Executor::create(program, registry, Target::host(), 1);
  HostTensor x = HostTensor::of(F32, {3}, {1, 2, 3});
  HostTensor halves = HostTensor::of(F32, {2}, {0.5, 2});
  auto predicted = executor.predict(
      std::array{TensorView{x.desc, x.bytes.data()},
                 TensorView{halves.desc, halves.bytes.data()}});
  ASSERT_EQ(errorOf(predicted), "no error");
  EXPECT_EQ(toString(predicted->front()), "f32[8]");
}

TEST(Executor, AFailureNamesItsOpAndTheNextCallWorks) {
  Program program = padThenDouble();
  Executor executor = *Executor::create(program, builtins(), Target::host(), 1);
  EXPECT_EQ(errorOf(call(executor, {1, 2, 3}, {-2, -2})),
            "graph.mlir:2:3: Pad: axis 0: 3 padded by (-2, -2) gives -1, "
            "expected 0 to 2^63-1");
  EXPECT_THAT(errorOf(call(executor, {1}, {0, 1LL << 50})),
              HasSubstr("Pad: cannot allocate"));
  EXPECT_EQ(errorOf(call(executor, {1}, {0, 0, 0})),
            "argument 1 is i64[3], expected i64[2]");
  EXPECT_EQ(errorOf(executor.run({})), "the call has 0 arguments, expected 2");
  EXPECT_THAT(*call(executor, {1}, {0, 0}), ElementsAre(2));
}

TEST(Executor, TakesAnyByteButZeroAsTrue) {
  Program program{
      .slots = {{tensor(I1, {3})}, {tensor(I1, {3})}},
      .launches = {{"LogicalNot", {}, {0}, {1}}},
      .arguments = {0},
      .results = {1, 0},
      .entry = [](OpforgeFrame *frame) { opforge_launch(frame, 0); }};
  Executor executor = *Executor::create(program, builtins(), Target::host(), 1);
  auto bytesOf = [&](size_t result) {
    const auto *data =
        reinterpret_cast<const uint8_t *>(executor.result(result).data);
    return std::vector(data, data + 3);
  };
  for (uint8_t truth : {255, 1, 2, 128, 128}) {
    const std::array<uint8_t, 3> mask{0, truth, 1};
    ASSERT_EQ(errorOf(executor.run(std::array{TensorView{
                  tensor(I1, {3}), std::as_bytes(std::span(mask)).data()}})),
              "no error");
    EXPECT_THAT(bytesOf(0), ElementsAre(1, 0, 0));
    EXPECT_THAT(bytesOf(1), ElementsAre(0, 1, 1));
  }
}

TEST(Executor, HoldsResultsAndCastsToTheirTypes) {
  Program program = padThenDouble();
  program.checks[0].type = tensor(F32, {3});
  Executor executor = *Executor::create(program, builtins(), Target::host(), 1);
  EXPECT_EQ(errorOf(call(executor, {1}, {0, 1})),
            "graph.mlir:4:3: the cast tensor is f32[2], expected f32[3]");
  program.slots[2].type = tensor(F32, {3});
  EXPECT_EQ(errorOf(call(executor, {1}, {0, 3})),
            "graph.mlir:2:3: Pad: result 'y' is f32[4], expected f32[3] (its "
            "declared type)");
}

TEST(Executor, TakesADataDependentSizeFromEachRun) {
  Program program{
      .slots = {{tensor(F32, {4})}, {tensor(I64, {-1, 1})}},
      .launches = {{"NonZero", {}, {0}, {1}, {}, "graph.mlir:2:3"}},
      .arguments = {0},
      .results = {1},
      .entry = [](OpforgeFrame *frame) { opforge_launch(frame, 0); }};
  Executor executor = *Executor::create(program, builtins(), Target::host(), 1);
  // Smaller than the bound.
  Ints buffer(2);
  auto find = [&](const std::vector<double> &values) {
    HostTensor x = HostTensor::of(F32, {4}, values);
    Status status =
        executor.run(std::array{TensorView{x.desc, x.bytes.data()}},
                     std::array{std::as_writable_bytes(std::span(buffer))});
    return status.ok() ? toString(executor.result(0).desc) : errorOf(status);
  };
  EXPECT_EQ(find({0, 0, 0, 0}), "i64[0, 1]");
  EXPECT_EQ(find({0, 5, 0, 5}), "i64[2, 1]");
  EXPECT_THAT(buffer, ElementsAre(1, 3));
  EXPECT_THAT(find({1, 1, 1, 0}),
              HasSubstr("has 16 bytes, expected at least 24"));
  EXPECT_EQ(
      toString(
          executor.predict(std::array{TensorView{tensor(F32, {4})}})->front()),
      "i64[?, 1]");

  program.slots[1].type = tensor(I64, {1, 1});
  executor = *Executor::create(program, builtins(), Target::host(), 1);
  EXPECT_EQ(find({0, 0, 7, 0}), "i64[1, 1]");
  EXPECT_EQ(find({0, 7, 7, 0}), "graph.mlir:2:3: NonZero: result 'y' is i64[2, "
                                "1], expected i64[1, 1] (its declared type)");
}

TEST(Executor, RefusesAnUnknownOperator) {
  Program program = padThenDouble();
  program.launches[1].op = "Blur";
  EXPECT_THAT(errorOf(Executor::create(program, builtins(), Target::host(), 1)),
              HasSubstr("unknown operator 'Blur'"));
}

/// "Last" gives a view of its last input, and "Refuse" has a kernel that fails.
Registry withTestOperators() {
  struct Refusal : Kernel {
    using Kernel::Kernel;
    Status run(const KernelArgs &) const override {
      return makeError("bad data");
    }
  };
  Registry registry = builtins();
  auto likeLastInput = [](InferContext &ctx) {
    ctx.addOutput(F32, ctx.getInputs().back().shape);
    return Status();
  };
  registry.define("Last")
      .variadicInput("x", {F32})
      .variadicOutput("y")
      .inferShape(likeLastInput)
      .tiling([](const TilingContext &ctx) -> Result<Plan> {
        return TilingContext::view(ctx.getInputs().size() - 1);
      });
  registry.define("Refuse")
      .input("x1", {F32})
      .input("x2", {F32})
      .output("y")
      .inferShape(likeLastInput)
      .elementwise([](Element a, Element b) { return a + b; })
      .kernel([](const Plan &plan) { return std::make_unique<Refusal>(plan); });
  return registry;
}

TEST(Executor, AViewSharesItsInputsBufferAndKeepsItAlive) {
  Registry registry = withTestOperators();
  Program program = padThenDouble();
  program.slots.push_back({tensor(F32, {-1})});
  program.launches = {program.launches[0],
                      {"Last", {}, {0, 0, 2}, {3}, {2}},
                      {"Add", {}, {0, 0}, {4}, {4}}};
  program.entry = [](OpforgeFrame *frame) {
    for (int64_t index = 0; index < 3; ++index)
      opforge_launch(frame, index);
  };
  Executor executor = *Executor::create(program, registry, Target::host(), 1);
  std::vector<const std::byte *> made;
  executor.setObserver(
      [&](const Program::Launch &, size_t, TensorView &tensor) {
        made.push_back(tensor.data);
        return Status();
      });
  EXPECT_THAT(*call(executor, {1, 2}, {1, 0}), ElementsAre(0, 1, 2));
  EXPECT_THAT(made, ElementsAre(made[0], made[0], testing::Ne(made[0])));
}

TEST(Executor, GoesOnWithWhatAnObserverPutsInATensorsPlace) {
  Program program = padThenDouble();
  Executor executor = *Executor::create(program, builtins(), Target::host(), 1);
  HostTensor other = HostTensor::of(F32, {3}, {5, 6, 7});
  executor.setObserver(
      [&](const Program::Launch &launch, size_t, TensorView &tensor) {
        if (&launch == &program.launches.front())
          tensor.data = other.bytes.data();
        return Status();
      });
  EXPECT_THAT(*call(executor, {1, 2}, {1, 0}), ElementsAre(10, 12, 14));
}

TEST(Executor, GivesAwayTheMemoryThatAKernelWrote) {
  Program program = padThenDouble();
  Executor executor = *Executor::create(program, builtins(), Target::host(), 1);
  const std::byte *written = nullptr;
  executor.setObserver(notingLastWrite(written));
  HostTensor pads = HostTensor::indices({0, 0});
  std::vector<OwnedTensor> kept;
  for (double value : {1, 2, 3}) {
    HostTensor x = HostTensor::of(F32, {1}, {value});
    kept.push_back(
        executor
            .runOwning(std::array{TensorView{x.desc, x.bytes.data()},
                                  TensorView{pads.desc, pads.bytes.data()}})
            ->front());
    EXPECT_EQ(kept.back().data.get(), written);
  }
  for (size_t index = 0; index < kept.size(); ++index)
    EXPECT_EQ(*reinterpret_cast<float *>(kept[index].data.get()),
              2 * (index + 1));
}

TEST(Executor, ReportsAKernelsFailureAndAWrongNumberOfResults) {
  Registry registry = withTestOperators();
  auto errorWith = [&](const char *op, std::vector<size_t> outputs) {
    Program program = padThenDouble();
    program.launches[1].op = op;
    program.launches[1].outputs = std::move(outputs);
    Executor executor = *Executor::create(program, registry, Target::host(), 1);
    return errorOf(call(executor, {1}, {0, 0}));
  };
  EXPECT_EQ(errorWith("Refuse", {3}), "graph.mlir:3:3: Refuse: bad data");
  EXPECT_EQ(errorWith("Last", {3, 3}), "graph.mlir:3:3: Last: gives 1 result, "
                                       "expected 2 (its declared results)");
}

TEST(Executor, AKernelWritesStraightIntoItsDestination) {
  Program program = padThenDouble();
  Executor executor = *Executor::create(program, builtins(), Target::host(), 1);
  const std::byte *written = nullptr;
  executor.setObserver(notingLastWrite(written));
  HostTensor x = HostTensor::of(F32, {1}, {3});
  HostTensor pads = HostTensor::indices({0, 0});
  std::array<std::byte, 4> memory{};
  ASSERT_TRUE(executor
                  .run(std::array{TensorView{x.desc, x.bytes.data()},
                                  TensorView{pads.desc, pads.bytes.data()}},
                       std::array{Executor::Destination(memory)})
                  .ok());
  EXPECT_EQ(written, memory.data());
}

TEST(Executor, ThreadsShareAProgram) {
  Program program = padThenDouble();
  auto work = [&](double value) {
    Executor executor =
        *Executor::create(program, builtins(), Target::host(), 1);
    for (int64_t pad = 0; pad < 200; ++pad)
      EXPECT_EQ(call(executor, {value}, {pad, 0})->back(), 2 * value);
  };
  std::jthread other(work, 1);
  work(2);
}

} // namespace
} // namespace opforge::test
