// Recognises what exporters write out of several ops, where the host has a
// faster way to the same result.

#ifndef OPFORGE_OPS_TRANSFORMS_FUSION_IDIOMS_H
#define OPFORGE_OPS_TRANSFORMS_FUSION_IDIOMS_H

#include "opforge/ops/transforms/Weights.h"

namespace opforge::npu {

/// Rewrites f32 squares, Mish, both forms of Gelu, and the rotated halves of a
/// rotary embedding. Returns whether it found any.
bool rewriteIdioms(mlir::FunctionOpInterface function, Weights &weights);

} // namespace opforge::npu

#endif // OPFORGE_OPS_TRANSFORMS_FUSION_IDIOMS_H
