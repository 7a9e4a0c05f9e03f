// A tensor in a few lines.

#ifndef OPFORGE_TOOLS_REPORT_SUMMARY_H
#define OPFORGE_TOOLS_REPORT_SUMMARY_H

#include "opforge/kernels/runtime/Executor.h"

#include <llvm/Support/raw_ostream.h>

namespace opforge::tools {

/// Its type and statistics, then all of its elements if they are few, or else
/// the first.
void printSummary(llvm::raw_ostream &stream, const std::string &title,
                  const TensorView &tensor);

/// Floats have six digits, or `exactly` as many as tell them from their
/// neighbours.
std::string formatElement(const TensorView &tensor, int64_t index,
                          bool exactly = false);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_REPORT_SUMMARY_H
