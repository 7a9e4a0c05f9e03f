#include "opforge/ops/driver/Graph.h"

#include "opforge/ops/Dialect.h"
#include "opforge/ops/Init.h"
#include "opforge/ops/Passes.h"
#include "opforge/ops/driver/DimBounds.h"
#include "opforge/ops/driver/Limits.h"
#include "opforge/ops/driver/SourceFile.h"
#include "opforge/ops/ir/Locations.h"
#include "opforge/ops/transforms/Inlining.h"
#include "opforge/registry/Log.h"
#include "opforge/registry/support/Text.h"

#include <mlir/AsmParser/AsmParser.h>
#include <mlir/AsmParser/AsmParserState.h>
#include <mlir/Bytecode/BytecodeReader.h>
#include <mlir/InitAllDialects.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Transforms/Passes.h>

using namespace mlir;

namespace opforge::driver {
namespace {

class OperatorsExtension
    : public DialectExtension<OperatorsExtension, npu::NpuDialect> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(OperatorsExtension)

  explicit OperatorsExtension(const Registry &operators)
      : operators(operators) {}
  void apply(MLIRContext *, npu::NpuDialect *dialect) const override {
    dialect->getRegistry() = operators;
  }

private:
  const Registry &operators;
};

DialectRegistry allDialects(const Registry &operators) {
  // All of upstream parses, so that an op we cannot lower is refused by name.
  DialectRegistry registry;
  registerAllDialects(registry);
  registerDialects(registry);
  registerOperators(registry, operators);
  return registry;
}

std::string ssaName(llvm::SMRange definition) {
  StringRef name(definition.Start.getPointer(),
                 definition.End.getPointer() - definition.Start.getPointer());
  return name.consume_front("%") ? name.str() : "";
}

/// A name in the source's own location wins.
Location named(Location loc, ArrayRef<std::string> names) {
  return isa<NameLoc>(loc) || names.empty() || names.front().empty()
             ? loc
             : npu::withResultNames(loc, names);
}

/// The parser drops SSA names. Keeping them in locations lets flags and tables
/// use them.
void keepNames(const AsmParserState &state) {
  for (const AsmParserState::BlockDefinition &block : state.getBlockDefs())
    for (auto [argument, definition] :
         llvm::zip(block.block->getArguments(), block.arguments))
      argument.setLoc(named(argument.getLoc(), ssaName(definition.loc)));
  for (const AsmParserState::OperationDefinition &op : state.getOpDefs()) {
    std::vector<std::string> names(op.op->getNumResults());
    // Each group overwrites the tail of the one before.
    for (const auto &[start, definition] : op.resultGroups)
      for (size_t index = start;
           index < names.size() &&
           (index == start || op.resultGroups.size() < names.size());
           ++index)
        names[index] =
            ssaName(definition.loc) +
            (index == start ? "" : fmt::format("#{}", index - start));
    op.op->setLoc(named(op.op->getLoc(), names));
  }
}

/// A place in a model has no source line to show. Any other is left to the
/// source manager.
LogicalResult printModelDiagnostic(llvm::raw_ostream &stream,
                                   Diagnostic &diagnostic) {
  Location loc = diagnostic.getLocation();
  if (loc->findInstanceOf<FileLineColLoc>() || !loc->findInstanceOf<NameLoc>())
    return failure();
  printMessage(stream, diagnostic.getSeverity(), npu::describePlace(loc),
               diagnostic.str());
  for (Diagnostic &note : diagnostic.getNotes())
    printMessage(stream, note.getSeverity(),
                 npu::describePlace(note.getLocation()), note.str());
  return success();
}

} // namespace

void registerOperators(DialectRegistry &dialects, const Registry &operators) {
  dialects.addExtension(TypeID::get<OperatorsExtension>(),
                        std::make_unique<OperatorsExtension>(operators));
}

static int countThreads(int asked) {
  return asked > 0 ? asked : std::min<int>(defaultThreadCount(), kMaxCores);
}

Result<Target> loadTarget(const std::string &name, int threads) {
  if (threads < 0 || threads > kMaxCores)
    return makeError("got {} threads, expected 1 to {}, or 0 for every core",
                     threads, kMaxCores);
  OPFORGE_ASSIGN(Target target, Target::load(name));
  if (toLower(name) == "host")
    target.cores = countThreads(threads);
  return target;
}

Graph::Graph(const Registry &operators, DiagnosticLog &log)
    : log(log),
      context(allDialects(operators), MLIRContext::Threading::DISABLED),
      diagnostics(sources, &context, log) {
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([&log](Diagnostic &diagnostic) {
    return printModelDiagnostic(log, diagnostic);
  });
}

Status Graph::check(LogicalResult result) {
  return succeeded(result)
             ? Status()
             : Error{.message = log.take(), .kind = Error::Kind::Diagnostics};
}

LogicalResult Graph::parse() {
  const llvm::MemoryBuffer &source =
      *sources.getMemoryBuffer(sources.getMainFileID());
  ParserConfig config(&context);
  Block block;
  AsmParserState state;
  if (failed(isBytecode(source)
                 ? readBytecodeFile(source, &block, config)
                 : parseAsmSourceFile(sources, &block, config, &state)))
    return failure();
  keepNames(state);
  module = mlir::detail::constructContainerOpForParserIfNecessary<ModuleOp>(
      &block, &context,
      FileLineColLoc::get(&context, source.getBufferIdentifier(), 0, 0));
  return success(*module != nullptr);
}

Status Graph::selectEntry(const std::string &path, const std::string &name) {
  auto functions = llvm::filter_to_vector(
      module->getOps<func::FuncOp>(),
      [](func::FuncOp function) { return !function.isExternal(); });
  if (functions.empty())
    return makeError("'{}' defines no function, expected a func.func to run",
                     path);
  StringRef wanted = name.empty() ? "main" : StringRef(name).ltrim('@');
  auto matches = llvm::filter_to_vector(functions, [&](func::FuncOp function) {
    return function.getName() == wanted;
  });
  if (matches.empty() && name.empty())
    matches = llvm::filter_to_vector(
        functions, [](func::FuncOp function) { return function.isPublic(); });
  if (matches.size() != 1) {
    auto names = llvm::map_to_vector(functions, [](func::FuncOp function) {
      return function.getName().str();
    });
    return makeError("'{}' has no function @{}, expected --entry to name {}",
                     path, wanted.str(), listAlternatives(names));
  }
  entry = matches.front();
  entryName = entry.getName();
  // Whatever the entry does not call can then be dropped.
  for (func::FuncOp function : functions)
    function.setVisibility(function == entry
                               ? SymbolTable::Visibility::Public
                               : SymbolTable::Visibility::Private);
  return {};
}

Result<std::unique_ptr<Graph>> Graph::load(const std::string &path,
                                           const LoadOptions &options,
                                           const Registry &operators,
                                           DiagnosticLog &log) {
  std::unique_ptr<Graph> graph(new Graph(operators, log));
  std::unique_ptr<llvm::MemoryBuffer> source;
  if (!StringRef(path).ends_with_insensitive(".onnx")) {
    OPFORGE_ASSIGN(source, readSource(path, options.contents));
  }
  // A model may be called .pb too. No MLIR starts with the tag of `ir_version`.
  bool isModel =
      !source || (path != "-" && source->getBuffer().starts_with("\x08"));
  if (isModel) {
    graph->model = npu::importer::importModel(
        {path, options.contents}, &graph->context, options.keptInputs);
    OPFORGE_TRY(graph->check(success(graph->model.has_value())));
    graph->module = std::move(graph->model->module);
  } else {
    OPFORGE_TRY(checkNesting(*source, graph->context.getDialectRegistry()));
    graph->sources.AddNewSourceBuffer(std::move(source), llvm::SMLoc());
    OPFORGE_TRY(graph->check(graph->parse()));
  }
  OPFORGE_TRY(graph->selectEntry(path, options.entry));
  OPFORGE_TRY(applyDimBounds(graph->entry, options.dims));
  return graph;
}

std::vector<std::string> Graph::argumentNames() {
  std::vector<std::string> names;
  for (Value argument : entry.getArguments())
    names.push_back(npu::nameOf(argument));
  return names;
}

std::vector<std::string> Graph::resultNames() {
  std::vector<std::string> names;
  for (auto [index, value] :
       llvm::enumerate(entry.front().getTerminator()->getOperands())) {
    auto given = entry.getResultAttrOfType<StringAttr>(
        index, npu::importer::kResultNameAttr);
    std::string name = given ? given.str() : npu::nameOf(value);
    names.push_back(name.empty() ? fmt::format("result{}", index) : name);
  }
  return names;
}

Status Graph::inlineCalls() {
  PassManager manager(&context);
  npu::addInliner(manager);
  return check(manager.run(*module));
}

Status Graph::inferShapes() {
  PassManager manager(&context);
  manager.addPass(createSymbolDCEPass());
  npu::buildGraphPipeline(manager);
  return check(manager.run(*module));
}

Status Graph::tile(const Target &target, npu::Optimizations optimizations) {
  npu::importer::eraseUnusedUnrunnable(*module);
  OPFORGE_TRY(check(npu::importer::checkRunnable(*module)));
  OPFORGE_TRY(inferShapes());
  PassManager manager(&context);
  // The passes may return another value in place of one that has a name.
  for (auto [index, value] :
       llvm::enumerate(entry.front().getTerminator()->getOperands()))
    if (std::string name = npu::nameOf(value);
        !name.empty() && entry.getBody().hasOneBlock() &&
        !entry.getResultAttr(index, npu::importer::kResultNameAttr))
      entry.setResultAttr(index, npu::importer::kResultNameAttr,
                          StringAttr::get(&context, name));
  optimizations.releasesWeights = true;
  npu::buildLaunchPipeline(manager, target, optimizations);
  return check(manager.run(*module));
}

Status Graph::lowerToCalls() {
  PassManager manager(&context);
  manager.addPass(npu::createLowerToCallsPass());
  return check(manager.run(*module));
}

Status Graph::link(const Target &target, int threads) {
  FailureOr<npu::JitProgram> compiled =
      npu::JitProgram::compile(*module, entryName);
  OPFORGE_TRY(check(compiled));
  const Program &program = jit.emplace(std::move(*compiled)).getProgram();
  opforge::log(LogLevel::Info,
               fmt::format("compiled @{} for {}; launches: {}, threads: {}",
                           entryName, target.name, program.launches.size(),
                           countThreads(threads)));
  OPFORGE_ASSIGN(executor, Executor::create(program, npu::getRegistry(&context),
                                            target, countThreads(threads)));
  return {};
}

} // namespace opforge::driver
