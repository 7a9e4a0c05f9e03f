// Messages on standard error. They quote names from the user's files, and a
// name must not steer the terminal.

#ifndef OPFORGE_TOOLS_CLI_MESSAGES_H
#define OPFORGE_TOOLS_CLI_MESSAGES_H

#include <llvm/Support/raw_ostream.h>
#include <mlir/IR/Diagnostics.h>

namespace opforge::tools {

/// `place` leads the line, unless it is empty.
void printMessage(mlir::DiagnosticSeverity severity, llvm::StringRef place,
                  llvm::StringRef message);

/// Standard error, with control characters but line breaks spelled out.
llvm::raw_ostream &escapedErrors();

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_CLI_MESSAGES_H
