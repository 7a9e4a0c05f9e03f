// Axis numbers as users give them: negative, repeated or out of range.

#ifndef OPFORGE_INFERSHAPE_AXES_H
#define OPFORGE_INFERSHAPE_AXES_H

#include "opforge/registry/Shape.h"

namespace opforge {

/// `axis` counted from the front. Refuses anything outside [-rank, rank).
Result<size_t> normalizeAxis(int64_t axis, size_t rank);

/// The axes that a reduction covers, ascending. An empty list reduces nothing
/// if `noopWithEmptyAxes`, and otherwise everything. Repeats are refused. A
/// scalar accepts axis 0, and has nothing to reduce.
Result<std::vector<size_t>> normalizeReduceAxes(std::span<const int64_t> axes,
                                                size_t rank,
                                                bool noopWithEmptyAxes);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_AXES_H
