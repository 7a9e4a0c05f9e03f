// Self-contained pages. They have no script, and fetch nothing.

#ifndef OPFORGE_TOOLS_REPORT_HTML_H
#define OPFORGE_TOOLS_REPORT_HTML_H

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/raw_ostream.h>

namespace opforge::tools {

/// Any bytes, as the text of an element or of a quoted attribute.
std::string escapeHtml(std::string_view text);

void printPage(llvm::raw_ostream &stream, std::string_view title,
               llvm::function_ref<void()> printBody);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_REPORT_HTML_H
