#include "opforge/ops/ir/ConstantFolding.h"

#include "opforge/ops/ir/Constants.h"
#include "opforge/ops/transforms/Evaluate.h"

using namespace mlir;

namespace opforge::npu {
namespace {

/// Attributes live as long as their context, so large ones are left alone.
constexpr int64_t kMaxFoldedElements = 1 << 16;

bool isSmall(Type type) {
  auto tensor = dyn_cast<TensorType>(type);
  return tensor && tensor.hasStaticShape() &&
         (toShape(tensor).numElements() <= kMaxFoldedElements).isProven();
}

} // namespace

LogicalResult
ConstantFolder::fold(Operation *op, ArrayRef<Attribute> operands,
                     SmallVectorImpl<OpFoldResult> &results) const {
  auto isSmallConstant = [](Attribute operand) {
    auto elements = dyn_cast_if_present<ElementsAttr>(operand);
    return elements && isSmall(elements.getType());
  };
  // A launch is no longer open to rewriting, and has no shape interface.
  if (!isa<OperatorInterface>(op) || !isa<InferShapedTypeOpInterface>(op) ||
      !llvm::all_of(operands, isSmallConstant) ||
      !llvm::all_of(op->getResultTypes(), isSmall))
    return failure();
  // An op that its rule refuses stays, for inference or the runtime to report.
  Result<std::vector<ComputedTensor>> folded =
      evaluate(cast<OperatorInterface>(op), operands);
  if (!folded.ok())
    return failure();
  for (auto [type, result] : llvm::zip_equal(op->getResultTypes(), *folded))
    results.push_back(toElementsAttr(cast<ShapedType>(type), result.desc.dtype,
                                     result.data.data()));
  return success();
}

} // namespace opforge::npu
