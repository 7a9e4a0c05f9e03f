// Text in aligned columns.

#ifndef OPFORGE_TOOLS_REPORT_TABLE_H
#define OPFORGE_TOOLS_REPORT_TABLE_H

#include <llvm/Support/raw_ostream.h>

#include <string>
#include <vector>

namespace opforge::tools {

using TableRow = std::vector<std::string>;

/// Rows may differ in length.
void printTable(llvm::raw_ostream &stream, std::vector<TableRow> rows);

/// "512 B", "1.5 KiB".
std::string formatBytes(int64_t bytes);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_REPORT_TABLE_H
