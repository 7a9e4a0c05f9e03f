#include "opforge/ops/Fold.h"

#include "opforge/kernels/PreparedOp.h"
#include "opforge/ops/Adapter.h"
#include "opforge/ops/Constants.h"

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

Result<SmallVector<OpFoldResult>> evaluate(OperatorInterface op,
                                           ArrayRef<Attribute> operands) {
  OPFORGE_ASSIGN(OperatorUse use, OperatorUse::fromOperands(op));
  std::vector<ConstantData> constants;
  std::vector<const std::byte *> inputs;
  for (auto [index, operand] : llvm::enumerate(operands)) {
    OPFORGE_TRY(use.setConstant(index, operand));
    OPFORGE_ASSIGN(ConstantData constant,
                   ConstantData::read(cast<ElementsAttr>(operand)));
    inputs.push_back(constants.emplace_back(std::move(constant)).data());
  }
  OPFORGE_ASSIGN(std::vector<TensorDesc> results, use.inferResults());
  std::vector<Buffer> buffers;
  std::vector<std::byte *> outputs;
  for (auto [type, result] : llvm::zip_equal(op->getResultTypes(), results)) {
    if (result.blocking && refineType(cast<TensorType>(type), result) != type)
      return makeError("a constant of this type would lose the layout");
    OPFORGE_ASSIGN(buffers.emplace_back(), Buffer::allocate(result.numBytes()));
    outputs.push_back(buffers.back().data());
  }
  OPFORGE_ASSIGN(PreparedOp prepared,
                 PreparedOp::prepare(use.getContext(), Target::host()));
  OPFORGE_ASSIGN(Buffer workspace,
                 Buffer::allocate(prepared.getPlan().workspaceBytes));
  OPFORGE_TRY(prepared.run({inputs, outputs, workspace.data()}));
  SmallVector<OpFoldResult> folded;
  for (auto [type, result, data] :
       llvm::zip_equal(op->getResultTypes(), results, outputs))
    folded.push_back(
        toElementsAttr(cast<ShapedType>(type), result.dtype, data));
  return folded;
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
  Result<SmallVector<OpFoldResult>> folded =
      evaluate(cast<OperatorInterface>(op), operands);
  if (folded.ok())
    results.append(*folded);
  return success(folded.ok());
}

} // namespace opforge::npu
