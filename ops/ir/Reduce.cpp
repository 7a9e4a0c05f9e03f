// A reduction over no axes folds to its operand.

#include "opforge/ops/Ops.h"
#include "opforge/ops/ir/Adapter.h"

using namespace mlir;

namespace opforge::npu {

template <typename Op>
static OpFoldResult foldEmptyAxes(Op op) {
  Value x = op.getX();
  if (toShape(op.getAxes().getType()).numElements().is(0) &&
      op.getNoopWithEmptyAxes() && x.getType() == op.getType() &&
      isa<RankedTensorType>(x.getType()))
    return x;
  return {};
}

OpFoldResult ReduceSumOp::fold(FoldAdaptor) { return foldEmptyAxes(*this); }
OpFoldResult ReduceMeanOp::fold(FoldAdaptor) { return foldEmptyAxes(*this); }
OpFoldResult ReduceProdOp::fold(FoldAdaptor) { return foldEmptyAxes(*this); }
OpFoldResult ReduceMaxOp::fold(FoldAdaptor) { return foldEmptyAxes(*this); }
OpFoldResult ReduceMinOp::fold(FoldAdaptor) { return foldEmptyAxes(*this); }

} // namespace opforge::npu
