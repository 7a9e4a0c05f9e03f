#include "opforge/tools/report/Dot.h"

#include "opforge/tools/report/PlanGraph.h"

#include <llvm/Support/JSON.h>

using namespace mlir;

namespace opforge::tools {
namespace {

/// Graphviz reads escapes and HTML's entities in a label, and only UTF-8.
std::string toLabel(ArrayRef<std::string> lines) {
  std::string label = "\"";
  for (const std::string &line : lines) {
    if (line.empty())
      continue;
    for (unsigned char letter : llvm::json::fixUTF8(line)) {
      if (letter == '"' || letter == '\\')
        label += '\\';
      label += static_cast<char>(std::max<unsigned char>(letter, ' '));
      if (letter == '&')
        label += "amp;";
    }
    label += "\\n";
  }
  return label + '"';
}

std::string_view styleOf(const PlanNode &node) {
  if (!node.launch)
    return ", shape=ellipse";
  return node.launch->conversions > 0 ? ", color=\"#c62828\", penwidth=2" : "";
}

} // namespace

void printDot(llvm::raw_ostream &stream, func::FuncOp function,
              const driver::PlanReport &report) {
  stream << "digraph plan {\n"
            "  node [shape=box, style=\"filled,rounded\", fontname=Helvetica, "
            "fontsize=10];\n  edge [penwidth=2];\n";
  std::vector<PlanNode> nodes = listPlanNodes(function, report);
  for (auto [index, node] : llvm::enumerate(nodes)) {
    bool isForced = node.launch && !node.launch->forcedBy.empty();
    stream << fmt::format(
        "  n{} [label={}, fillcolor=\"{}\"{}];\n", index,
        toLabel({node.op, node.name, node.tensor,
                 isForced ? "for " + node.launch->forcedBy : ""}),
        node.format ? colourOf(*node.format).fill : "white", styleOf(node));
    for (PlanNode::Edge edge : node.inputs)
      stream << fmt::format("  n{} -> n{} [color=\"{}\"];\n", edge.source,
                            index, colourOf(edge.format).line);
  }
  stream << "}\n";
}

} // namespace opforge::tools
