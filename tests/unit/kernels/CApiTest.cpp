#include "opforge/kernels/CApi.h"

#include "opforge/kernels/runtime/Library.h"

#include "Support.h"

#include <cmath>

namespace opforge::test {
namespace {

using testing::ElementsAre;

/// What `opforge compile` would make of a program whose launches run in order.
class Compiled {
public:
  template <size_t Launches>
  static OpforgeEntry inOrder() {
    return [](OpforgeFrame *frame) {
      for (size_t index = 0; index < Launches; ++index)
        opforge_launch(frame, index);
    };
  }

  explicit Compiled(const Program &program)
      : description(
            writeDescription({program, std::nullopt, {"x", "p"}, {"y", "z"}},
                             [](const Program::Slot &) { return 0; })),
        library{.magic = OpforgeLibrary::kMagic,
                .description = description.data(),
                .descriptionBytes = description.size(),
                .entry = program.entry} {}

  std::string description;
  OpforgeLibrary library;
};

/// y = pad(x, p), and x itself.
Program padAndIdentity() {
  return {
      .slots = {{tensor(F32, {-1})}, {tensor(I64, {2})}, {tensor(F32, {-2})}},
      .launches = {{"Pad", {}, {0, 1}, {2}, {}, "graph.mlir:2:3"}},
      .arguments = {0, 1},
      .results = {2, 0},
      .entry = Compiled::inOrder<1>()};
}

std::string messageOf(OpforgeStatus status) {
  return status == OPFORGE_ERROR ? opforge_last_error() : "no error";
}

Ints shapeOf(const OpforgeTensor &tensor) {
  return {tensor.shape, tensor.shape + tensor.rank};
}

std::vector<float> floatsOf(const OpforgeTensor &tensor) {
  const auto *data = static_cast<const float *>(tensor.data);
  int64_t count = tensor.bytes / 4;
  return {data, data + count};
}

class CApi : public testing::Test {
protected:
  ~CApi() override { close(); }

  void close() {
    opforge_model_close(std::exchange(model, nullptr));
    opforge_executor_destroy(std::exchange(executor, nullptr));
  }

  void open(const Program &program) {
    close();
    ASSERT_EQ(messageOf(opforge_model_open(&compiled.emplace(program).library,
                                           &model)),
              "no error");
    ASSERT_EQ(messageOf(opforge_executor_create(model, 1, &executor)),
              "no error");
  }

  void SetUp() override { open(padAndIdentity()); }

  OpforgeStatus infer() {
    return opforge_executor_infer(executor, inputs.data(), 2, outputs.data(),
                                  2);
  }
  std::string run(const OpforgeBuffer *buffers = nullptr) {
    return messageOf(opforge_executor_run(executor, inputs.data(), 2, buffers,
                                          outputs.data(), 2));
  }

  std::optional<Compiled> compiled;
  OpforgeModel *model = nullptr;
  OpforgeExecutor *executor = nullptr;
  std::array<float, 2> x{1, 2};
  std::array<int64_t, 2> pads{1, 0};
  int64_t two = 2;
  std::array<OpforgeTensor, 2> inputs{
      {{OPFORGE_F32, 1, &two, x.data(), sizeof(x)},
       {OPFORGE_I64, 1, &two, pads.data(), sizeof(pads)}}};
  std::array<OpforgeTensor, 2> outputs{};
};

TEST_F(CApi, DescribesInputsAndOutputs) {
  const char *name = nullptr;
  OpforgeTensor type;
  EXPECT_EQ(opforge_model_input_count(model), 2);
  ASSERT_EQ(opforge_model_input(model, 0, &name, &type), OPFORGE_OK);
  EXPECT_STREQ(name, "x");
  EXPECT_EQ(type.dtype, OPFORGE_F32);
  EXPECT_THAT(shapeOf(type), ElementsAre(OPFORGE_UNKNOWN));
  ASSERT_EQ(opforge_model_output(model, 0, nullptr, &type), OPFORGE_OK);
  EXPECT_EQ(type.rank, OPFORGE_UNKNOWN);
  EXPECT_EQ(messageOf(opforge_model_output(model, 2, &name, &type)),
            "the index is 2, expected at least 0 and below 2");
}

TEST_F(CApi, InfersFromTheValuesThatAreGiven) {
  inputs[0].data = nullptr;
  ASSERT_EQ(infer(), OPFORGE_OK);
  EXPECT_THAT(shapeOf(outputs[0]), ElementsAre(3));
  EXPECT_EQ(outputs[0].bytes, 12);
  pads = {-2, -2};
  EXPECT_THAT(messageOf(infer()), HasSubstr("graph.mlir:2:3: Pad: axis 0"));
  inputs[1].data = nullptr;
  ASSERT_EQ(infer(), OPFORGE_DEPENDS_ON_DATA);
  EXPECT_THAT(shapeOf(outputs[0]), ElementsAre(OPFORGE_UNKNOWN));
  EXPECT_EQ(outputs[1].bytes, 8);
}

TEST_F(CApi, WritesIntoTheCallersBuffers) {
  std::array<float, 6> memory{9, 9, 9, 9, 9, 9};
  std::array<OpforgeBuffer, 2> buffers{{{memory.data(), 8}, {&memory[4], 8}}};
  EXPECT_EQ(
      run(buffers.data()),
      "the buffer of result 0 has 8 bytes, expected at least 12 for f32[3]");
  EXPECT_THAT(memory, testing::Each(9));
  buffers[0].bytes = 16;
  EXPECT_EQ(run(buffers.data()), "no error");
  EXPECT_THAT(memory, ElementsAre(0, 1, 2, 9, 1, 2));
  buffers[0].bytes = 20;
  EXPECT_THAT(run(buffers.data()), HasSubstr("overlaps that of result 0"));
  buffers[0] = {x.data(), sizeof(x)};
  EXPECT_THAT(run(buffers.data()), HasSubstr("overlaps argument 0"));
}

TEST_F(CApi, AnOutputMayBeTheNextInput) {
  opforge_model_close(std::exchange(model, nullptr));
  pads = {0, 30};
  ASSERT_EQ(run(), "no error");
  pads = {1, -11};
  for (int round = 0; round < 2; ++round) {
    inputs[0] = outputs[0];
    ASSERT_EQ(run(), "no error");
    EXPECT_NE(outputs[0].data, inputs[0].data);
  }
  EXPECT_THAT(floatsOf(outputs[0]),
              ElementsAre(0, 0, 1, 2, 0, 0, 0, 0, 0, 0, 0, 0));
}

TEST_F(CApi, DiagnosesBadInputs) {
  auto with = [&](auto field, auto value) {
    auto old = std::exchange(inputs[0].*field, value);
    std::string message = run();
    inputs[0].*field = old;
    return message;
  };
  const int64_t negative = -1;
  EXPECT_EQ(with(&OpforgeTensor::dtype, OPFORGE_I32),
            "argument 0 is i32[2], expected f32[?]");
  EXPECT_THAT(with(&OpforgeTensor::dtype, 0), HasSubstr("type code 0"));
  EXPECT_EQ(with(&OpforgeTensor::rank, 0),
            "argument 0 is f32[], expected f32[?]");
  EXPECT_EQ(with(&OpforgeTensor::rank, 99),
            "argument 0 ('x') has rank 99, expected 0 to 32");
  EXPECT_THAT(with(&OpforgeTensor::shape, nullptr), HasSubstr("null shape"));
  EXPECT_THAT(with(&OpforgeTensor::shape, &negative),
              HasSubstr("has shape [-1]"));
  EXPECT_THAT(with(&OpforgeTensor::data, nullptr), HasSubstr("null data"));
  EXPECT_THAT(with(&OpforgeTensor::bytes, 7), HasSubstr("expected at least 8"));
  EXPECT_EQ(run(), "no error");
}

TEST_F(CApi, DiagnosesBadCalls) {
  OpforgeModel *noModel = nullptr;
  OpforgeExecutor *noExecutor = nullptr;
  EXPECT_EQ(messageOf(opforge_model_open(nullptr, &noModel)),
            "'library' is null, expected a pointer");
  EXPECT_THAT(messageOf(opforge_executor_create(nullptr, 1, &noExecutor)),
              HasSubstr("'model' is null"));
  EXPECT_EQ(messageOf(opforge_executor_create(model, -1, &noExecutor)),
            "'threads' is -1, expected 0 to 1024");
  EXPECT_THAT(
      messageOf(opforge_executor_run(nullptr, nullptr, 0, nullptr, nullptr, 0)),
      HasSubstr("'executor' is null"));
  EXPECT_THAT(messageOf(opforge_executor_run(executor, nullptr, 2, nullptr,
                                             nullptr, 2)),
              HasSubstr("'inputs' is null"));
  EXPECT_EQ(messageOf(opforge_executor_run(executor, inputs.data(), 2, nullptr,
                                           nullptr, 1)),
            "the call has 1 output, expected 2");
  EXPECT_THAT(messageOf(opforge_model_load_plugin(model, "ops.so")),
              HasSubstr("the model has 1 executor"));
  opforge_executor_destroy(std::exchange(executor, nullptr));
  EXPECT_THAT(messageOf(opforge_model_load_plugin(model, "gone.so")),
              HasSubstr("cannot load the plugin 'gone.so'"));
}

TEST_F(CApi, BlockedTensorsCarryTheirLayouts) {
  Program program = padAndIdentity();
  program.slots[0].type =
      *TensorDesc::inLayout(F32, Shape::fromSizes(Ints{1, -1, 1, 1}),
                            {Format::NCHW, Format::NC1HWC0, 2});
  program.launches = {{"TransData",
                       {{"src_format", std::string("NC1HWC0")},
                        {"dst_format", std::string("NCHW")}},
                       {0},
                       {2}}};
  open(program);
  Ints storage{1, 1, 1, 1, 2};
  inputs[0].rank = 5;
  inputs[0].shape = storage.data();
  EXPECT_THAT(run(), HasSubstr("has no layout, expected one with its origin"));
  Ints origin{1, 1, 1, 1};
  OpforgeLayout layout{"NC1HWC0", "NCHW", 2, 1, 4, origin.data()};
  inputs[0].layout = &layout;
  ASSERT_EQ(run(), "no error");
  EXPECT_THAT(floatsOf(outputs[0]), ElementsAre(1));
  EXPECT_EQ(outputs[0].layout, nullptr);
  EXPECT_EQ(shapeOf(outputs[1]), storage);
  EXPECT_STREQ(outputs[1].layout->format, "NC1HWC0");
  origin[1] = 3;
  EXPECT_THAT(run(), HasSubstr("does not fit its layout"));
  layout.c0 = 0;
  EXPECT_THAT(run(), HasSubstr("does not fit its layout"));
}

TEST(Library, KeepsEveryKindOfAttribute) {
  Program program = padAndIdentity();
  program.launches[0].attributes = {{"a", true},
                                    {"b", number(int64_t{-3})},
                                    {"c", number(~uint64_t{0})},
                                    {"d", number(-HUGE_VAL)},
                                    {"e", std::string("\"\xFF")},
                                    {"f", Ints{1, -1}},
                                    {"g", Floats{0.1}},
                                    {"h", BF16},
                                    {"i", Floats{}}};
  Compiled compiled(program);
  EXPECT_EQ(
      readLibrary(compiled.library)->program.launches[0].attributes.entries(),
      program.launches[0].attributes.entries());
}

TEST(Library, RefusesDamage) {
  auto readWith = [](const std::string &part, const std::string &damaged) {
    Compiled compiled(padAndIdentity());
    compiled.description.replace(compiled.description.find(part), part.size(),
                                 damaged);
    return errorOf(readLibrary(compiled.library));
  };
  EXPECT_THAT(readWith(R"("version":2)", R"("version":0)"),
              HasSubstr("damaged: it has format version 0"));
  EXPECT_THAT(readWith("[0,1]", "[0,7]"),
              HasSubstr("damaged: it names slot 7"));
  EXPECT_THAT(readWith("f32", "f33"),
              HasSubstr("'f33' is not an element type"));
  EXPECT_THAT(readWith("moves", "mover"), HasSubstr("'moves' not found"));
  EXPECT_THAT(readWith("{", "?"), HasSubstr("the library is damaged"));
  EXPECT_THAT(errorOf(readLibrary({})), HasSubstr("not one of opforge's"));
  Program program = padAndIdentity();
  std::byte constant{};
  program.slots[1].constant = &constant;
  EXPECT_THAT(errorOf(readLibrary(Compiled(program).library)),
              HasSubstr("does not lie within its 0 bytes"));
}

} // namespace
} // namespace opforge::test
