// Stores the right operands of matrix products as their target reads them. The
// cube loads one in the longest bursts, whatever the tile's width, if its rows
// run along the summed axis: as [N, K].

#ifndef OPFORGE_OPS_TRANSFORMS_RIGHTOPERANDS_H
#define OPFORGE_OPS_TRANSFORMS_RIGHTOPERANDS_H

#include "opforge/ops/transforms/Weights.h"

namespace opforge::npu {

/// Where a Transpose before a product moves the last axis to the one before,
/// the product does that part itself. A Transpose that does no more goes.
void absorbTransposes(mlir::FunctionOpInterface function, Weights &weights);

/// Stores as [N, K] each constant that is only ever a right operand of [K, N].
void transposeWeights(mlir::FunctionOpInterface function, Weights &weights);

/// For the host: stores such constants of f32 in K1MK0, as its kernel reads
/// them.
void packWeights(mlir::FunctionOpInterface function, Weights &weights);

} // namespace opforge::npu

#endif // OPFORGE_OPS_TRANSFORMS_RIGHTOPERANDS_H
