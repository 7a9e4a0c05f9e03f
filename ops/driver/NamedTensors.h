// A graph's tensors under the names that its source gives them.

#ifndef OPFORGE_OPS_DRIVER_NAMEDTENSORS_H
#define OPFORGE_OPS_DRIVER_NAMEDTENSORS_H

#include "opforge/ops/analysis/FunctionShapes.h"
#include "opforge/ops/driver/Graph.h"

namespace opforge::driver {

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

/// A graph's shapes. Its symbols live here, and its values in the graph.
struct GraphShapes {
  /// Inlines every call first.
  static Result<std::unique_ptr<GraphShapes>> infer(Graph &graph);
  explicit GraphShapes(mlir::ModuleOp module)
      : callees(module), state(callees) {}

  npu::Callees callees;
  npu::InferenceState state;
  std::unique_ptr<npu::FunctionShapes> entry;
  /// In the order of the source. A name that is used again gets "~2".
  std::vector<NamedTensor> tensors;
};

/// What is known of the tensors that a model's nodes make.
npu::importer::Annotations listAnnotations(const npu::importer::Model &model,
                                           const npu::FunctionShapes &shapes);

} // namespace opforge::driver

#endif // OPFORGE_OPS_DRIVER_NAMEDTENSORS_H
