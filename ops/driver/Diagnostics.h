// Messages as text. They quote names from the user's files, and a control
// character in those must not reach a terminal.

#ifndef OPFORGE_OPS_DRIVER_DIAGNOSTICS_H
#define OPFORGE_OPS_DRIVER_DIAGNOSTICS_H

#include <mlir/IR/Diagnostics.h>

namespace opforge::driver {

/// Prints "PLACE: error: MESSAGE", escaped. `place` may be empty.
void printMessage(llvm::raw_ostream &stream, mlir::DiagnosticSeverity severity,
                  llvm::StringRef place, llvm::StringRef message);

/// Keeps what is written to it, escaped, and may pass it on with its colours.
class DiagnosticLog : public llvm::raw_ostream {
public:
  DiagnosticLog() : raw_ostream(/*unbuffered=*/true) {}

  void echoTo(llvm::raw_ostream &stream) { echo = &stream; }
  /// What was written since the last call, without the last line break.
  std::string take();

  bool has_colors() const override { return echo && echo->has_colors(); }
  raw_ostream &changeColor(Colors color, bool isBold,
                           bool isBackground) override;
  raw_ostream &resetColor() override;

private:
  void write_impl(const char *data, size_t size) override;
  uint64_t current_pos() const override { return text.size(); }

  llvm::raw_ostream *echo = nullptr;
  std::string text;
};

} // namespace opforge::driver

#endif // OPFORGE_OPS_DRIVER_DIAGNOSTICS_H
