// Operators that take a box of a tensor: Slice and the strided slices.

#ifndef OPFORGE_INFERSHAPE_OPS_MOVE_SLICE_H
#define OPFORGE_INFERSHAPE_OPS_MOVE_SLICE_H

#include "opforge/registry/OpContext.h"

namespace opforge {

/// The positions `start + i * step`, `count` of them. If there are none,
/// `start` may be off the axis.
struct Progression {
  Dim start;
  Dim count;
  Dim step = 1;
};

/// What StridedSlice's entries and masks say about one axis of its input.
struct AxisIndex {
  /// Absent where masked.
  std::optional<Dim> begin;
  std::optional<Dim> end;
  Dim step = 1;
  /// Takes the one position `begin`, and drops the axis.
  bool shrinks = false;

  /// What it takes of an axis of `size`.
  Progression on(Dim size) const;
  /// The same for a range, given the step's sign. Its step is 1 or -1, and it
  /// holds the steps' whole span.
  Progression spanOn(Dim size, bool isForward) const;
};

struct SliceIndex {
  /// One for each axis of the input.
  std::vector<AxisIndex> axes;
  /// For each axis of the result, the input's axis, or nothing for a new one.
  std::vector<std::optional<size_t>> sources;

  /// The result, for a box that has these sizes on the input's axes.
  Shape resultShape(const Shape &box) const;
};

/// For StridedSlice and StridedSliceV3. Requires a known rank, `entries` to be
/// the length of the lists, and any `axes` to be constant.
Result<SliceIndex> readSliceIndex(const OpContext &op, size_t entries);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_MOVE_SLICE_H
