// Operators that trade blocks of spatial positions for channels or for batch
// entries.

#ifndef OPFORGE_INFERSHAPE_OPS_MOVE_SPACE_H
#define OPFORGE_INFERSHAPE_OPS_MOVE_SPACE_H

#include "opforge/infershape/ops/move/Pad.h"

namespace opforge {

/// A transposition of the input seen as `split`, whose result is then seen as
/// the output.
struct Shuffle {
  Shape split;
  Ints order;
};

/// These require an input of rank 4.
Shuffle readDepthToSpace(const OpContext &op);
Shuffle readSpaceToDepth(const OpContext &op);

/// One of the axes 1 to M of SpaceToBatchND or BatchToSpaceND.
struct BlockedAxis {
  Dim block;
  /// The paddings, or the crops.
  AxisPadding sides;
};

std::vector<BlockedAxis> readBlockedAxes(const OpContext &op, size_t count);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_MOVE_SPACE_H
