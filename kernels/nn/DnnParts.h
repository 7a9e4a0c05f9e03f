// Cuts a convolution or a matrix product into parts that oneDNN runs apart,
// each on one thread.

#ifndef OPFORGE_KERNELS_NN_DNNPARTS_H
#define OPFORGE_KERNELS_NN_DNNPARTS_H

#include "opforge/tiling/TileGrid.h"

#include <oneapi/dnnl/dnnl.hpp>

namespace opforge {

/// Some or all of an f32 tensor.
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

/// An axis of a result, which may be cut at multiples of `step`.
struct CutAxis {
  int64_t size;
  int64_t step = 1;
};
using CutSizes = std::array<int64_t, 3>;
using CutBox = std::array<Range, 3>;

/// At most `threads` boxes that cover the axes, such that the largest has the
/// least `cost`. Of equal cuts, it takes the one on the earlier axis.
std::vector<CutBox>
cutForThreads(const std::array<CutAxis, 3> &axes, int threads,
              const std::function<double(const CutSizes &)> &cost);

} // namespace opforge

#endif // OPFORGE_KERNELS_NN_DNNPARTS_H
