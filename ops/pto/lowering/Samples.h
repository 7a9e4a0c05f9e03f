// A launch whose sizes are open has no plan yet. Its plan at made-up sizes
// shows which kernels it will need.

#ifndef OPFORGE_OPS_PTO_LOWERING_SAMPLES_H
#define OPFORGE_OPS_PTO_LOWERING_SAMPLES_H

#include "opforge/ops/analysis/CostShapes.h"
#include "opforge/ops/ir/LaunchOps.h"
#include "opforge/tiling/Plan.h"

namespace opforge::pto {

struct SamplePlan {
  Plan plan;
  std::vector<TensorDesc> inputs;
  std::vector<TensorDesc> outputs;
};

/// Requires `canPlan` of the operator.
Result<SamplePlan> planAsGiven(const OpContext &op, const Target &target);

/// For `shapes` that have assumed their default sizes. The inputs in `madeUp`
/// hold values, such as paddings, that only a run gives, and several are tried.
std::vector<SamplePlan> planSamples(npu::LaunchOp launch,
                                    const npu::CostShapes &shapes,
                                    llvm::ArrayRef<size_t> madeUp,
                                    const Target &target);

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_LOWERING_SAMPLES_H
