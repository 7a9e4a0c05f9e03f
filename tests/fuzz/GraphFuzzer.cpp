// A random graph, through the whole pipeline, gives the values of naive loops.

#include "Context.h"
#include "Fuzzer.h"
#include "RandomGraph.h"

#include "opforge/kernels/runtime/Executor.h"
#include "opforge/ops/Passes.h"
#include "opforge/ops/host/Jit.h"
#include "opforge/ops/ir/Adapter.h"

#include <mlir/Parser/Parser.h>
#include <mlir/Pass/PassManager.h>

namespace opforge::fuzzing {
namespace {

TensorView viewOf(const Image &image) {
  return {
      {DType::F32, std::vector<Dim>(image.shape.begin(), image.shape.end())},
      std::as_bytes(std::span(image.elements)).data()};
}

bool holds(const TensorView &result, const Image &expected) {
  if (toString(result.desc) != toString(viewOf(expected).desc))
    return false;
  std::vector<float> elements(expected.elements.size());
  std::memcpy(elements.data(), result.data, std::span(elements).size_bytes());
  return elements == expected.elements;
}

} // namespace

void fuzz(std::string_view input) {
  FuzzedDataProvider bytes(reinterpret_cast<const uint8_t *>(input.data()),
                           input.size());
  std::string targetName =
      bytes.PickValueInArray({"host", "ascend910b", "ascend310p"});
  using enum npu::LayoutChoice;
  npu::LayoutChoice layout = bytes.PickValueInArray({Best, Greedy, Local});
  RandomGraph graph(bytes);

  Context context;
  std::string source = graph.source();
  auto check = [&](bool succeeded, std::string_view what) {
    require(succeeded,
            fmt::format("{}{}\non {}, with layout {}:\n{}", context.messages,
                        what, targetName, fmt::underlying(layout), source));
  };
  auto module = mlir::parseSourceString<mlir::ModuleOp>(source, &context);
  check(*module != nullptr, "not parsed");
  mlir::PassManager manager(&context);
  npu::buildCompilePipeline(manager, {.target = targetName},
                            {.layout = layout});
  check(succeeded(manager.run(*module)), "not compiled");
  mlir::FailureOr<npu::JitProgram> jit =
      npu::JitProgram::compile(*module, "main");
  check(succeeded(jit), "not linked");
  Result<Executor> executor =
      Executor::create(jit->getProgram(), npu::getRegistry(&context),
                       *Target::load(targetName), 1);
  check(executor.ok(), "no executor");

  // The second call finds the first one's values in the arena.
  auto arguments = llvm::map_to_vector(graph.arguments, viewOf);
  for (int call = 0; call < 2; ++call) {
    Status status = executor->run(arguments);
    check(status.ok(), status.ok() ? "" : status.error().message);
    for (auto [index, expected] : llvm::enumerate(graph.results))
      check(holds(executor->result(index), expected),
            expected.name + " differs");
  }
}

} // namespace opforge::fuzzing
