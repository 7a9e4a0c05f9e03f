// Runs an operator at compile time, with its own kernel.

#ifndef OPFORGE_OPS_TRANSFORMS_EVALUATE_H
#define OPFORGE_OPS_TRANSFORMS_EVALUATE_H

#include "opforge/kernels/runtime/Buffer.h"
#include "opforge/ops/ir/Adapter.h"

namespace opforge::npu {

struct ComputedTensor {
  TensorDesc desc;
  Buffer data;
};

/// Refuses an op with a data-dependent dim.
Result<std::vector<ComputedTensor>>
evaluate(const OpContext &op, llvm::ArrayRef<const std::byte *> inputs);

/// For an op whose operands are these constants. Refuses one whose results'
/// types would lose a layout, or that has yet to have its padding lanes
/// cleaned.
Result<std::vector<ComputedTensor>>
evaluate(OperatorInterface op, llvm::ArrayRef<mlir::Attribute> operands);

} // namespace opforge::npu

#endif // OPFORGE_OPS_TRANSFORMS_EVALUATE_H
