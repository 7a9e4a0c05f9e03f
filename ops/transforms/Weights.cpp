#include "opforge/ops/transforms/Weights.h"

#include "opforge/ops/ir/Constants.h"
#include "opforge/ops/ir/CreateOperator.h"

#include <llvm/ADT/SetVector.h>
#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace opforge::npu {

/// Nothing unless the type is static.
static std::optional<int64_t> countBytes(Type type) {
  Result<TensorDesc> desc = describeType(type);
  return desc.ok() && desc->shape.isStatic() ? std::optional(desc->numBytes())
                                             : std::nullopt;
}

ElementsAttr findWeights(Value value) {
  constexpr int64_t kMostBytes = int64_t{1} << 31;
  ElementsAttr elements;
  if (!matchPattern(value, m_Constant(&elements)) ||
      countBytes(value.getType()).value_or(kMostBytes) >= kMostBytes)
    return nullptr;
  auto resource = dyn_cast<DenseResourceElementsAttr>(elements);
  return !resource || resource.getRawHandle().getBlob() ? elements : nullptr;
}

bool isAllZeros(Value value) {
  ElementsAttr elements = findWeights(value);
  if (!elements)
    return false;
  Result<ConstantData> constant = ConstantData::read(elements);
  return constant.ok() &&
         std::all_of(constant->data(),
                     constant->data() + constant->getDesc().numBytes(),
                     [](std::byte byte) { return byte == std::byte{0}; });
}

bool hasHeavyOp(FunctionOpInterface function) {
  auto stopAtHeavy = [](Operation *op) {
    const OpDef *def = findDef(op);
    return def && def->isHeavy() ? WalkResult::interrupt()
                                 : WalkResult::advance();
  };
  return function->walk(stopAtHeavy).wasInterrupted();
}

Weights::Weights(Operation *root, bool releases) : releases(releases) {
  root->walk([&](Operation *op) {
    for (NamedAttribute attr : op->getAttrDictionary())
      if (auto resource = dyn_cast<DenseResourceElementsAttr>(attr.getValue()))
        ++uses[resource.getRawHandle().getResource()];
  });
}

Value Weights::create(OpBuilder &builder, Location loc, ComputedTensor tensor) {
  const TensorDesc &desc = tensor.desc;
  TensorType type = toTensorType(desc, loc.getContext());
  ElementsAttr elements;
  if (desc.numStored() <= kMaxTrackedValues || storageBits(desc.dtype) < 8) {
    elements = toElementsAttr(type, desc.dtype, tensor.data.data());
  } else {
    ArrayRef bytes(reinterpret_cast<const char *>(tensor.data.data()),
                   desc.numBytes());
    auto owner = std::make_shared<Buffer>(std::move(tensor.data));
    auto resource = DenseResourceElementsAttr::get(
        type, fmt::format("weights{}", uses.size()),
        UnmanagedAsmResourceBlob::allocateWithAlign(
            bytes, storageBytes(desc.dtype, 1),
            [owner](void *, size_t, size_t) {}));
    uses[resource.getRawHandle().getResource()] = 1;
    elements = resource;
  }
  return createConstant(builder, loc, elements);
}

void Weights::eraseIfUnused(Value value) {
  ElementsAttr elements = value.use_empty() ? findWeights(value) : nullptr;
  if (!elements)
    return;
  value.getDefiningOp()->erase();
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(elements))
    if (auto *entry = resource.getRawHandle().getResource();
        --uses[entry] == 0 && releases)
      entry->setBlob({});
}

/// Whether its results are static, and not much larger than its operands.
static bool staysCompact(Operation *op) {
  // From 8-bit integers to f32.
  constexpr int64_t kMostGrowth = 4;
  int64_t bytes = 0;
  for (Type type : op->getOperandTypes())
    bytes += kMostGrowth * countBytes(type).value();
  return llvm::all_of(op->getResultTypes(), [&](Type type) {
    bytes -= countBytes(type).value_or(bytes + 1);
    // A constant has no explicit sign, and no other dialect's encoding.
    Result<TensorDesc> desc = describeType(type);
    if (!desc.ok() || toTensorType(*desc, op->getContext()) != type)
      return false;
    return bytes >= 0;
  });
}

void Weights::foldOps(FunctionOpInterface function) {
  function->walk([&](OperatorInterface op) {
    auto operands =
        llvm::map_to_vector(op->getOperands(), [](Value operand) -> Attribute {
          return findWeights(operand);
        });
    const OpDef *def = findDef(op);
    if (!def || def->isHeavy() || llvm::is_contained(operands, nullptr) ||
        !staysCompact(op))
      return;
    // An op that fails stays, for tiling or the runtime to report.
    Result<std::vector<ComputedTensor>> results = evaluate(op, operands);
    if (!results.ok())
      return;
    OpBuilder builder(op);
    for (auto [result, tensor] : llvm::zip_equal(op->getResults(), *results))
      result.replaceAllUsesWith(
          create(builder, op.getLoc(), std::move(tensor)));
    llvm::SetVector<Value> read(llvm::from_range, op->getOperands());
    op->erase();
    for (Value operand : read)
      eraseIfUnused(operand);
  });
}

} // namespace opforge::npu
