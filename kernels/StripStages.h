// The loops that a strip of an elementwise operator passes through.

#ifndef OPFORGE_KERNELS_STRIPSTAGES_H
#define OPFORGE_KERNELS_STRIPSTAGES_H

#include "opforge/kernels/StripLoop.h"

namespace opforge {

struct ElementwiseLoops;

struct StripStages {
  /// To f32, for each input that `compute` does not read as it is stored.
  std::array<StripLoop, kMaxStripInputs> widen;
  StripLoop compute;
  /// From f32, unless `compute` writes the output's type.
  StripLoop narrow;

  static StripStages choose(const ElementwiseLoops &nest);

  bool converts() const {
    return narrow || std::ranges::any_of(widen, &StripLoop::function);
  }
};

} // namespace opforge

#endif // OPFORGE_KERNELS_STRIPSTAGES_H
