// Where the bad elements of a tensor are, as pictures.

#ifndef OPFORGE_TOOLS_COMPARE_HEATMAP_H
#define OPFORGE_TOOLS_COMPARE_HEATMAP_H

#include "opforge/tools/compare/Comparison.h"

namespace opforge::tools {

/// HTML figures: a map of the tensor's plane, and a strip for each other axis.
void printHeatMaps(llvm::raw_ostream &stream, const Comparison &comparison);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_COMPARE_HEATMAP_H
