// Whether a plan is safe to run. A plugin's tiling rule may return anything.

#ifndef OPFORGE_TILING_COMMON_PLANCHECK_H
#define OPFORGE_TILING_COMMON_PLANCHECK_H

#include "opforge/registry/OpContext.h"
#include "opforge/tiling/Plan.h"

namespace opforge {

/// Whether planning can compute with these numbers without overflow.
Status checkMagnitudes(const StridedMap &map);
Status checkMagnitudes(const Ints &extents);

/// Tiles fit the buffer, and each belongs to one of the target's cores, none of
/// which is idle.
Status checkGrids(const Plan &plan, const Target &target);

/// The same, and a strided map or a view stays inside its tensors. The time
/// does not depend on their sizes.
Status checkPlan(const Plan &plan, const OpContext &op,
                 std::span<const TensorDesc> outputs, const Target &target);

/// Visits every element of every tile of a strided map, and requires that each
/// output is written exactly once. `outputSizes` count the map's elements.
Status checkCoverage(const Plan &plan, const Ints &outputSizes);

/// How many of the map's elements a tensor holds. A map of bytes may stand for
/// one of 4-bit pairs.
int64_t countElements(const TensorDesc &tensor, const StridedMap &map);

} // namespace opforge

#endif // OPFORGE_TILING_COMMON_PLANCHECK_H
