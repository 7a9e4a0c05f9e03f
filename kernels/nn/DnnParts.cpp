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
  return {layout.dims(), dnnl::memory::data_type::f32,
          dnnl::memory::format_tag::any};
}

/// The part numbered `index` of `count` that are about equal.
static Range partOf(const CutAxis &axis, int64_t index, int64_t count) {
  int64_t steps = divideCeil(axis.size, axis.step);
  auto startOf = [&](int64_t part) {
    return std::min(divideCeil(steps * part, count) * axis.step, axis.size);
  };
  return {startOf(index), startOf(index + 1)};
}

std::vector<CutBox>
cutForThreads(const std::array<CutAxis, 3> &axes, int threads,
              const std::function<double(const CutSizes &)> &cost) {
  auto mostParts = [&](size_t axis, int64_t available) {
    return std::min(available, divideCeil(axes[axis].size, axes[axis].step));
  };
  auto boxAt = [&](const CutSizes &index, const CutSizes &counts) {
    CutBox box;
    for (size_t axis = 0; axis < box.size(); ++axis)
      box[axis] = partOf(axes[axis], index[axis], counts[axis]);
    return box;
  };

  CutSizes best{1, 1, 1};
  double least = std::numeric_limits<double>::infinity();
  for (int64_t outer = mostParts(0, threads); outer > 0; --outer) {
    for (int64_t middle = mostParts(1, threads / outer); middle > 0; --middle) {
      for (int64_t inner :
           {int64_t{1}, mostParts(2, threads / outer / middle)}) {
        CutBox largest = boxAt({0, 0, 0}, {outer, middle, inner});
        double own =
            cost({largest[0].size(), largest[1].size(), largest[2].size()});
        if (own < least) {
          least = own;
          best = {outer, middle, inner};
        }
      }
    }
  }

  std::vector<CutBox> boxes;
  for (int64_t outer = 0; outer < best[0]; ++outer)
    for (int64_t middle = 0; middle < best[1]; ++middle)
      for (int64_t inner = 0; inner < best[2]; ++inner)
        boxes.push_back(boxAt({outer, middle, inner}, best));
  return boxes;
}

} // namespace opforge
