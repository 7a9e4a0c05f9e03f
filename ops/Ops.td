// The operators of the npu dialect.

include "opforge/ops/ir/Layout.td"
include "opforge/ops/ir/operators/Activation.td"
include "opforge/ops/ir/operators/Broadcast.td"
include "opforge/ops/ir/operators/Concat.td"
include "opforge/ops/ir/operators/Constant.td"
include "opforge/ops/ir/operators/Conv.td"
include "opforge/ops/ir/operators/Cumsum.td"
include "opforge/ops/ir/operators/Custom.td"
include "opforge/ops/ir/operators/Detection.td"
include "opforge/ops/ir/operators/Elementwise.td"
include "opforge/ops/ir/operators/Fourier.td"
include "opforge/ops/ir/operators/Fused.td"
include "opforge/ops/ir/operators/Gather.td"
include "opforge/ops/ir/operators/MatMul.td"
include "opforge/ops/ir/operators/NonZero.td"
include "opforge/ops/ir/operators/Norm.td"
include "opforge/ops/ir/operators/Pad.td"
include "opforge/ops/ir/operators/Pool.td"
include "opforge/ops/ir/operators/Reduce.td"
include "opforge/ops/ir/operators/Reshape.td"
include "opforge/ops/ir/operators/Resize.td"
include "opforge/ops/ir/operators/Scatter.td"
include "opforge/ops/ir/operators/ShapeOps.td"
include "opforge/ops/ir/operators/Slice.td"
include "opforge/ops/ir/operators/Softmax.td"
include "opforge/ops/ir/operators/Space.td"
include "opforge/ops/ir/operators/TExpandS.td"
include "opforge/ops/ir/operators/TopK.td"
include "opforge/ops/ir/operators/TransData.td"
include "opforge/ops/ir/operators/Transpose.td"

// A formula or a decomposition that none of those files defines gets a plain syntax.
foreach op = Npu_DerivedOperators in
  if !not(!exists<Op>("Npu_" # op[0] # "Op")) then
    def "Npu_" # op[0] # "Op" : Npu_Operator<op[1], op[0]> {
      let assemblyFormat = op[2];
    }
