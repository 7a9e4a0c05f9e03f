// The values of the `layout` and `precision` options, for the passes and the
// tools.

#ifndef OPFORGE_OPS_TRANSFORMS_LAYOUTCHOICES_H
#define OPFORGE_OPS_TRANSFORMS_LAYOUTCHOICES_H

#include <llvm/Support/CommandLine.h>

namespace opforge::npu {

/// Each LayoutChoice, with its name and description.
llvm::cl::ValuesClass describeLayoutChoices();
/// The same for each Precision.
llvm::cl::ValuesClass describePrecisions();

} // namespace opforge::npu

#endif // OPFORGE_OPS_TRANSFORMS_LAYOUTCHOICES_H
