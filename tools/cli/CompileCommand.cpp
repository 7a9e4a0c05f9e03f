#include "opforge/ops/driver/Graph.h"
#include "opforge/ops/host/codegen/CompiledProgram.h"
#include "opforge/ops/pto/ir/DeviceState.h"
#include "opforge/ops/pto/lowering/Lowering.h"
#include "opforge/ops/pto/lowering/ToEmitC.h"
#include "opforge/ops/pto/sim/Simulator.h"
#include "opforge/registry/support/Text.h"
#include "opforge/tools/cli/Command.h"
#include "opforge/tools/cli/LibraryHeader.h"
#include "opforge/tools/cli/Linker.h"
#include "opforge/tools/package/Package.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

using namespace mlir;
namespace fs = llvm::sys::fs;

namespace opforge::tools {
namespace {

/// "my-net" for "libmy-net.so.1".
std::string stemOf(StringRef fileName) {
  size_t versioned = fileName.find(".so.");
  StringRef stem = versioned != StringRef::npos
                       ? fileName.take_front(versioned)
                       : llvm::sys::path::stem(fileName);
  stem.consume_front("lib");
  return stem.empty() ? "model" : stem.str();
}

/// Lets whoever may read the file execute it, as a linker does.
void makeExecutable(const std::string &path) {
  if (llvm::ErrorOr<fs::perms> mode = fs::getPermissions(path))
    std::ignore = fs::setPermissions(
        path, *mode | static_cast<fs::perms>((*mode & fs::all_read) >> 2));
}

class CompileCommand : public TargetCommand {
public:
  CompileCommand()
      : TargetCommand(
            "compile",
            "Compile a function to a library, or to source for a chip") {}

  Status run() override {
    OPFORGE_TRY(checkOutput());
    OPFORGE_ASSIGN(Target target, Target::load(targetName));
    OPFORGE_ASSIGN(std::unique_ptr<driver::Graph> graph, loadGraph());
    OutputFiles files;
    spareSources(*graph, files);
    OPFORGE_TRY(files.checkSpared(output));
    if (emitted == Emitted::Pto)
      return writePto(*graph, target, files);
    OPFORGE_TRY(emitted == Emitted::Package ? pto::checkRunsTiles(target)
                                            : checkHeaderIsOurs(headerPath()));
    if (pto::isKernel(graph->getEntry()))
      return makeError("@{} is a tile program, expected --emit=pto",
                       graph->getEntry().getName().str());
    OPFORGE_TRY(graph->tile(target, optimizations()));
    if (emitted == Emitted::Package)
      return writePackage(*graph, target, output, files);
    func::FuncOp entry = graph->getEntry();
    std::string name = entry.getName().str();
    StoredProgram stored{.argumentNames = graph->argumentNames(),
                         .resultNames = graph->resultNames()};
    if (toLower(targetName) != "host")
      stored.target = target;
    OPFORGE_TRY(graph->lowerToCalls());
    FailureOr<npu::CompiledProgram> compiled = npu::CompiledProgram::compile(
        graph->getModule(), name, npu::Cpu::Generic);
    if (failed(compiled))
      return Error();
    stored.program = std::move(compiled->program);
    return write(stored, compiled->objects, files);
  }

private:
  enum class Emitted : uint8_t { Library, Pto, Package };

  Status writePto(driver::Graph &graph, const Target &target,
                  OutputFiles &files) const {
    OPFORGE_TRY(pto::checkRunsTiles(target));
    func::FuncOp entry = graph.getEntry();
    entry.getContext()->loadDialect<pto::PtoDialect>();
    OwningOpRef<ModuleOp> module = ModuleOp::create(entry.getLoc());
    if (pto::isKernel(entry)) {
      for (func::FuncOp kernel : graph.getModule().getOps<func::FuncOp>()) {
        if (!pto::isKernel(kernel))
          continue;
        pto::addResets(kernel, target.isa);
        if (failed(pto::verifyKernel(kernel, target)))
          return Error();
        module->push_back(kernel.clone());
      }
    } else {
      OPFORGE_TRY(graph.tile(target, optimizations()));
      if (failed(pto::TilePrograms(entry, target).addTo(*module)))
        return Error();
    }
    FailureOr<std::string> source = pto::emitSource(*module);
    if (failed(source))
      return Error();
    OPFORGE_TRY(files.write(
        output, [&](llvm::raw_ostream &stream) { stream << *source; }));
    return files.commit();
  }

  Status checkOutput() const {
    if (emitted == Emitted::Package)
      return checkPackageFolder(output);
    if (emitted == Emitted::Pto && output == "-")
      return {};
    fs::file_status existing;
    if (output.empty() || output == "-" || output.back() == '/' ||
        (!fs::status(output, existing) && !fs::is_regular_file(existing)))
      return makeError(
          "-o is '{}', expected the name of a file, such as libgraph.so",
          output.getValue());
    return {};
  }

  std::string headerPath() const {
    StringRef fileName = llvm::sys::path::filename(output);
    return StringRef(output).drop_back(fileName.size()).str() +
           stemOf(fileName) + ".h";
  }

  Status write(const StoredProgram &stored, ArrayRef<npu::Object> code,
               OutputFiles &files) const {
    StringRef fileName = llvm::sys::path::filename(output);
    std::string function = toIdentifier(stemOf(fileName)) + "_library";
    OPFORGE_TRY(files.write(headerPath(), [&](llvm::raw_ostream &stream) {
      stream << spellHeader(stored, function);
    }));
    OPFORGE_ASSIGN(std::unique_ptr<llvm::MemoryBuffer> library,
                   linkLibrary(stored, code, function, fileName));
    OPFORGE_TRY(files.write(output, [&](llvm::raw_ostream &stream) {
      stream << library->getBuffer();
    }));
    OPFORGE_TRY(files.commit());
    makeExecutable(output);
    return {};
  }

  cl::opt<Emitted> emitted{
      "emit", cl::desc("What to write"),
      cl::values(
          clEnumValN(Emitted::Library, "library",
                     "A shared library for this machine (default)"),
          clEnumValN(Emitted::Pto, "pto", "C++ source of the chip's kernels"),
          clEnumValN(Emitted::Package, "package",
                     "A CMake project that runs the whole graph on the chip")),
      cl::init(Emitted::Library), cl::sub(subcommand)};
  cl::opt<std::string> output{
      "o", cl::Required,
      cl::desc("The file, or a package's folder. A library's header goes "
               "beside it, as graph.h for libgraph.so"),
      cl::value_desc("libgraph.so"), cl::sub(subcommand)};
};

} // namespace

std::unique_ptr<Command> makeCompileCommand() {
  return std::make_unique<CompileCommand>();
}

} // namespace opforge::tools
