// A tiled function in Graphviz's language.

#ifndef OPFORGE_TOOLS_REPORT_DOT_H
#define OPFORGE_TOOLS_REPORT_DOT_H

#include "opforge/ops/driver/PlanReport.h"

namespace opforge::tools {

/// Launches are filled with the colour of their result's format, and edges have
/// their tensor's. Constants are left out.
void printDot(llvm::raw_ostream &stream, mlir::func::FuncOp function,
              const driver::PlanReport &report);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_REPORT_DOT_H
