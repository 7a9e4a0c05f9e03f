#include "opforge/tools/compare/HeatMap.h"

#include "opforge/tools/compare/BadSpread.h"

namespace opforge::tools {
namespace {

/// An axis of the tensor, cut into at most kMostCells cells.
class Bins {
public:
  /// Without an axis, there is one cell.
  Bins(const Comparison &comparison, std::optional<size_t> axis)
      : axis(axis), size(axis ? comparison.sizes[*axis] : 1),
        perCell(divideCeil(size, kMostCells)) {
    if (axis)
      name = nameOfAxis(comparison.axisNames, *axis);
  }

  int64_t count() const { return divideCeil(size, perCell); }
  int64_t cellOf(const Ints &position) const {
    return axis ? position[*axis] / perCell : 0;
  }
  /// The share of the axis that a cell holds.
  double shareOf(int64_t cell) const {
    return static_cast<double>(lastOf(cell) - cell * perCell + 1) /
           static_cast<double>(size);
  }
  int64_t pixelsPerCell() const {
    return std::clamp<int64_t>(kSidePixels / count(), 1, kMostCellPixels);
  }

  std::string describe(int64_t cell) const {
    if (!axis)
      return "";
    return perCell == 1 ? fmt::format("{} {}, ", name, cell)
                        : fmt::format("{} {} to {}, ", name, cell * perCell,
                                      lastOf(cell));
  }
  std::string caption(std::string_view direction) const {
    return axis ? fmt::format("{} ({}) {}. ", name, size, direction) : "";
  }

private:
  static constexpr int64_t kMostCells = 64;
  static constexpr int64_t kSidePixels = 320;
  static constexpr int64_t kMostCellPixels = 24;

  int64_t lastOf(int64_t cell) const {
    return std::min(size, (cell + 1) * perCell) - 1;
  }

  std::optional<size_t> axis;
  int64_t size;
  int64_t perCell;
  std::string name;
};

void printMap(llvm::raw_ostream &stream, const Comparison &comparison,
              const Bins &down, const Bins &across) {
  Ints counts(down.count() * across.count());
  forEachBad(comparison, [&](int64_t, const Ints &position) {
    ++counts[down.cellOf(position) * across.count() + across.cellOf(position)];
  });
  int64_t width = across.pixelsPerCell();
  int64_t height = down.pixelsPerCell();
  stream << fmt::format(
      R"(<figure><svg width="{}" height="{}" shape-rendering="crispEdges">)"
      R"(<rect width="100%" height="100%" fill="#e9edf2"/>)",
      width * across.count(), height * down.count());
  for (int64_t cell = 0; cell < std::ssize(counts); ++cell) {
    if (counts[cell] == 0)
      continue;
    int64_t row = cell / across.count();
    int64_t column = cell % across.count();
    double share = static_cast<double>(counts[cell]) /
                   (static_cast<double>(comparison.elements) *
                    down.shareOf(row) * across.shareOf(column));
    // A single bad element must still show.
    constexpr double kFaintest = 0.25;
    stream << fmt::format(
        R"(<rect x="{}" y="{}" width="{}" height="{}" fill="#c62828" opacity="{:.2f}"><title>{}{}{} bad</title></rect>)",
        column * width, row * height, width, height,
        kFaintest + (1 - kFaintest) * share, down.describe(row),
        across.describe(column), counts[cell]);
  }
  stream << "</svg><figcaption>" << down.caption("down")
         << across.caption("across") << "</figcaption></figure>\n";
}

} // namespace

void printHeatMaps(llvm::raw_ostream &stream, const Comparison &comparison) {
  if (comparison.bad == 0)
    return;
  stream << "<p>The darker a cell, the more of its elements are bad.</p>\n";
  std::optional<std::array<size_t, 2>> plane =
      findPlane(comparison.axisNames, comparison.sizes.size());
  if (plane)
    printMap(stream, comparison, {comparison, (*plane)[0]},
             {comparison, (*plane)[1]});
  for (size_t axis = 0; axis < comparison.sizes.size(); ++axis)
    if (comparison.sizes[axis] > 1 &&
        !(plane && llvm::is_contained(*plane, axis)))
      printMap(stream, comparison, {comparison, std::nullopt},
               {comparison, axis});
}

} // namespace opforge::tools
