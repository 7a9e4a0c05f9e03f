// Places buffers in one arena, so that those alive together do not overlap.

#ifndef OPFORGE_TILING_GRAPH_ARENAPACKING_H
#define OPFORGE_TILING_GRAPH_ARENAPACKING_H

#include "opforge/registry/Attributes.h"

#include <span>

namespace opforge {

/// Alive from `begin` until before `end`.
struct Lifetime {
  int64_t bytes;
  int64_t begin;
  int64_t end = std::numeric_limits<int64_t>::max();
};

struct Packing {
  /// Each starts a cache line.
  Ints offsets;
  int64_t bytes = 0;
  /// The most that is alive at once, which no packing can beat.
  int64_t liveBytes = 0;
};

/// `buffers` are in the order of their beginnings.
Packing packBuffers(std::span<const Lifetime> buffers);

} // namespace opforge

#endif // OPFORGE_TILING_GRAPH_ARENAPACKING_H
