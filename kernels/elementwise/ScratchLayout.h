// Places a block's buffers, so that those alive together do not overlap.

#ifndef OPFORGE_KERNELS_ELEMENTWISE_SCRATCHLAYOUT_H
#define OPFORGE_KERNELS_ELEMENTWISE_SCRATCHLAYOUT_H

#include "opforge/kernels/elementwise/BlockProgram.h"

namespace opforge::map_reduce {

struct ScratchBuffer {
  size_t slot;
  Extent bytes;
  /// Instructions, by number. An invariant value lives from block to block.
  size_t firstUse;
  size_t lastUse;
  bool isInvariant;
};

/// Sets the offsets of those slots, and `scratchBytes`. The buffers are in the
/// order of their first uses.
void layOutScratch(std::span<const ScratchBuffer> buffers,
                   BlockProgram &program);

} // namespace opforge::map_reduce

#endif // OPFORGE_KERNELS_ELEMENTWISE_SCRATCHLAYOUT_H
