// How a comparison's bad elements are spread over its axes.

#ifndef OPFORGE_TOOLS_COMPARE_BADSPREAD_H
#define OPFORGE_TOOLS_COMPARE_BADSPREAD_H

#include "opforge/tools/compare/Comparison.h"

namespace opforge::tools {

/// Calls `visit(index, position)` for each bad element, in row-major order.
void forEachBad(const Comparison &comparison,
                llvm::function_ref<void(int64_t, const Ints &)> visit);

/// "C", or "axis 1" where the axes have no names.
std::string nameOfAxis(std::string_view axisNames, size_t axis);

/// H and W where the axes have those names, and otherwise the last two.
std::optional<std::array<size_t, 2>> findPlane(std::string_view axisNames,
                                               size_t rank);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_COMPARE_BADSPREAD_H
