// A function's shapes, for passes that weigh bytes.

#ifndef OPFORGE_OPS_ANALYSIS_COSTSHAPES_H
#define OPFORGE_OPS_ANALYSIS_COSTSHAPES_H

#include "opforge/ops/analysis/FunctionShapes.h"
#include "opforge/ops/ir/Adapter.h"

namespace opforge::npu {

/// What a symbolic dim counts as, unless its bounds or a condition forbid it.
constexpr int64_t kDefaultSize = 64;

class CostShapes {
public:
  explicit CostShapes(mlir::FunctionOpInterface function);

  /// For a value that was there when the function was analysed.
  std::optional<TensorDesc> find(mlir::Value value) const {
    return shapes->find(value);
  }

  /// The operator, with what is known of its operands.
  Result<OperatorUse> useOf(OperatorInterface op) const;
  /// The same for a fused launch.
  Result<OperatorUse> useOf(mlir::ArrayAttr steps,
                            mlir::ValueRange inputs) const;

  /// From here on, each symbol has the allowed size that is nearest to the
  /// default. Returns those of the arguments' dims, by name.
  std::vector<std::pair<std::string, int64_t>> assumeDefaultSizes();

private:
  Result<TensorDesc> describe(mlir::Value value) const;

  Callees callees;
  InferenceState state;
  std::unique_ptr<FunctionShapes> shapes;
};

} // namespace opforge::npu

#endif // OPFORGE_OPS_ANALYSIS_COSTSHAPES_H
