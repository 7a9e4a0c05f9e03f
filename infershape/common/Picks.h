// Where indices point. GatherElements and GatherNd read those places, and
// ScatterElements and TensorScatterUpdate write them. In all four, input 0 is
// indexed by input 1.

#ifndef OPFORGE_INFERSHAPE_COMMON_PICKS_H
#define OPFORGE_INFERSHAPE_COMMON_PICKS_H

#include "opforge/infershape/Infer.h"

namespace opforge {

constexpr size_t kIndices = 1;

/// Input 0 is taken as rows of `rowLength` elements. Each pick names one row,
/// by its own place among the picks and by its indices.
struct Picks {
  struct Axis {
    int64_t size;
    /// In rows.
    int64_t stride;
  };

  /// A row-major nest over the picks, of at least one loop.
  std::vector<Axis> loops;
  /// The axes that one pick's indices are for, from `firstAxis` on.
  std::vector<Axis> indexed;
  size_t firstAxis = 0;
  int64_t count = 0;
  int64_t rowLength = 1;

  /// These require static shapes that the shape rule accepts. Each index is a
  /// pick of one element along `axis`.
  static Picks ofElements(const OpContext &op, int64_t axis);
  /// Each vector along the last axis of the indices is a pick of a slice.
  static Picks ofSlices(const OpContext &op, size_t batchDims);

  /// The row that a pick names if its indices are 0.
  int64_t baseOf(int64_t pick) const;
  /// Nothing if one of the pick's indices is not constant or is out of range.
  std::optional<int64_t> rowOf(int64_t pick,
                               std::span<const Dim> indices) const;
};

/// The shapes of what the two kinds of picks select.
Result<Shape> inferPickedElements(const InferContext &ctx, int64_t axis);
Result<Shape> inferPickedSlices(const InferContext &ctx, int64_t batchDims);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_COMMON_PICKS_H
