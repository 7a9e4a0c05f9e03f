// Puts tensors into blocked formats and back, an element at a time.

#ifndef OPFORGE_TESTS_UNIT_KERNELS_BLOCKS_H
#define OPFORGE_TESTS_UNIT_KERNELS_BLOCKS_H

#include "opforge/infershape/FormatRule.h"

#include "kernels/Harness.h"

namespace opforge::test {

/// Whole numbers, whose sums are exact in any order.
inline HostTensor smallNumbers(DType dtype, const Ints &sizes, Random &random) {
  std::vector<double> values(product(sizes));
  for (double &value : values)
    value = static_cast<double>(random.between(-3, 3));
  return HostTensor::of(dtype, sizes, values);
}

/// Calls `visit(index in the origin, index in storage)`.
inline void forEachPlace(const TensorDesc &desc,
                         const std::function<void(int64_t, int64_t)> &visit) {
  Placement placement = placementOf(desc);
  forEachElement(desc.shape.toSizes(), [&](int64_t index, const Ints &at) {
    visit(index, storageIndex(placement, desc.shape, at));
  });
}

inline HostTensor block(const HostTensor &x, const Layout &layout,
                        double lanes = 0) {
  TensorDesc desc = *TensorDesc::inLayout(x.desc.dtype, x.desc.shape, layout);
  HostTensor stored =
      HostTensor::of(x.desc.dtype, desc.storageShape().toSizes(),
                     std::vector(desc.numStored(), lanes));
  stored.desc = desc;
  forEachPlace(desc,
               [&](int64_t from, int64_t to) { stored.set(to, x.get(from)); });
  return stored;
}

inline HostTensor unblock(const HostTensor &x) {
  if (!x.desc.blocking)
    return x;
  HostTensor plain = HostTensor::zeros(x.desc.dtype, x.desc.shape.toSizes());
  forEachPlace(x.desc,
               [&](int64_t to, int64_t from) { plain.set(to, x.get(from)); });
  return plain;
}

} // namespace opforge::test

#endif // OPFORGE_TESTS_UNIT_KERNELS_BLOCKS_H
