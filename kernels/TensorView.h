// A tensor, as it is passed to a graph and comes back.

#ifndef OPFORGE_KERNELS_TENSORVIEW_H
#define OPFORGE_KERNELS_TENSORVIEW_H

#include "opforge/registry/TensorDesc.h"

#include <cstddef>

namespace opforge {

/// Packed, row-major elements that someone else owns.
struct TensorView {
  /// With a static shape.
  TensorDesc desc;
  const std::byte *data = nullptr;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_TENSORVIEW_H
