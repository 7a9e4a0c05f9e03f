// A graph's tensors under the names that its source gives them.

#ifndef OPFORGE_TOOLS_REPORT_NAMEDTENSORS_H
#define OPFORGE_TOOLS_REPORT_NAMEDTENSORS_H

#include "opforge/ops/analysis/FunctionShapes.h"
#include "opforge/tools/cli/Graph.h"

namespace opforge::tools {

struct NamedTensor {
  std::string name;
  /// What makes it, in the source's terms.
  std::string maker;
  mlir::Value value;
  TensorDesc desc;
  /// As MLIR spells it. Empty downstream of an unknown operator, if the model
  /// does not say.
  std::string elementType;
};

/// Inlines every call, and keeps the names of their results.
Status flattenCalls(Graph &graph);

/// In the order of the source. A name that is used again gets "~2".
std::vector<NamedTensor> listTensors(Graph &graph,
                                     const npu::FunctionShapes &shapes);

/// What is known of the tensors that a model's nodes make.
npu::importer::Annotations listAnnotations(const npu::importer::Model &model,
                                           const npu::FunctionShapes &shapes);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_REPORT_NAMEDTENSORS_H
