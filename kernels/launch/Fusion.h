// The operator behind a fused launch.

#ifndef OPFORGE_KERNELS_LAUNCH_FUSION_H
#define OPFORGE_KERNELS_LAUNCH_FUSION_H

#include "opforge/infershape/common/Fusion.h"

namespace opforge {

/// An operator with a shape rule and a tiling rule, which does what
/// the steps do. It plans them anew for each shape. Its errors are those that
/// `FusedStep::explain` gives. The registry must outlive it.
Result<std::shared_ptr<const OpDef>>
fuseOperators(const Registry &registry, size_t numInputs,
              std::vector<FusedStep> steps);

} // namespace opforge

#endif // OPFORGE_KERNELS_LAUNCH_FUSION_H
