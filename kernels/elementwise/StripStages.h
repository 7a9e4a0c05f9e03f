// The loops that a strip of an elementwise operator passes through.

#ifndef OPFORGE_KERNELS_ELEMENTWISE_STRIPSTAGES_H
#define OPFORGE_KERNELS_ELEMENTWISE_STRIPSTAGES_H

#include "opforge/kernels/elementwise/StripLoop.h"

namespace opforge {

struct ElementwiseLoops;

struct StripStages {
  /// To f32, for each input that `compute` does not read as it is stored.
  std::array<StripLoop, kMaxStripInputs> widen;
  StripLoop compute;
  /// From f32, unless `compute` writes the output's type.
  StripLoop narrow;

  static StripStages choose(const ElementwiseLoops &nest);

  /// The bytes of the widest element that `compute` reads or writes.
  int64_t widest() const {
    return std::max(compute.outputWidth, std::ranges::max(compute.inputWidths));
  }

  bool converts() const {
    return narrow || std::ranges::any_of(widen, &StripLoop::function);
  }
};

} // namespace opforge

#endif // OPFORGE_KERNELS_ELEMENTWISE_STRIPSTAGES_H
