// A transposed convolution as a convolution and moves.

#ifndef OPFORGE_OPS_TRANSFORMS_SUBPIXEL_H
#define OPFORGE_OPS_TRANSFORMS_SUBPIXEL_H

#include "opforge/ops/Ops.h"
#include "opforge/ops/transforms/Weights.h"

namespace opforge::npu {

/// Leaves an op whose filter has open sizes, or whose input has an open rank.
void replaceBySubPixelConv(Conv2DTransposeOp op, Weights &weights);

} // namespace opforge::npu

#endif // OPFORGE_OPS_TRANSFORMS_SUBPIXEL_H
