// Joins the plans of several steps into one map-reduce nest.

#ifndef OPFORGE_TILING_FUSION_MAPREDUCEFUSION_H
#define OPFORGE_TILING_FUSION_MAPREDUCEFUSION_H

#include "opforge/tiling/fusion/Fusion.h"

namespace opforge {

/// A strided input is fused only if it is read in runs of this many elements.
/// Shorter ones are faster through the move engine.
constexpr int64_t kShortestFusedRun = 32;

/// The nest that writes these of the fusion's values. Nothing if a step that
/// they need is of another kind, may fail, or reads another's result other than
/// in step with it. With `hasHead`, the first step is left out, and has put its
/// result in the output.
std::optional<MapReduceLoops> fuseMapReduce(const PlannedSteps &steps,
                                            const std::vector<size_t> &outputs,
                                            bool hasHead, const Target &target);

} // namespace opforge

#endif // OPFORGE_TILING_FUSION_MAPREDUCEFUSION_H
