#include "opforge/ops/Session.h"

#include "opforge/kernels/Builtins.h"
#include "opforge/ops/driver/NamedTensors.h"
#include "opforge/ops/driver/PlanReport.h"
#include "opforge/ops/driver/SimulatedChip.h"

#include <filesystem>

namespace opforge {

using driver::Graph;

struct Session::State {
  Registry registry;
  std::vector<std::string> pluginPaths;
  driver::DiagnosticLog log;

  std::optional<std::string> path;
  /// What `path` meant when it was loaded.
  std::string absolutePath;
  LoadOptions options;
  /// Passes use a graph up. This one has met none yet, if it is set.
  std::unique_ptr<Graph> untouched;

  std::unique_ptr<Graph> compiled;
  /// Null unless it is simulated.
  std::unique_ptr<driver::SimulatedChip> chip;
  std::vector<std::string> inputNames;
  std::vector<TensorDesc> inputTypes;
  std::vector<std::string> outputNames;

  void forgetCompiled() {
    chip.reset();
    compiled.reset();
    inputTypes.clear();
  }
};

static std::optional<int64_t> ifKnown(Dim bytes) {
  return bytes.isConstant() ? std::optional(bytes.value()) : std::nullopt;
}

static std::string toAbsolute(const std::string &path) {
  std::error_code error;
  return std::filesystem::absolute(path, error);
}

static npu::Optimizations toOptimizations(const CompileOptions &options) {
  return {.fuses = options.fuses, .precision = options.precision};
}

Session::Session() : state(std::make_unique<State>()) {
  registerBuiltinOps(state->registry);
}
Session::Session(Session &&) noexcept = default;
Session &Session::operator=(Session &&) noexcept = default;
Session::~Session() = default;

Registry &Session::getRegistry() { return state->registry; }

Status Session::loadPlugin(const std::string &path) {
  OPFORGE_TRY(state->registry.loadPlugin(path));
  state->pluginPaths.push_back(path);
  return {};
}

const std::vector<std::string> &Session::getPluginPaths() const {
  return state->pluginPaths;
}
const std::vector<std::string> &Session::getInputNames() const {
  return state->inputNames;
}
const std::vector<TensorDesc> &Session::getInputTypes() const {
  return state->inputTypes;
}
const std::vector<std::string> &Session::getOutputNames() const {
  return state->outputNames;
}
std::string Session::takeWarnings() { return state->log.take(); }
void Session::printDiagnosticsTo(llvm::raw_ostream &stream) {
  state->log.echoTo(stream);
}

Status Session::load(const std::string &path, const LoadOptions &options) {
  state->forgetCompiled();
  state->untouched.reset();
  state->path.reset();
  state->inputNames.clear();
  state->outputNames.clear();
  OPFORGE_ASSIGN(state->untouched,
                 Graph::load(path, options, state->registry, state->log));
  state->path = path;
  state->absolutePath = toAbsolute(path);
  state->options = options;
  state->inputNames = state->untouched->argumentNames();
  state->outputNames = state->untouched->resultNames();
  return {};
}

Result<std::unique_ptr<Graph>> Session::takeGraph() {
  if (state->untouched)
    return std::move(state->untouched);
  if (!state->path)
    return makeError(
        "the session has no graph, expected a call of load that succeeded");
  bool hasChangedFolder = toAbsolute(*state->path) != state->absolutePath;
  return Graph::load(hasChangedFolder ? state->absolutePath : *state->path,
                     state->options, state->registry, state->log);
}

Result<std::vector<TensorShape>> Session::inferShapes() {
  OPFORGE_ASSIGN(std::unique_ptr<Graph> graph, takeGraph());
  OPFORGE_ASSIGN(std::unique_ptr<driver::GraphShapes> shapes,
                 driver::GraphShapes::infer(*graph));
  std::vector<TensorShape> tensors;
  for (const driver::NamedTensor &tensor : shapes->tensors) {
    TensorShape &entry = tensors.emplace_back(tensor.name, tensor.elementType);
    if (!tensor.desc.shape.hasRank())
      continue;
    entry.dims.emplace();
    for (Dim dim : tensor.desc.shape.dims())
      entry.dims->push_back(toString(dim));
  }
  return tensors;
}

Result<PlanSummary> Session::plan(const CompileOptions &options) {
  OPFORGE_ASSIGN(Target target,
                 driver::loadTarget(options.target, options.threads));
  OPFORGE_ASSIGN(std::unique_ptr<Graph> graph, takeGraph());
  OPFORGE_ASSIGN(
      driver::PlanReport report,
      driver::PlanReport::of(*graph, target, toOptimizations(options)));
  PlanSummary summary{{},
                      ifKnown(report.bytesMoved),
                      ifKnown(report.peakBytes),
                      report.assumedSizes};
  for (driver::LaunchReport &launch : report.launches) {
    PlanSummary::Launch &entry = summary.launches.emplace_back(
        npu::nameOf(launch.op.getResult(0)), launch.op.getOperatorName().str());
    if (npu::PlanAttr plan = launch.op.getPlanAttr()) {
      entry.engine = plan.getEngine();
      entry.bytesMoved = launch.bytesMoved.value();
    }
    if (launch.chip)
      entry.unit = toString(launch.chip->unit);
    if (launch.chip && launch.chip->estimate)
      entry.estimatedSeconds = launch.chip->estimate->seconds;
  }
  return summary;
}

Status Session::compile(const CompileOptions &options) {
  state->forgetCompiled();
  OPFORGE_ASSIGN(Target target,
                 driver::loadTarget(options.target, options.threads));
  if (options.simulates)
    OPFORGE_TRY(pto::checkRunsTiles(target));
  OPFORGE_ASSIGN(std::unique_ptr<Graph> graph, takeGraph());
  OPFORGE_TRY(graph->tile(target, toOptimizations(options)));
  std::vector<std::string> outputs = graph->resultNames();
  std::unique_ptr<driver::SimulatedChip> chip;
  if (options.simulates) {
    chip = driver::SimulatedChip::create(graph->getEntry(), target);
    OPFORGE_TRY(graph->check(mlir::success(chip != nullptr)));
  }
  OPFORGE_TRY(graph->lowerToCalls());
  OPFORGE_TRY(graph->link(target, options.threads));
  if (chip)
    OPFORGE_TRY(chip->attachTo(graph->getExecutor()));
  const Program &program = graph->getExecutor().getProgram();
  for (size_t slot : program.arguments)
    state->inputTypes.push_back(program.slots[slot].type);
  state->compiled = std::move(graph);
  state->chip = std::move(chip);
  state->outputNames = std::move(outputs);
  return {};
}

Result<std::vector<TensorView>>
Session::run(const std::vector<TensorView> &inputs) {
  if (!state->compiled)
    OPFORGE_TRY(compile());
  Executor &executor = state->compiled->getExecutor();
  OPFORGE_TRY(executor.run(inputs));
  std::vector<TensorView> results;
  results.reserve(state->outputNames.size());
  for (size_t index = 0; index < state->outputNames.size(); ++index)
    results.push_back(executor.result(index));
  return results;
}

Result<std::vector<OwnedTensor>>
Session::runOwning(const std::vector<TensorView> &inputs) {
  if (!state->compiled)
    OPFORGE_TRY(compile());
  return state->compiled->getExecutor().runOwning(inputs);
}

} // namespace opforge
