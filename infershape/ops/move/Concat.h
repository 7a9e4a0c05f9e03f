// Operators that join tensors along an axis, and those that cut one apart.

#ifndef OPFORGE_INFERSHAPE_OPS_MOVE_CONCAT_H
#define OPFORGE_INFERSHAPE_OPS_MOVE_CONCAT_H

#include "opforge/registry/OpContext.h"

namespace opforge {

/// The most results of Split and Unpack.
constexpr int64_t kMaxResults = 1 << 16;

/// Where Split and SplitV have their operands.
struct SplitInputs {
  size_t x;
  size_t axis;
};
constexpr SplitInputs kSplitInputs{.x = 1, .axis = 0};
constexpr SplitInputs kSplitVInputs{.x = 0, .axis = 2};
constexpr size_t kSizeSplits = 1;

/// The attribute `axis`, which the shape rule has accepted for `rank`, counted
/// from the front.
size_t readAxisAttr(const OpContext &op, size_t rank);

/// `shape` with `size` as its new axis `axis`.
Shape withAxis(const Shape &shape, size_t axis, Dim size);
Shape withoutAxis(const Shape &shape, size_t axis);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_MOVE_CONCAT_H
