// The launches of a tiled function as nodes and edges, for drawing.

#ifndef OPFORGE_TOOLS_REPORT_PLANGRAPH_H
#define OPFORGE_TOOLS_REPORT_PLANGRAPH_H

#include "opforge/ops/driver/PlanReport.h"

namespace opforge::tools {

struct Colour {
  const char *fill;
  const char *line;
};

/// Each blocked format has its own.
Colour colourOf(Format format);

struct PlanNode {
  struct Edge {
    /// An earlier node.
    size_t source;
    Format format;
  };

  /// These are empty where they do not apply.
  std::string op;
  std::string name;
  std::string tensor;
  /// That of its result, if it has one.
  std::optional<Format> format;
  std::vector<Edge> inputs;
  /// Null for an argument, and for an op that is no launch.
  const driver::LaunchReport *launch = nullptr;
};

/// In the function's order. Constants are left out.
std::vector<PlanNode> listPlanNodes(mlir::func::FuncOp function,
                                    const driver::PlanReport &report);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_REPORT_PLANGRAPH_H
