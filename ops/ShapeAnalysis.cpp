#include "opforge/ops/ShapeAnalysis.h"

#include "opforge/ops/analysis/FunctionShapes.h"

using namespace mlir;

namespace opforge::npu {

struct ShapeAnalysis::State {
  explicit State(Operation *root) : callees(root) {}

  Callees callees;
  InferenceState shared{callees};
  DenseMap<Operation *, std::unique_ptr<FunctionShapes>> functions;
};

ShapeAnalysis::ShapeAnalysis(Operation *root)
    : state(std::make_unique<State>(root)) {
  root->walk([&](FunctionOpInterface function) {
    state->functions[function] =
        FunctionShapes::infer(function, state->shared, {.isEntry = true});
  });
}

ShapeAnalysis::~ShapeAnalysis() = default;

std::optional<TensorDesc> ShapeAnalysis::describe(Value value) const {
  auto found = state->functions.find(
      value.getParentRegion()->getParentOfType<FunctionOpInterface>());
  return found == state->functions.end() ? std::nullopt
                                         : found->second->find(value);
}

Shape ShapeAnalysis::getShape(Value value) const {
  std::optional<TensorDesc> desc = describe(value);
  return desc ? desc->shape : Shape::unranked();
}

} // namespace opforge::npu
