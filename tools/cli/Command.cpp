#include "opforge/tools/cli/Command.h"

#include "opforge/tools/cli/DimFlags.h"
#include "opforge/tools/cli/Graph.h"
#include "opforge/tools/cli/Main.h"
#include "opforge/tools/io/Files.h"

namespace opforge::tools {

Result<std::unique_ptr<Graph>>
GraphCommand::loadGraph(llvm::ArrayRef<std::string> givenInputs) const {
  std::vector<std::string> kept(keptInputs.begin(), keptInputs.end());
  llvm::append_range(kept, givenInputs);
  OPFORGE_ASSIGN(std::unique_ptr<Graph> graph,
                 Graph::load(file, entryName, kept));
  auto arguments =
      llvm::map_to_vector(graph->getEntry().getArguments(), nameOf);
  for (const std::string &name : keptInputs)
    if (!llvm::is_contained(arguments, name))
      return makeError(
          "--keep-input names '{}', expected an input of the model", name);
  OPFORGE_TRY(applyDimFlags(graph->getEntry(), dims));
  return graph;
}

void GraphCommand::spareSources(const Graph &graph, OutputFiles &files) const {
  files.spare(file, "the graph's own file");
  if (const npu::importer::Model *model = graph.getModel())
    for (const std::string &path : model->externalFiles)
      files.spare(path, "the model's external data");
  for (const std::string &path : getPluginPaths())
    files.spare(path, "a plugin");
}

void TargetCommand::spareSources(const Graph &graph, OutputFiles &files) const {
  GraphCommand::spareSources(graph, files);
  files.spare(targetName, "the target");
}

} // namespace opforge::tools
