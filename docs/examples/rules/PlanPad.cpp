// Infers and tiles one operator, with no MLIR.

#include <opforge/infershape/Infer.h>
#include <opforge/infershape/Rules.h>
#include <opforge/tiling/Rules.h>
#include <opforge/tiling/Tiling.h>

using namespace opforge;

static Status planPad() {
  Registry registry;
  registerShapeRules(registry);
  registerTilingRules(registry);

  OPFORGE_ASSIGN(const OpDef *pad, registry.lookup("ConstantPadNd"));
  std::vector<TensorDesc> inputs{{DType::F16, {64, 56, 56}}};
  Attributes attributes{{"pad", Ints{1, 1, 1, 1}}};
  OpContext op(*pad, inputs, attributes);

  OPFORGE_ASSIGN(std::vector<TensorDesc> outputs, inferShapes(op));
  OPFORGE_ASSIGN(Target target, Target::load("ascend910b"));
  OPFORGE_ASSIGN(Plan plan, planOp(op, outputs, target));
  fmt::print("{} on {} cores\n", outputs[0], plan.blockDim());
  return {};
}

int main() { // NOLINT(bugprone-exception-escape): fmt's, if it cannot print.
  Status status = planPad();
  if (!status.ok())
    fmt::print(stderr, "error: {}\n", status.error().message);
  return status.ok() ? 0 : 1;
}
