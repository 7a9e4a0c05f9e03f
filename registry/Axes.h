// Axis numbers: as users give them, and as they are in a storage format.
//
// Storage axes are those of `Placement::unfoldedShape`, in which the first dim
// of FRACTAL_Z and FRACTAL_Z_3D is taken apart.

#ifndef OPFORGE_REGISTRY_AXES_H
#define OPFORGE_REGISTRY_AXES_H

#include "opforge/registry/Layout.h"

namespace opforge {

/// `axis` counted from the front. Refuses anything outside [-rank, rank).
Result<size_t> normalizeAxis(int64_t axis, size_t rank);

/// The axes that a reduction covers, ascending; none is a valid no-op. An empty
/// list reduces nothing if `noopWithEmptyAxes`, and otherwise everything. That
/// has no default, because ops differ in theirs. Repeats are refused. A scalar
/// accepts axis 0, and has nothing to reduce.
Result<std::vector<size_t>> normalizeReduceAxes(std::span<const int64_t> axes,
                                                size_t rank,
                                                bool noopWithEmptyAxes);

enum class Reduction : uint8_t { Sum, Mean, Max, Min, Product };

/// What a blocked tensor's padding lanes hold. They are zero after a
/// conversion, and dirty after an op with f(0) != 0.
enum class PaddingLanes : uint8_t { Zero, Dirty };

struct StorageReduction {
  /// Ascending.
  std::vector<size_t> axes;
  /// The real elements in each result, which is what a mean must divide by.
  Dim count = 1;
};

/// The same reduction over the storage, or the reason why there is none. `axes`
/// are normalized. A blocked axis also reads its padding, so it must be known
/// to have none, or the padding must not change the result.
Result<StorageReduction> remapReduceAxes(const Shape &origin,
                                         const Layout &layout,
                                         std::span<const size_t> axes,
                                         Reduction reduction,
                                         PaddingLanes padding);

/// The storage axis to concatenate these origins along, or the reason why there
/// is none. On a blocked axis, every piece but the last must be known to fill
/// its blocks.
Result<size_t> remapConcatAxis(std::span<const Shape> pieces,
                               const Layout &layout, int64_t axis);

/// The same for cutting `origin` into pieces of `sizes`.
Result<size_t> remapSplitAxis(const Shape &origin, const Layout &layout,
                              int64_t axis, std::span<const Dim> sizes);

} // namespace opforge

#endif // OPFORGE_REGISTRY_AXES_H
