// A plan as a page, for `plan --html`.

#ifndef OPFORGE_TOOLS_REPORT_PLANPAGE_H
#define OPFORGE_TOOLS_REPORT_PLANPAGE_H

#include "opforge/ops/driver/PlanReport.h"

namespace opforge::tools {

/// The graph, with each launch's format and its estimate or its traffic, and
/// then the plan's tables.
void printPlanPage(llvm::raw_ostream &stream, const std::string &source,
                   mlir::func::FuncOp function,
                   const driver::PlanReport &report, const Target &target);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_REPORT_PLANPAGE_H
