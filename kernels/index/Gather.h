// Lets a caller run a gather a part at a time.

#ifndef OPFORGE_KERNELS_INDEX_GATHER_H
#define OPFORGE_KERNELS_INDEX_GATHER_H

#include "opforge/kernels/Kernel.h"

namespace opforge {

/// What the kernel of an `IndexLoops` plan also is.
class GathersBoxes {
public:
  virtual ~GathersBoxes() = default;
  /// False if an index is out of range.
  virtual bool gatherTile(const KernelArgs &args, const Box &box) const = 0;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_INDEX_GATHER_H
