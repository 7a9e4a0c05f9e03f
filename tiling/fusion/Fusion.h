// The plan of a fused launch, or of a composite operator.

#ifndef OPFORGE_TILING_FUSION_FUSION_H
#define OPFORGE_TILING_FUSION_FUSION_H

#include "opforge/infershape/common/Fusion.h"
#include "opforge/tiling/common/MapReduce.h"
#include "opforge/tiling/ops/nn/MatMul.h"

namespace opforge {

/// A fusion at fixed shapes, with each step planned as it would be alone.
struct PlannedSteps {
  std::shared_ptr<const Fusion> fusion;
  std::vector<TensorDesc> values;
  /// By step. That of a constant is empty.
  std::vector<Plan> plans;

  std::span<const TensorDesc> resultsOf(size_t step) const {
    return std::span(values).subspan(fusion->firstValueOf(step),
                                     fusion->getSteps()[step].results.size());
  }
};

/// The first step is a heavy op, and the others then change its result in
/// place. A device applies them to each tile before storing it.
struct EpilogueLoops {
  static constexpr std::string_view kEngine = "epilogue";

  /// With the plan and the result of the first step alone.
  PlannedSteps steps;
  /// A map-reduce plan.
  Plan epilogue;

  std::vector<std::string> describeAxes(size_t grid) const {
    return steps.plans.front().describeAxes(grid);
  }
};

/// A matrix product gives scores, a program turns each row of them into
/// weights, and a second product uses those. Only the host has it.
struct AttentionLoops {
  static constexpr std::string_view kEngine = "attention";

  MatMulLoops scoring;
  /// It reads and writes the scores as its output.
  MapReduceLoops weighing;
  MatMulLoops mixing;
  /// Among the launch's inputs.
  size_t queries;
  size_t keys;
  size_t values;

  std::vector<std::string> describeAxes(size_t grid) const {
    return mixing.describeAxes(grid);
  }
};

/// The steps in turn, through the workspace: where they do not fuse.
struct SequenceLoops {
  static constexpr std::string_view kEngine = "sequence";

  PlannedSteps steps;
};

/// One strided map, one map-reduce plan, or else one of those three.
Result<Plan> planFusion(std::shared_ptr<const Fusion> fusion,
                        const TilingContext &ctx);

} // namespace opforge

#endif // OPFORGE_TILING_FUSION_FUSION_H
