// Cuts a convolution or a matrix product into parts that oneDNN runs apart,
// each on one thread.

#ifndef OPFORGE_KERNELS_NN_DNNPARTS_H
#define OPFORGE_KERNELS_NN_DNNPARTS_H

#include "opforge/kernels/product/Cut.h"

#include <oneapi/dnnl/dnnl.hpp>

namespace opforge {

/// Some or all of a tensor.
struct DnnView {
  /// Zero if it has no elements.
  dnnl::memory::desc layout;
  /// Where it starts in the tensor's buffer, in elements.
  int64_t offset = 0;

  /// Only `range` of one axis. On a blocked axis that starts at a block.
  DnnView narrowed(size_t axis, Range range) const;
  /// The same sizes, in whichever layout a primitive likes best.
  dnnl::memory::desc anyLayout() const;
};

/// One primitive. A view is reordered through the workspace if the primitive
/// wants another layout.
struct DnnPart {
  DnnView source;
  DnnView weights;
  DnnView bias;
  DnnView result;
  std::function<dnnl::primitive_desc(
      const DnnPart &, const dnnl::primitive_attr &, const dnnl::engine &)>
      choose;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_NN_DNNPARTS_H
