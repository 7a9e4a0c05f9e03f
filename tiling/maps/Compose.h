// One strided map that does the work of two.

#ifndef OPFORGE_TILING_MAPS_COMPOSE_H
#define OPFORGE_TILING_MAPS_COMPOSE_H

#include "opforge/tiling/StridedMap.h"
#include "opforge/tiling/Target.h"

namespace opforge {

/// `outer`, reading what `inner` reads wherever it read input `between`, which
/// is the one output of `inner`. The two number their inputs alike, and have
/// elements of one width. Nothing if that takes too many pieces, or two fills
/// that are not zero.
std::optional<StridedMap> composeMaps(const StridedMap &outer, size_t between,
                                      const StridedMap &inner);

/// The bytes that a simplified map moves, weighted by how scattered they are.
double estimateCost(const StridedMap &map, const Target &target);

} // namespace opforge

#endif // OPFORGE_TILING_MAPS_COMPOSE_H
