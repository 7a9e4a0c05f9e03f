// `opforge run`: compiles a function, and runs it on .npy files.

#include "opforge/kernels/Parallel.h"
#include "opforge/ops/Adapter.h"
#include "opforge/ops/Jit.h"
#include "opforge/registry/Log.h"
#include "opforge/registry/Text.h"
#include "opforge/tools/Arguments.h"
#include "opforge/tools/Command.h"
#include "opforge/tools/Graph.h"
#include "opforge/tools/Json.h"
#include "opforge/tools/Npy.h"
#include "opforge/tools/Summary.h"

#include <chrono>

using namespace mlir;

namespace opforge::tools {
namespace {

constexpr int64_t kMaxRepeats = 100'000'000;

Result<double> timeCall(Executor &executor, ArrayRef<TensorView> arguments) {
  auto start = std::chrono::steady_clock::now();
  OPFORGE_TRY(executor.run(arguments));
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

std::vector<std::string> resultNames(func::FuncOp function) {
  std::vector<std::string> names;
  for (auto [index, value] :
       llvm::enumerate(function.front().getTerminator()->getOperands())) {
    std::string name = nameOf(value);
    names.push_back(name.empty() ? fmt::format("result{}", index) : name);
  }
  return names;
}

class RunCommand : public GraphCommand {
public:
  RunCommand()
      : GraphCommand("run", "Compile a function and run it on .npy files") {}

  Status run() override {
    OPFORGE_TRY(checkCounts());
    OPFORGE_ASSIGN(Target target, Target::load(targetName));
    int threadCount = threads.getNumOccurrences() > 0
                          ? static_cast<int>(threads)
                          : std::min<int>(defaultThreadCount(), kMaxCores);
    if (toLower(targetName) == "host")
      target.cores = threadCount;

    OPFORGE_ASSIGN(std::unique_ptr<Graph> graph, Graph::load(file, entryName));
    OPFORGE_TRY(graph->tile(target));
    func::FuncOp entry = graph->getEntry();
    std::string name = entry.getName().str();
    std::vector<std::string> results = resultNames(entry);
    OPFORGE_ASSIGN(std::vector<Parameter> parameters, readParameters(entry));
    OPFORGE_TRY(graph->lowerToCalls());
    if (!outputs.empty() && outputs.size() != results.size())
      return makeError("got {}, expected {} (the results of @{})",
                       countOf(outputs.size(), "--output file"), results.size(),
                       name);
    OPFORGE_ASSIGN(std::vector<Tensor> tensors,
                   loadArguments(parameters, inputs,
                                 randomInputs ? std::optional<uint64_t>(seed)
                                              : std::nullopt));

    FailureOr<npu::JitProgram> jit =
        npu::JitProgram::compile(graph->getModule(), name);
    if (failed(jit))
      return Error();
    log(LogLevel::Info,
        fmt::format("compiled @{} for {}; launches: {}, threads: {}", name,
                    target.name, jit->getProgram().launches.size(),
                    threadCount));
    OPFORGE_ASSIGN(
        Executor executor,
        Executor::create(jit->getProgram(),
                         npu::getRegistry(graph->getModule().getContext()),
                         target, threadCount));
    OPFORGE_ASSIGN(double seconds,
                   measure(executor, llvm::map_to_vector(
                                         tensors, [](const Tensor &tensor) {
                                           return tensor.view;
                                         })));

    OutputFiles files;
    for (auto [index, path] : llvm::enumerate(outputs))
      OPFORGE_TRY(writeNpy(files, path, executor.result(index)));
    OPFORGE_TRY(files.commit());
    report(executor, results, seconds);
    return {};
  }

private:
  Status checkCounts() const {
    for (auto [flag, most] :
         {std::pair{&threads, kMaxCores}, std::pair{&repeat, kMaxRepeats}})
      if (flag->getNumOccurrences() > 0 && (*flag < 1 || *flag > most))
        return makeError("--{} is {}, expected 1 to {}", flag->ArgStr.str(),
                         flag->getValue(), most);
    return {};
  }

  /// Runs the program, and returns the time of a call.
  Result<double> measure(Executor &executor,
                         ArrayRef<TensorView> arguments) const {
    // The first call also plans and allocates, so repeats are timed after it.
    OPFORGE_ASSIGN(double first, timeCall(executor, arguments));
    std::vector<double> times(repeat);
    for (double &seconds : times) {
      OPFORGE_ASSIGN(seconds, timeCall(executor, arguments));
    }
    if (times.empty())
      return first;
    std::ranges::sort(times);
    return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  }

  void report(const Executor &executor, ArrayRef<std::string> names,
              double seconds) const {
    if (asJson) {
      json::Array results;
      for (auto [index, name] : llvm::enumerate(names)) {
        TensorDesc desc = executor.result(index).desc;
        results.emplace_back(json::Object{{"name", json::fixUTF8(name)},
                                          {"dtype", toJson(desc.dtype)},
                                          {"shape", toJson(desc.shape)}});
      }
      return printJson(json::Object{{"median_seconds", seconds},
                                    {"results", std::move(results)}});
    }
    if (outputs.empty())
      for (auto [index, name] : llvm::enumerate(names))
        printSummary(llvm::outs(), name, executor.result(index));
    if (repeat > 0)
      llvm::outs() << fmt::format("median of {}: {:.3f} us\n",
                                  countOf(repeat.getValue(), "call"),
                                  seconds * 1e6);
  }

  cl::list<std::string> inputs{
      "input", cl::desc("The next argument, or the named one"),
      cl::value_desc("[name=]X.npy"), cl::sub(subcommand)};
  cl::list<std::string> outputs{
      "output",
      cl::desc("Where the next result goes; with none, results are summarised"),
      cl::value_desc("Y.npy"), cl::sub(subcommand)};
  cl::opt<bool> randomInputs{
      "random-inputs", cl::desc("Make up the arguments that have no --input"),
      cl::sub(subcommand)};
  cl::opt<uint64_t> seed{"seed",
                         cl::desc("The seed of --random-inputs (default: 0)"),
                         cl::value_desc("N"), cl::sub(subcommand)};
  cl::opt<int64_t> threads{
      "threads", cl::desc("The most threads to use (default: every core)"),
      cl::value_desc("N"), cl::sub(subcommand)};
  cl::opt<int64_t> repeat{"repeat",
                          cl::desc("Time N more calls, and print their median"),
                          cl::value_desc("N"), cl::sub(subcommand)};
  cl::opt<bool> asJson{
      "json", cl::desc("Print the time and the results' types as JSON"),
      cl::sub(subcommand)};
};

} // namespace

std::unique_ptr<Command> makeRunCommand() {
  return std::make_unique<RunCommand>();
}

} // namespace opforge::tools
