#include "opforge/kernels/nn/DnnParts.h"

namespace opforge {

DnnView DnnView::narrowed(size_t axis, Range range) const {
  if (layout.is_zero() || range.size() == layout.data.dims[axis])
    return *this;
  DnnView part = *this;
  dnnl_memory_desc_t &desc = part.layout.data;
  dnnl_blocking_desc_t &blocks = desc.format_desc.blocking;
  int64_t block = 1;
  for (int level = 0; level < blocks.inner_nblks; ++level)
    if (std::cmp_equal(blocks.inner_idxs[level], axis))
      block *= blocks.inner_blks[level];
  part.offset += range.begin / block * blocks.strides[axis];
  desc.dims[axis] = range.size();
  desc.padded_dims[axis] = alignUp(range.size(), block);
  // oneDNN knows a blocked layout by all its strides, even those of axes of
  // size 1. So one image's first channels must look like an image of fewer
  // channels.
  bool isBlocked = blocks.inner_nblks > 0;
  for (size_t outer = axis;
       isBlocked && outer-- > 0 && desc.padded_dims[outer] == 1;)
    blocks.strides[outer] =
        desc.padded_dims[axis] / block * blocks.strides[axis];
  return part;
}

dnnl::memory::desc DnnView::anyLayout() const {
  return {layout.dims(), layout.data_type(), dnnl::memory::format_tag::any};
}

} // namespace opforge
