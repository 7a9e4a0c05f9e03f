// A comparison as a page, for `compare --html`.

#ifndef OPFORGE_TOOLS_COMPARE_COMPARISONPAGE_H
#define OPFORGE_TOOLS_COMPARE_COMPARISONPAGE_H

#include "opforge/tools/compare/LayerJudge.h"

namespace opforge::tools {

/// `labels` are what the two sides are called.
void printComparisonPage(llvm::raw_ostream &stream,
                         const std::array<std::string, 2> &labels,
                         const Comparison &comparison);
void printComparisonPage(llvm::raw_ostream &stream,
                         const std::array<std::string, 2> &labels,
                         const LayerReport &report);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_COMPARE_COMPARISONPAGE_H
