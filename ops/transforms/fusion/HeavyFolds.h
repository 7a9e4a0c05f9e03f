// Folds the ops around a convolution or a matrix product into its operands.

#ifndef OPFORGE_OPS_TRANSFORMS_FUSION_HEAVYFOLDS_H
#define OPFORGE_OPS_TRANSFORMS_FUSION_HEAVYFOLDS_H

#include "opforge/ops/transforms/Weights.h"

namespace opforge::npu {

/// A zero pad before a convolution joins its `pads`. A constant shift of each
/// channel joins the bias, and a constant scale the filter: batch norms are
/// both.
void foldIntoHeavyOps(mlir::FunctionOpInterface function, Weights &weights);

} // namespace opforge::npu

#endif // OPFORGE_OPS_TRANSFORMS_FUSION_HEAVYFOLDS_H
