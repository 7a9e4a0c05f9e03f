#include "opforge/tools/compare/BadSpread.h"

namespace opforge::tools {

void forEachBad(const Comparison &comparison,
                llvm::function_ref<void(int64_t, const Ints &)> visit) {
  Ints position(comparison.sizes.size());
  for (int64_t index = 0; index < comparison.elements; ++index) {
    if (comparison.isBad[index])
      visit(index, position);
    for (size_t axis = position.size(); axis-- > 0; position[axis] = 0)
      if (++position[axis] < comparison.sizes[axis])
        break;
  }
}

std::string nameOfAxis(std::string_view axisNames, size_t axis) {
  return axisNames.empty() ? fmt::format("axis {}", axis)
                           : std::string(1, axisNames[axis]);
}

std::optional<std::array<size_t, 2>> findPlane(std::string_view axisNames,
                                               size_t rank) {
  size_t height = axisNames.find('H');
  size_t width = axisNames.find('W');
  if (height != std::string_view::npos && width != std::string_view::npos)
    return std::array{height, width};
  if (rank < 2)
    return std::nullopt;
  return std::array{rank - 2, rank - 1};
}

} // namespace opforge::tools
