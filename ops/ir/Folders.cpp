// The folds that are particular to an op, and need no constant data.

#include "opforge/ops/Ops.h"
#include "opforge/ops/ir/Adapter.h"

#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace opforge::npu {
namespace {

/// Folds to the first operand if `changesNothing`. That operand must be ranked,
/// or the op's check of its rank would be lost.
OpFoldResult foldIdentity(Operation *op, bool changesNothing) {
  Value x = op->getOperand(0);
  if (changesNothing && x.getType() == op->getResult(0).getType() &&
      isa<RankedTensorType>(x.getType()))
    return x;
  return {};
}

bool isZero(Attribute integers) {
  return integers && matchPattern(integers, m_Zero());
}

template <typename Op>
OpFoldResult foldEmptyAxes(Op op) {
  return foldIdentity(op,
                      op.getNoopWithEmptyAxes() &&
                          toShape(op.getAxes().getType()).numElements().is(0));
}

} // namespace

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

OpFoldResult PadV3Op::fold(FoldAdaptor adaptor) {
  // A fill whose shape is open still has to be checked at run time.
  bool fillIsChecked =
      !getConstantValues() || getConstantValues().getType().hasStaticShape();
  return foldIdentity(*this, isZero(adaptor.getPaddings()) && fillIsChecked);
}

OpFoldResult PadV3GradOp::fold(FoldAdaptor adaptor) {
  return foldIdentity(*this, isZero(adaptor.getPaddings()));
}

OpFoldResult PadOp::fold(FoldAdaptor adaptor) {
  return foldIdentity(*this, isZero(adaptor.getPaddings()));
}

OpFoldResult MirrorPadOp::fold(FoldAdaptor adaptor) {
  return foldIdentity(*this, isZero(adaptor.getPaddings()));
}

OpFoldResult ConstantPadNdOp::fold(FoldAdaptor) {
  return foldIdentity(
      *this, llvm::all_of(getPad(), [](int64_t pad) { return pad == 0; }));
}

OpFoldResult ReduceSumOp::fold(FoldAdaptor) { return foldEmptyAxes(*this); }
OpFoldResult ReduceMeanOp::fold(FoldAdaptor) { return foldEmptyAxes(*this); }
OpFoldResult ReduceProdOp::fold(FoldAdaptor) { return foldEmptyAxes(*this); }
OpFoldResult ReduceMaxOp::fold(FoldAdaptor) { return foldEmptyAxes(*this); }
OpFoldResult ReduceMinOp::fold(FoldAdaptor) { return foldEmptyAxes(*this); }

OpFoldResult RankOp::fold(FoldAdaptor) {
  Result<TensorDesc> x = describeBeforeInference(getX());
  if (!x.ok() || x->mayBeBlocked || !x->shape.hasRank() || !getType().hasRank())
    return {};
  return DenseElementsAttr::get(cast<ShapedType>(getType()),
                                static_cast<int32_t>(x->shape.rank()));
}

} // namespace opforge::npu
