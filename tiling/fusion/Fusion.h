// The plan of a fused launch.

#ifndef OPFORGE_TILING_FUSION_FUSION_H
#define OPFORGE_TILING_FUSION_FUSION_H

#include "opforge/infershape/common/Fusion.h"
#include "opforge/tiling/Tiling.h"
#include "opforge/tiling/ops/math/Elementwise.h"

namespace opforge {

/// Elementwise steps over one grid. Each strip of a tile passes through all of
/// them, so that no intermediate is ever whole.
struct ChainLoops {
  static constexpr std::string_view kEngine = "chain";

  struct Step {
    ElementwiseLoops loops;
    /// Values, numbered as the fusion's are.
    std::vector<size_t> inputs;
  };

  /// The values that exist before the first step.
  size_t numInputs;
  /// Whether the last of those is in the output's buffer.
  bool isInPlace;
  std::vector<Step> steps;

  std::vector<std::string> describeAxes(size_t grid) const;
};

/// A step as it would be launched alone.
struct PlannedStep {
  const OpDef *def;
  const FusedStep *step;
  TensorDesc output;
  Plan plan;
};

/// A heavy op, and a chain that then changes its result in place. A device
/// applies the chain to each tile before storing it.
struct EpilogueLoops {
  static constexpr std::string_view kEngine = "epilogue";

  PlannedStep head;
  Plan chain;

  std::vector<std::string> describeAxes(size_t grid) const {
    return head.plan.describeAxes(grid);
  }
};

/// The steps in turn, through the workspace: for shapes at which they do not
/// fuse.
struct SequenceLoops {
  static constexpr std::string_view kEngine = "sequence";

  std::vector<PlannedStep> steps;
};

/// One of those three, or one strided map. The fusion must outlive it.
Result<Plan> planFusion(const Fusion &fusion, const TilingContext &ctx);

} // namespace opforge

#endif // OPFORGE_TILING_FUSION_FUSION_H
