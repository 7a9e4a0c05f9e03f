// Folders. Constant operands are folded by the op's own kernel, so a folded
// result has the bits that a run would give.

#include "opforge/kernels/PreparedOp.h"
#include "opforge/ops/Adapter.h"
#include "opforge/ops/Constants.h"

#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace opforge::npu {
namespace {

/// Attributes live as long as their context, so large ones are left alone.
constexpr int64_t kMaxFoldedElements = 1 << 16;

bool isSmall(Type type) {
  Dim count = toShape(cast<TensorType>(type)).numElements();
  return cast<TensorType>(type).hasStaticShape() &&
         (count <= kMaxFoldedElements).isProven();
}

Result<Attribute> evaluate(Operation *op, ArrayRef<Attribute> operands) {
  OPFORGE_ASSIGN(OperatorUse use,
                 OperatorUse::fromOperands(cast<OperatorInterface>(op)));
  auto type = cast<TensorType>(op->getResult(0).getType());
  std::vector<ConstantData> constants;
  std::vector<const std::byte *> inputs;
  for (auto [index, operand] : llvm::enumerate(operands)) {
    OPFORGE_TRY(use.setConstant(index, operand));
    OPFORGE_ASSIGN(ConstantData constant,
                   ConstantData::read(cast<ElementsAttr>(operand)));
    inputs.push_back(constants.emplace_back(std::move(constant)).data());
  }
  OPFORGE_ASSIGN(std::vector<TensorDesc> results, use.inferResults());
  if (results.front().blocking && refineType(type, results.front()) != type)
    return makeError("a constant of this type would lose the layout");
  OPFORGE_ASSIGN(PreparedOp prepared,
                 PreparedOp::prepare(use.getContext(), Target::host()));
  OPFORGE_ASSIGN(Buffer result, Buffer::allocate(results.front().numBytes()));
  OPFORGE_ASSIGN(Buffer workspace,
                 Buffer::allocate(prepared.getPlan().workspaceBytes));
  prepared.run({inputs, std::array{result.data()}, workspace.data()});
  return toElementsAttr(cast<ShapedType>(type), results.front().dtype,
                        result.data());
}

OpFoldResult foldConstants(Operation *op, ArrayRef<Attribute> operands) {
  auto isSmallConstant = [](Attribute operand) {
    auto elements = dyn_cast_if_present<ElementsAttr>(operand);
    return elements && isSmall(elements.getType());
  };
  if (!llvm::all_of(operands, isSmallConstant) ||
      !isSmall(op->getResult(0).getType()))
    return {};
  // An op that its rule refuses stays, for inference or the runtime to report.
  Result<Attribute> result = evaluate(op, operands);
  return result.ok() ? *result : Attribute();
}

/// Folds to the first operand if `changesNothing`. That operand must be ranked,
/// or the op's check of its rank would be lost.
OpFoldResult foldIdentityOrConstants(Operation *op,
                                     ArrayRef<Attribute> operands,
                                     bool changesNothing) {
  Value x = op->getOperand(0);
  if (changesNothing && x.getType() == op->getResult(0).getType() &&
      isa<RankedTensorType>(x.getType()))
    return x;
  return foldConstants(op, operands);
}

bool isZero(Attribute integers) {
  return integers && matchPattern(integers, m_Zero());
}

} // namespace

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

OpFoldResult PadV3Op::fold(FoldAdaptor adaptor) {
  // A fill whose shape is open still has to be checked at run time.
  bool fillIsChecked =
      !getConstantValues() || getConstantValues().getType().hasStaticShape();
  return foldIdentityOrConstants(*this, adaptor.getOperands(),
                                 isZero(adaptor.getPaddings()) &&
                                     fillIsChecked);
}

OpFoldResult PadV3GradOp::fold(FoldAdaptor adaptor) {
  return foldIdentityOrConstants(*this, adaptor.getOperands(),
                                 isZero(adaptor.getPaddings()));
}

OpFoldResult PadOp::fold(FoldAdaptor adaptor) {
  return foldIdentityOrConstants(*this, adaptor.getOperands(),
                                 isZero(adaptor.getPaddings()));
}

OpFoldResult MirrorPadOp::fold(FoldAdaptor adaptor) {
  return foldIdentityOrConstants(*this, adaptor.getOperands(),
                                 isZero(adaptor.getPaddings()));
}

OpFoldResult ConstantPadNdOp::fold(FoldAdaptor adaptor) {
  return foldIdentityOrConstants(
      *this, adaptor.getOperands(),
      llvm::all_of(getPad(), [](int64_t pad) { return pad == 0; }));
}

OpFoldResult TExpandSOp::fold(FoldAdaptor adaptor) {
  return foldConstants(*this, adaptor.getOperands());
}

OpFoldResult TransDataOp::fold(FoldAdaptor adaptor) {
  return foldConstants(*this, adaptor.getOperands());
}

OpFoldResult AddOp::fold(FoldAdaptor adaptor) {
  return foldConstants(*this, adaptor.getOperands());
}

OpFoldResult ReduceSumOp::fold(FoldAdaptor adaptor) {
  bool hasNoAxes = toShape(getAxes().getType()).numElements().is(0);
  return foldIdentityOrConstants(*this, adaptor.getOperands(),
                                 hasNoAxes && getNoopWithEmptyAxes());
}

OpFoldResult RankOp::fold(FoldAdaptor) {
  Result<TensorDesc> x = describeValue(getX());
  if (!x.ok() || x->mayBeBlocked || !x->shape.hasRank() || !getType().hasRank())
    return {};
  return DenseElementsAttr::get(cast<ShapedType>(getType()),
                                static_cast<int32_t>(x->shape.rank()));
}

} // namespace opforge::npu
