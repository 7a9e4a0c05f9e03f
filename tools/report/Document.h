// Lines and tables, for a terminal or for a page.

#ifndef OPFORGE_TOOLS_REPORT_DOCUMENT_H
#define OPFORGE_TOOLS_REPORT_DOCUMENT_H

#include "opforge/tools/report/Table.h"

namespace opforge::tools {

class Document {
public:
  void addLine(std::string text) {
    blocks.push_back({Kind::Line, {{std::move(text)}}});
  }
  /// A blank line in a terminal.
  void addGap() { blocks.push_back({Kind::Gap}); }
  /// Its first row has the headings.
  void addTable(std::vector<TableRow> rows) {
    blocks.push_back({Kind::Table, std::move(rows)});
  }
  /// A table without headings.
  void addList(std::vector<TableRow> rows) {
    blocks.push_back({Kind::List, std::move(rows)});
  }

  void print(llvm::raw_ostream &stream) const;
  /// Elements for the body of a page.
  void printHtml(llvm::raw_ostream &stream) const;

private:
  enum class Kind : uint8_t { Line, Gap, Table, List };
  struct Block {
    Kind kind;
    std::vector<TableRow> rows;
  };

  std::vector<Block> blocks;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_REPORT_DOCUMENT_H
