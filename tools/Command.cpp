#include "opforge/tools/Command.h"

#include "opforge/tools/DimFlags.h"
#include "opforge/tools/Graph.h"

namespace opforge::tools {

Result<std::unique_ptr<Graph>> GraphCommand::loadGraph() const {
  OPFORGE_ASSIGN(std::unique_ptr<Graph> graph, Graph::load(file, entryName));
  OPFORGE_TRY(applyDimFlags(graph->getEntry(), dims));
  return graph;
}

} // namespace opforge::tools
