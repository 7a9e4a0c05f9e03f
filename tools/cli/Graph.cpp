#include "opforge/tools/cli/Graph.h"

#include "opforge/ops/Init.h"
#include "opforge/ops/Passes.h"
#include "opforge/ops/ir/Locations.h"
#include "opforge/ops/transforms/Inlining.h"
#include "opforge/registry/support/Text.h"
#include "opforge/tools/cli/Limits.h"
#include "opforge/tools/cli/Main.h"
#include "opforge/tools/cli/Messages.h"
#include "opforge/tools/io/Files.h"

#include <mlir/AsmParser/AsmParser.h>
#include <mlir/AsmParser/AsmParserState.h>
#include <mlir/Bytecode/BytecodeReader.h>
#include <mlir/InitAllDialects.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Transforms/Passes.h>

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

using namespace mlir;

namespace opforge::tools {
namespace {

DialectRegistry allDialects() {
  // All of upstream parses, so that an op we cannot lower is refused by name.
  DialectRegistry registry;
  registerAllDialects(registry);
  registerDialects(registry);
  registerOperators(registry);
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
LogicalResult printModelDiagnostic(Diagnostic &diagnostic) {
  Location loc = diagnostic.getLocation();
  if (loc->findInstanceOf<FileLineColLoc>() || !loc->findInstanceOf<NameLoc>())
    return failure();
  printMessage(diagnostic.getSeverity(), npu::describePlace(loc),
               diagnostic.str());
  for (Diagnostic &note : diagnostic.getNotes())
    printMessage(note.getSeverity(), npu::describePlace(note.getLocation()),
                 note.str());
  return success();
}

/// Starting up reads some 30 MB of LLVM's relocations and symbols, which are
/// not needed again. Giving those pages back leaves that much more for weights.
void releaseStartupPages() {
  auto release = [](dl_phdr_info *library, size_t, void *) {
    auto page = static_cast<uintptr_t>(getpagesize());
    for (const auto &segment :
         std::span(library->dlpi_phdr, library->dlpi_phnum))
      if (uintptr_t start = library->dlpi_addr + segment.p_vaddr;
          segment.p_type == PT_LOAD && segment.p_flags == PF_R &&
          start % page == 0)
        madvise(std::bit_cast<void *>(start), segment.p_memsz / page * page,
                MADV_DONTNEED);
    return 0;
  };
  dl_iterate_phdr(release, nullptr);
}

Status asStatus(LogicalResult result) {
  return succeeded(result) ? Status() : Error();
}

} // namespace

Graph::Graph()
    : context(allDialects(), MLIRContext::Threading::DISABLED),
      diagnostics(sources, &context, escapedErrors()) {
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler(printModelDiagnostic);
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
  // Whatever the entry does not call can then be dropped.
  for (func::FuncOp function : functions)
    function.setVisibility(function == entry
                               ? SymbolTable::Visibility::Public
                               : SymbolTable::Visibility::Private);
  return {};
}

Result<std::unique_ptr<Graph>> Graph::load(const std::string &path,
                                           const std::string &entry,
                                           ArrayRef<std::string> keptInputs) {
  std::unique_ptr<Graph> graph(new Graph());
  if (StringRef(path).ends_with_insensitive(".onnx")) {
    releaseStartupPages();
    graph->model =
        npu::importer::importModel(path, &graph->context, keptInputs);
    OPFORGE_TRY(asStatus(success(graph->model.has_value())));
    graph->module = std::move(graph->model->module);
  } else {
    OPFORGE_ASSIGN(std::unique_ptr<llvm::MemoryBuffer> source,
                   readSource(path));
    OPFORGE_TRY(checkNesting(*source, graph->context.getDialectRegistry()));
    graph->sources.AddNewSourceBuffer(std::move(source), llvm::SMLoc());
    OPFORGE_TRY(asStatus(graph->parse()));
  }
  OPFORGE_TRY(graph->selectEntry(path, entry));
  return graph;
}

Status Graph::inlineCalls() {
  PassManager manager(&context);
  npu::addInliner(manager);
  return asStatus(manager.run(*module));
}

Status Graph::inferShapes() {
  PassManager manager(&context);
  manager.addPass(createSymbolDCEPass());
  npu::buildGraphPipeline(manager);
  return asStatus(manager.run(*module));
}

Status Graph::tile(const Target &target, npu::Optimizations optimizations) {
  npu::importer::eraseUnusedUnrunnable(*module);
  OPFORGE_TRY(asStatus(npu::importer::checkRunnable(*module)));
  OPFORGE_TRY(inferShapes());
  PassManager manager(&context);
  // The passes may return another value in place of one that has a name.
  for (auto [index, value] :
       llvm::enumerate(entry.front().getTerminator()->getOperands()))
    if (std::string name = nameOf(value);
        !name.empty() && entry.getBody().hasOneBlock() &&
        !entry.getResultAttr(index, npu::importer::kResultNameAttr))
      entry.setResultAttr(index, npu::importer::kResultNameAttr,
                          StringAttr::get(&context, name));
  optimizations.releasesWeights = true;
  npu::buildLaunchPipeline(manager, target, optimizations);
  return asStatus(manager.run(*module));
}

Status Graph::lowerToCalls() {
  PassManager manager(&context);
  manager.addPass(npu::createLowerToCallsPass());
  return asStatus(manager.run(*module));
}

} // namespace opforge::tools
