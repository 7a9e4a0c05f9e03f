#include "opforge/ops/driver/Diagnostics.h"

#include "opforge/registry/support/Text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/WithColor.h>

using namespace mlir;

namespace opforge::driver {

static llvm::raw_ostream &startMessage(llvm::raw_ostream &stream,
                                       DiagnosticSeverity severity,
                                       StringRef place) {
  if (severity == DiagnosticSeverity::Error)
    return llvm::WithColor::error(stream, place);
  return severity == DiagnosticSeverity::Warning
             ? llvm::WithColor::warning(stream, place)
             : llvm::WithColor::note(stream, place);
}

void printMessage(llvm::raw_ostream &stream, DiagnosticSeverity severity,
                  StringRef place, StringRef message) {
  startMessage(stream, severity, escapeControls(place));
  // Our own line breaks lead the indented entries of a list.
  constexpr StringLiteral kEntry = "\n  ";
  llvm::ListSeparator separator(kEntry);
  for (StringRef line : llvm::split(message, kEntry))
    stream << separator << escapeControls(line);
  stream << "\n";
}

std::string DiagnosticLog::take() {
  std::string taken = StringRef(text).rtrim('\n').str();
  text.clear();
  return taken;
}

llvm::raw_ostream &DiagnosticLog::changeColor(Colors color, bool isBold,
                                              bool isBackground) {
  if (echo)
    echo->changeColor(color, isBold, isBackground);
  return *this;
}

llvm::raw_ostream &DiagnosticLog::resetColor() {
  if (echo)
    echo->resetColor();
  return *this;
}

void DiagnosticLog::write_impl(const char *data, size_t size) {
  std::string escaped = escapeControls({data, size}, "\n");
  text += escaped;
  if (echo)
    *echo << escaped;
}

} // namespace opforge::driver
