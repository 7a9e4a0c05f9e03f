// Which layers of two dumps are the same tensor.

#ifndef OPFORGE_TOOLS_COMPARE_MATCHING_H
#define OPFORGE_TOOLS_COMPARE_MATCHING_H

#include "opforge/tools/io/Layers.h"

namespace opforge::tools {

/// For each of `wanted`, its place among `offered`. We name tensors, and CANN
/// names a model's nodes, with '_' for '/' and '.', and run together where it
/// has fused them.
std::vector<std::optional<size_t>> matchLayers(llvm::ArrayRef<Layer> wanted,
                                               llvm::ArrayRef<Layer> offered);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_COMPARE_MATCHING_H
