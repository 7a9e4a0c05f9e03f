// `opforge import`: an ONNX model as MLIR.

#include "opforge/ops/driver/Graph.h"
#include "opforge/tools/cli/Command.h"
#include "opforge/tools/io/Files.h"

#include <mlir/Bytecode/BytecodeWriter.h>

using namespace mlir;

namespace opforge::tools {
namespace {

class ImportCommand : public GraphCommand {
public:
  ImportCommand() : GraphCommand("import", "Write an ONNX model as MLIR") {}

  Status run() override {
    OPFORGE_ASSIGN(std::unique_ptr<driver::Graph> graph, loadGraph());
    OutputFiles files;
    spareSources(*graph, files);
    LogicalResult written = success();
    OPFORGE_TRY(files.write(output, [&](llvm::raw_ostream &stream) {
      if (StringRef(output).ends_with(".mlirbc"))
        written = writeBytecodeToFile(graph->getModule(), stream);
      else // The tensors' names are in the locations.
        graph->getModule().print(
            stream, OpPrintingFlags().enableDebugInfo().printNameLocAsPrefix());
    }));
    return succeeded(written) ? files.commit() : Error();
  }

private:
  cl::opt<std::string> output{
      "o",
      cl::desc("Where to write: text, or bytecode for a .mlirbc file (default: "
               "standard output)"),
      cl::value_desc("file"), cl::init("-"), cl::sub(subcommand)};
};

} // namespace

std::unique_ptr<Command> makeImportCommand() {
  return std::make_unique<ImportCommand>();
}

} // namespace opforge::tools
