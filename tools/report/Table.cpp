#include "opforge/tools/report/Table.h"

#include "opforge/registry/support/Text.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <array>

namespace opforge::tools {

void printTable(llvm::raw_ostream &stream, std::vector<TableRow> rows) {
  for (TableRow &row : rows)
    for (std::string &cell : row)
      cell = escapeControls(cell);
  // A row's last cell is not padded, so it does not widen its column. Nor does
  // a very long one, which pushes only its own row aside.
  constexpr size_t kWidestColumn = 80;
  std::vector<size_t> widths;
  for (const TableRow &row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column + 1 < row.size(); ++column)
      if (row[column].size() <= kWidestColumn)
        widths[column] = std::max(widths[column], row[column].size());
  }
  for (const TableRow &row : rows) {
    std::string line;
    for (auto [cell, width] : llvm::zip_first(row, widths))
      line += fmt::format("{:{}}  ", cell, width);
    stream << llvm::StringRef(line).rtrim() << "\n";
  }
}

std::string formatBytes(int64_t bytes) {
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB"};
  if (bytes < 1024)
    return fmt::format("{} B", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit)
    amount /= 1024;
  return fmt::format("{:.1f} {}", amount, kUnits[unit]);
}

} // namespace opforge::tools
