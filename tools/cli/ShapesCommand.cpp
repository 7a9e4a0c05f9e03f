// `opforge shapes`: every tensor's dims as expressions, and where they come
// from.

#include "opforge/ops/driver/Diagnostics.h"
#include "opforge/tools/cli/Command.h"
#include "opforge/tools/io/Files.h"
#include "opforge/tools/report/ShapeTables.h"

#include <filesystem>

using namespace mlir;

namespace opforge::tools {
namespace {

class ShapesCommand : public GraphCommand {
public:
  ShapesCommand()
      : GraphCommand(
            "shapes",
            "Show every tensor's dims as expressions over the inputs'") {}

  Status run() override {
    OPFORGE_ASSIGN(std::unique_ptr<driver::Graph> graph, loadGraph());
    if (output.getNumOccurrences() > 0 && !graph->getModel())
      return makeError("-o annotates a model, expected a .onnx file, not '{}'",
                       file.getValue());
    if (output.getNumOccurrences() > 0 &&
        (!dims.empty() || why.getNumOccurrences() > 0))
      return makeError("got -o with --dim or --why, expected it alone: the "
                       "model's inputs stay as they are");
    OPFORGE_ASSIGN(std::unique_ptr<driver::GraphShapes> inferred,
                   driver::GraphShapes::infer(*graph));
    const npu::FunctionShapes *shapes = inferred->entry.get();
    const std::vector<driver::NamedTensor> &tensors = inferred->tensors;
    if (output.getNumOccurrences() > 0) {
      if (asJson)
        printJson(shapesToJson(graph->getEntry(), *inferred));
      npu::importer::Annotations annotations =
          driver::listAnnotations(*graph->getModel(), *shapes);
      OutputFiles files;
      spareSources(*graph, files);
      // The weights are about to be read again.
      graph.reset();
      return writeAnnotated(annotations, files);
    }
    if (why.getNumOccurrences() == 0) {
      if (asJson)
        printJson(shapesToJson(graph->getEntry(), *inferred));
      else
        describeShapes(graph->getEntry(), *inferred).print(llvm::outs());
      return {};
    }
    auto tensor = std::ranges::find(
        tensors, graph->getModel() ? why : StringRef(why).ltrim('%'),
        &driver::NamedTensor::name);
    if (tensor == tensors.end())
      return makeError("--why names '{}', expected a tensor in the table that "
                       "`opforge shapes` prints",
                       why.getValue());
    auto explanation = ShapeExplanation::of(*tensor, *shapes);
    if (asJson)
      printJson(explanation.json);
    else
      explanation.document.print(llvm::outs());
    return {};
  }

private:
  Status writeAnnotated(const npu::importer::Annotations &annotations,
                        OutputFiles &files) const {
    OPFORGE_ASSIGN(npu::importer::AnnotatedModel model,
                   npu::importer::annotateModel({file}, annotations));
    OPFORGE_TRY(files.write(output, model.write));
    std::error_code error;
    auto folderOf = [&](const std::string &path) {
      return std::filesystem::absolute(path, error).parent_path();
    };
    if (model.hasExternalData &&
        !std::filesystem::equivalent(folderOf(file), folderOf(output), error))
      driver::printMessage(
          llvm::errs(), DiagnosticSeverity::Warning, "",
          fmt::format("'{}' needs the external data of '{}' beside it",
                      output.getValue(), file.getValue()));
    return files.commit();
  }

  cl::opt<std::string> output{
      "o", cl::desc("Write the model with these shapes as its value_info"),
      cl::value_desc("annotated.onnx"), cl::sub(subcommand)};
  cl::opt<std::string> why{
      "why",
      cl::desc(
          "Say where each dim of this tensor comes from, or where it was lost"),
      cl::value_desc("tensor"), cl::sub(subcommand)};
  cl::opt<bool> asJson{"json", cl::desc("Print JSON"), cl::sub(subcommand)};
};

} // namespace

std::unique_ptr<Command> makeShapesCommand() {
  return std::make_unique<ShapesCommand>();
}

} // namespace opforge::tools
