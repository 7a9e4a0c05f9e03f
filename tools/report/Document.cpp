#include "opforge/tools/report/Document.h"

#include "opforge/tools/report/Html.h"

#include <fmt/format.h>

namespace opforge::tools {

static void printHtmlTable(llvm::raw_ostream &stream,
                           const std::vector<TableRow> &rows,
                           bool hasHeadings) {
  stream << "<table>\n";
  for (const TableRow &row : rows) {
    std::string_view tag = hasHeadings && &row == &rows.front() ? "th" : "td";
    stream << "<tr>";
    // A notebook would set cells to the right.
    for (const std::string &cell : row)
      stream << fmt::format("<{0} style=\"text-align:left\">{1}</{0}>", tag,
                            escapeHtml(cell));
    stream << "</tr>\n";
  }
  stream << "</table>\n";
}

void Document::print(llvm::raw_ostream &stream) const {
  for (const Block &block : blocks) {
    if (block.kind == Kind::Gap)
      stream << "\n";
    else
      printTable(stream, block.rows);
  }
}

void Document::printHtml(llvm::raw_ostream &stream) const {
  for (const auto &[kind, rows] : blocks) {
    if (kind == Kind::Line)
      stream << "<p>" << escapeHtml(rows.front().front()) << "</p>\n";
    else if (kind != Kind::Gap)
      printHtmlTable(stream, rows, kind == Kind::Table);
  }
}

} // namespace opforge::tools
