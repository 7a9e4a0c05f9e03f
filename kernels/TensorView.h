// A tensor, as it is passed to a graph and comes back.

#ifndef OPFORGE_KERNELS_TENSORVIEW_H
#define OPFORGE_KERNELS_TENSORVIEW_H

#include "opforge/registry/TensorDesc.h"

#include <cstddef>
#include <memory>

namespace opforge {

/// Packed, row-major elements that someone else owns.
struct TensorView {
  /// With a static shape.
  TensorDesc desc;
  const std::byte *data = nullptr;
};

/// A tensor whose memory is its holder's alone, and may be written.
struct OwnedTensor {
  TensorDesc desc;
  std::shared_ptr<std::byte> data;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_TENSORVIEW_H
