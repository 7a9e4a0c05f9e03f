// A dump against another, or against a model that is run as the reference.

#ifndef OPFORGE_TOOLS_COMPARE_DUMPCOMPARISON_H
#define OPFORGE_TOOLS_COMPARE_DUMPCOMPARISON_H

#include "opforge/tools/compare/LayerJudge.h"

namespace opforge::tools {

Result<LayerReport> compareDumps(const DumpFolder &actual,
                                 const DumpFolder &reference,
                                 std::optional<Tolerance> tolerance);

/// Runs the model as it is, and again with the dump's layers in place of its
/// own. The second run shows what each should be, given its own inputs.
Result<LayerReport> compareWithModel(const DumpFolder &actual,
                                     const LayerRunner &model,
                                     llvm::ArrayRef<TensorView> arguments,
                                     const Registry &registry,
                                     std::optional<Tolerance> tolerance);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_COMPARE_DUMPCOMPARISON_H
