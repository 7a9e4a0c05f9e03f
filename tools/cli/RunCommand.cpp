// `opforge run`: compiles a function, and runs it on .npy files.

#include "opforge/ops/driver/Diagnostics.h"
#include "opforge/ops/driver/Graph.h"
#include "opforge/registry/support/Text.h"
#include "opforge/tools/cli/Arguments.h"
#include "opforge/tools/cli/Command.h"
#include "opforge/tools/cli/Simulation.h"
#include "opforge/tools/cli/TensorFlags.h"
#include "opforge/tools/compare/Comparison.h"
#include "opforge/tools/io/Dump.h"
#include "opforge/tools/io/Npy.h"
#include "opforge/tools/report/Json.h"
#include "opforge/tools/report/Summary.h"

#include <llvm/ADT/ScopeExit.h>

#include <chrono>

using namespace mlir;

namespace opforge::tools {
namespace {

constexpr int64_t kMaxRepeats = 100'000'000;

class Stopwatch {
public:
  /// The seconds since the last lap.
  double lap() {
    auto before = start;
    start = std::chrono::steady_clock::now();
    return std::chrono::duration<double>(start - before).count();
  }

private:
  std::chrono::steady_clock::time_point start =
      std::chrono::steady_clock::now();
};

/// In seconds.
struct Times {
  double load = 0;
  double compile = 0;
  /// The first call also plans and allocates, so repeats are timed after it.
  double first = 0;
  double median = 0;
};

Status timeCalls(Executor &executor, ArrayRef<TensorView> arguments,
                 int64_t repeats, Times &times,
                 llvm::function_ref<void()> before) {
  std::vector<double> calls(1 + repeats);
  Stopwatch watch;
  for (double &seconds : calls) {
    before();
    OPFORGE_TRY(executor.run(arguments));
    seconds = watch.lap();
  }
  times.first = calls.front();
  if (repeats > 0)
    calls.erase(calls.begin());
  std::ranges::sort(calls);
  times.median = (calls[(calls.size() - 1) / 2] + calls[calls.size() / 2]) / 2;
  return {};
}

/// The file may hold the result's storage or, for a blocked result, its origin,
/// and in any element type.
Result<Comparison> compareWithFile(const TensorView &result,
                                   const std::string &path,
                                   const ToleranceFlags &tolerances) {
  OPFORGE_ASSIGN(TensorFile file,
                 TensorFile::read(path, result.desc.dtype, /*insists=*/false));
  LaidOutTensor actual = LaidOutTensor::of(result);
  bool holdsStorage =
      file.isRaw || meet(file.desc().shape, result.desc.storageShape());
  bool holdsOrigin =
      result.desc.blocking && meet(file.desc().shape, result.desc.shape);
  if (!holdsStorage && !holdsOrigin)
    return makeError("'{}' has shape {}, expected that of the result, {}", path,
                     file.desc().shape, result.desc);
  auto compareAs = [&](const Layout &layout) -> Result<Comparison> {
    OPFORGE_ASSIGN(LaidOutTensor expected, file.as(actual.origin, layout));
    return Comparison::explained(actual, expected, tolerances.get());
  };
  if (holdsStorage && holdsOrigin)
    driver::printMessage(
        llvm::errs(), DiagnosticSeverity::Note, "",
        fmt::format("'{}' has the shape of both the result's storage and its "
                    "origin, and "
                    "is read as the storage unless the origin fits better",
                    path));
  OPFORGE_ASSIGN(
      Comparison best,
      compareAs(holdsStorage ? actual.layout : Layout{actual.layout.origin}));
  if (best.bad == 0 || !holdsStorage || !holdsOrigin)
    return best;
  OPFORGE_ASSIGN(Comparison other, compareAs({actual.layout.origin}));
  return other.bad < best.bad ? other : best;
}

class RunCommand : public TargetCommand {
public:
  RunCommand()
      : TargetCommand("run", "Compile a function and run it on .npy files") {}

  Status run() override {
    // It holds IR, and so must go before the graph does.
    std::unique_ptr<driver::Graph> graph;
    llvm::scope_exit forget([&] { simulation.reset(); });
    OPFORGE_TRY(checkFlags());
    auto threadCount = static_cast<int>(threads);
    OPFORGE_ASSIGN(Target target, driver::loadTarget(targetName, threadCount));

    Stopwatch watch;
    OPFORGE_ASSIGN(graph, loadGraph(namesIn(inputs)));
    Times times{.load = watch.lap()};
    OutputFiles files;
    spareSources(*graph, files);
    for (const std::string &path : expected)
      files.spare(path, "an expected result");
    for (const std::string &path : outputs)
      OPFORGE_TRY(files.checkSpared(path));
    OPFORGE_TRY(files.checkSpared(trace));
    if (pto::isKernel(graph->getEntry()))
      return runKernel(graph->getEntry(), target, times, files);
    // A dump is of every tensor, and as it was written unless a flag says not.
    noFuse = noFuse || !dumpFolder.empty();
    if (!dumpFolder.empty() && layout.getNumOccurrences() == 0)
      layout = npu::LayoutChoice::None;
    OPFORGE_TRY(graph->tile(target, optimizations()));
    func::FuncOp entry = graph->getEntry();
    std::string name = entry.getName().str();
    std::vector<std::string> results = graph->resultNames();
    OPFORGE_ASSIGN(std::vector<Parameter> parameters, readParameters(entry));
    if (!dumpFolder.empty())
      layers.emplace(*graph);
    if (simulates) {
      OPFORGE_ASSIGN(simulation,
                     Simulation::create(entry, target, !trace.empty()));
    }
    OPFORGE_TRY(graph->lowerToCalls());
    times.compile = watch.lap();
    OPFORGE_TRY(checkFileCounts(name, results.size()));
    OPFORGE_ASSIGN(std::vector<Tensor> tensors, load(parameters));
    watch.lap();
    OPFORGE_TRY(graph->link(target, threadCount));
    Executor &executor = graph->getExecutor();
    times.compile += watch.lap();
    if (simulation)
      OPFORGE_TRY(simulation->attachTo(executor));
    return execute(executor, viewsOf(tensors), results, times, files);
  }

private:
  static SmallVector<TensorView> viewsOf(ArrayRef<Tensor> tensors) {
    return llvm::map_to_vector(tensors, std::mem_fn(&Tensor::view));
  }

  Result<std::vector<Tensor>> load(ArrayRef<Parameter> parameters) const {
    return loadArguments(parameters, inputs,
                         randomInputs ? std::optional<uint64_t>(seed)
                                      : std::nullopt);
  }

  Status checkFileCounts(StringRef function, size_t results) const {
    for (const cl::list<std::string> *files :
         {std::addressof(outputs), std::addressof(expected)})
      if (!files->empty() && files->size() != results)
        return makeError(
            "got {}, expected {} (the results of @{})",
            countOf(files->size(), "--" + files->ArgStr.str() + " file"),
            results, function.str());
    return {};
  }

  /// A tile program that was written by hand.
  Status runKernel(func::FuncOp kernel, const Target &target, Times times,
                   OutputFiles &files) {
    if (!simulates || repeat > 0 || !dumpFolder.empty())
      return makeError("@{} is a tile program, expected --simulate, and "
                       "neither --repeat nor --dump",
                       kernel.getName().str());
    OPFORGE_ASSIGN(simulation,
                   Simulation::create(kernel, target, !trace.empty()));
    std::vector<std::string> names = Simulation::resultNamesOf(kernel);
    OPFORGE_TRY(checkFileCounts(kernel.getName(), names.size()));
    OPFORGE_ASSIGN(std::vector<Tensor> tensors,
                   load(Simulation::parametersOf(kernel)));
    Stopwatch watch;
    OPFORGE_ASSIGN(std::vector<Tensor> results,
                   simulation->runKernel(viewsOf(tensors)));
    times.first = times.median = watch.lap();
    return deliver(viewsOf(results), names, times, files);
  }

  Status checkFlags() const {
    for (auto [flag, most] :
         {std::pair{&threads, kMaxCores}, std::pair{&repeat, kMaxRepeats}})
      if (flag->getNumOccurrences() > 0 && (*flag < 1 || *flag > most))
        return makeError("--{} is {}, expected 1 to {}", flag->ArgStr.str(),
                         flag->getValue(), most);
    if (!trace.empty() && !simulates)
      return makeError("got --trace, expected --simulate with it");
    if (tolerances.get() && expected.empty())
      return makeError("got a tolerance, expected --expect with it");
    return tolerances.check();
  }

  Status execute(Executor &executor, ArrayRef<TensorView> arguments,
                 ArrayRef<std::string> names, Times times, OutputFiles &files) {
    if (layers)
      OPFORGE_TRY(runDumping(*layers, arguments, files));
    OPFORGE_TRY(timeCalls(executor, arguments, repeat, times, [&] {
      if (simulation)
        simulation->forgetRuns();
    }));
    if (simulation)
      simulation->finishRuns();
    return deliver(llvm::map_to_vector(
                       llvm::seq(names.size()),
                       [&](size_t index) { return executor.result(index); }),
                   names, times, files);
  }

  Status deliver(ArrayRef<TensorView> results, ArrayRef<std::string> names,
                 const Times &times, OutputFiles &files) const {
    std::vector<Comparison> comparisons;
    for (auto [index, path] : llvm::enumerate(expected)) {
      OPFORGE_ASSIGN(comparisons.emplace_back(),
                     compareWithFile(results[index], path, tolerances));
    }
    for (auto [index, path] : llvm::enumerate(outputs))
      OPFORGE_TRY(writeNpy(files, path, results[index]));
    if (!trace.empty())
      OPFORGE_TRY(files.write(trace, [&](llvm::raw_ostream &stream) {
        simulation->printTrace(stream);
      }));
    // Results that differ from those expected are still saved: that is when
    // they are wanted most.
    OPFORGE_TRY(files.commit());

    if (asJson)
      reportJson(results, names, comparisons, times);
    else
      report(results, names, comparisons, times.median);
    for (auto [name, path, comparison] :
         llvm::zip(names, expected, comparisons))
      if (comparison.bad > 0)
        return makeError("result '{}' differs from '{}' in {}", name, path,
                         countOf(comparison.bad, "element"));
    return {};
  }

  /// A call of its own, so that writing files is never timed.
  Status runDumping(const LayerRunner &runner, ArrayRef<TensorView> arguments,
                    OutputFiles &files) const {
    // --output may name an input's file, but a dump's names are not the user's.
    OutputFiles sources;
    spareInputs(inputs, sources);
    Dump dump(dumpFolder, files, sources);
    OPFORGE_TRY(dump.start());
    for (auto [input, argument] :
         llvm::zip_equal(runner.getInputs(), arguments))
      OPFORGE_TRY(dump.add(input, argument));
    OPFORGE_TRY(runner.run(arguments, std::bind_front(&Dump::add, &dump)));
    return dump.finish();
  }

  void reportJson(ArrayRef<TensorView> results, ArrayRef<std::string> names,
                  ArrayRef<Comparison> comparisons, const Times &times) const {
    json::Array described;
    for (auto [index, name] : llvm::enumerate(names)) {
      json::Object result = toJson(results[index].desc);
      result["name"] = json::fixUTF8(name);
      if (!comparisons.empty())
        result["comparison"] = comparisons[index].toJson();
      described.emplace_back(std::move(result));
    }
    json::Object report{{"load_seconds", times.load},
                        {"compile_seconds", times.compile},
                        {"first_seconds", times.first},
                        {"median_seconds", times.median},
                        {"results", std::move(described)}};
    if (simulation)
      simulation->getRuns().addTo(report);
    printJson(std::move(report));
  }

  void report(ArrayRef<TensorView> results, ArrayRef<std::string> names,
              ArrayRef<Comparison> comparisons, double seconds) const {
    for (auto [index, name] : llvm::enumerate(names)) {
      if (!comparisons.empty()) {
        llvm::outs() << fmt::format("{}: {}\n", escapeControls(name),
                                    results[index].desc);
        printTable(llvm::outs(),
                   comparisons[index].describe({name, expected[index]}));
      } else if (outputs.empty()) {
        printSummary(llvm::outs(), name, results[index]);
      }
    }
    if (simulation && !llvm::is_contained(outputs, "-"))
      simulation->getRuns().print(llvm::outs());
    if (repeat > 0)
      llvm::outs() << fmt::format("median of {}: {:.3f} us\n",
                                  countOf(repeat.getValue(), "call"),
                                  seconds * 1e6);
  }

  cl::list<std::string> expected{
      "expect", cl::desc("Compare the next result with this file"),
      cl::value_desc("Y.npy"), cl::sub(subcommand)};
  ToleranceFlags tolerances{subcommand};
  cl::opt<std::string> dumpFolder{
      "dump", cl::desc("Save every tensor that an op makes, by name"),
      cl::value_desc("folder"), cl::sub(subcommand)};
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
  cl::opt<bool> simulates{
      "simulate",
      cl::desc("Run the chip's tile programs, as strictly as it would"),
      cl::sub(subcommand)};
  cl::opt<std::string> trace{
      "trace",
      cl::desc(
          "With --simulate, save each pipe's estimated timeline for Chrome"),
      cl::value_desc("FILE.json"), cl::sub(subcommand)};
  std::unique_ptr<Simulation> simulation;
  /// Set for a dump.
  std::optional<LayerRunner> layers;
  cl::opt<bool> asJson{
      "json", cl::desc("Print the time and the results' types as JSON"),
      cl::sub(subcommand)};
};

} // namespace

std::unique_ptr<Command> makeRunCommand() {
  return std::make_unique<RunCommand>();
}

} // namespace opforge::tools
