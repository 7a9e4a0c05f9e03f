// The cube loads a product's right operand in the longest bursts, whatever the
// tile's width, if its rows run along the summed axis: as [N, K].

#ifndef OPFORGE_OPS_TRANSFORMS_RIGHTOPERANDS_H
#define OPFORGE_OPS_TRANSFORMS_RIGHTOPERANDS_H

#include "opforge/ops/transforms/Weights.h"

namespace opforge::npu {

/// Where a Transpose before a product moves the last axis to the one before,
/// the product does that part itself. A Transpose that does no more goes.
void absorbTransposes(mlir::FunctionOpInterface function, Weights &weights);

/// Stores as [N, K] each constant that is only ever a right operand of [K, N].
void transposeWeights(mlir::FunctionOpInterface function, Weights &weights);

} // namespace opforge::npu

#endif // OPFORGE_OPS_TRANSFORMS_RIGHTOPERANDS_H
