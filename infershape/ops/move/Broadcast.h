// Operators that repeat elements: Fill, BroadcastTo and Tile.

#ifndef OPFORGE_INFERSHAPE_OPS_MOVE_BROADCAST_H
#define OPFORGE_INFERSHAPE_OPS_MOVE_BROADCAST_H

#include "opforge/registry/OpContext.h"

namespace opforge {

/// `dims` after as many 1s as bring it to `rank`, if it is shorter.
std::vector<Dim> withLeadingOnes(std::vector<Dim> dims, size_t rank);

/// Tile as a broadcast, with each axis of the result split into its multiple
/// and the input's size.
struct Repetition {
  /// 1, n0, 1, n1, ...
  Shape from;
  /// m0, n0, m1, n1, ...
  Shape to;
};

/// Requires the rank of 'x' and the number of multiples to be known.
Repetition readRepetition(const OpContext &op);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_MOVE_BROADCAST_H
