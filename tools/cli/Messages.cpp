#include "opforge/tools/cli/Messages.h"

#include "opforge/registry/support/Text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/WithColor.h>

using namespace mlir;

namespace opforge::tools {
namespace {

/// Colours go straight to standard error, and so are not escaped.
class EscapedErrors : public llvm::raw_ostream {
public:
  EscapedErrors() : raw_ostream(/*unbuffered=*/true) {}

  bool has_colors() const override { return llvm::errs().has_colors(); }
  raw_ostream &changeColor(Colors color, bool isBold,
                           bool isBackground) override {
    llvm::errs().changeColor(color, isBold, isBackground);
    return *this;
  }
  raw_ostream &resetColor() override {
    llvm::errs().resetColor();
    return *this;
  }

private:
  void write_impl(const char *text, size_t size) override {
    llvm::errs() << escapeControls({text, size}, "\n");
  }
  uint64_t current_pos() const override { return llvm::errs().tell(); }
};

llvm::raw_ostream &startMessage(DiagnosticSeverity severity, StringRef place) {
  if (severity == DiagnosticSeverity::Error)
    return llvm::WithColor::error(llvm::errs(), place);
  return severity == DiagnosticSeverity::Warning
             ? llvm::WithColor::warning(llvm::errs(), place)
             : llvm::WithColor::note(llvm::errs(), place);
}

} // namespace

void printMessage(DiagnosticSeverity severity, StringRef place,
                  StringRef message) {
  llvm::raw_ostream &stream = startMessage(severity, escapeControls(place));
  // Our own line breaks lead the indented entries of a list.
  constexpr StringLiteral kEntry = "\n  ";
  llvm::ListSeparator separator(kEntry);
  for (StringRef line : llvm::split(message, kEntry))
    stream << separator << escapeControls(line);
  stream << "\n";
}

llvm::raw_ostream &escapedErrors() {
  static EscapedErrors stream;
  return stream;
}

} // namespace opforge::tools
