#include "opforge/ops/transforms/Weights.h"

#include "opforge/ops/Ops.h"
#include "opforge/ops/ir/Constants.h"
#include "opforge/ops/ir/CreateOperator.h"

#include <llvm/ADT/SetVector.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace opforge::npu {

constexpr int64_t kMostWeightBytes = int64_t{1} << 31;

/// Nothing unless the type is static.
static std::optional<int64_t> countBytes(Type type) {
  Result<TensorDesc> desc = describeType(type);
  return desc.ok() && desc->shape.isStatic() ? std::optional(desc->numBytes())
                                             : std::nullopt;
}

ElementsAttr findWeights(Value value) {
  ElementsAttr elements;
  if (!matchPattern(value, m_Constant(&elements)) ||
      countBytes(value.getType()).value_or(kMostWeightBytes) >=
          kMostWeightBytes)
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

bool isIntegerProduct(Operation *op) {
  auto custom = dyn_cast<CustomOp>(op);
  return custom && custom.getOperatorName() == "MatMulInteger";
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
  growth += desc.numBytes();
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
  growth -= countBytes(value.getType()).value();
  value.getDefiningOp()->erase();
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(elements))
    if (auto *entry = resource.getRawHandle().getResource();
        --uses[entry] == 0 && releases)
      entry->setBlob({});
}

/// The bytes that an op reads and writes, if it can be computed now.
static std::optional<std::pair<int64_t, int64_t>> measureFold(Operation *op) {
  if (!findDef(op) || !llvm::all_of(op->getOperands(), findWeights))
    return std::nullopt;
  int64_t read = 0;
  for (Type type : op->getOperandTypes())
    read += countBytes(type).value();
  int64_t written = 0;
  for (Type type : op->getResultTypes()) {
    // A constant has no explicit sign, and no other dialect's encoding.
    std::optional<int64_t> bytes = countBytes(type);
    if (!bytes || *bytes >= kMostWeightBytes ||
        toTensorType(*describeType(type), op->getContext()) != type)
      return std::nullopt;
    written += *bytes;
  }
  return std::pair(read, written);
}

static bool staysCompact(Operation *op) {
  // From 8-bit integers to f32.
  constexpr int64_t kMostGrowth = 4;
  std::optional<std::pair<int64_t, int64_t>> bytes = measureFold(op);
  return bytes && !findDef(op)->isHeavy() &&
         bytes->second <= kMostGrowth * bytes->first;
}

void Weights::fold(OperatorInterface op) {
  auto operands =
      llvm::map_to_vector(op->getOperands(), [](Value operand) -> Attribute {
        return findWeights(operand);
      });
  if (llvm::is_contained(operands, nullptr))
    return;
  Result<std::vector<ComputedTensor>> results = evaluate(op, operands);
  if (!results.ok())
    return;
  OpBuilder builder(op);
  for (auto [result, tensor] : llvm::zip_equal(op->getResults(), *results))
    if (!result.use_empty())
      result.replaceAllUsesWith(
          create(builder, op.getLoc(), std::move(tensor)));
  llvm::SetVector<Value> read(llvm::from_range, op->getOperands());
  op->erase();
  for (Value operand : read)
    eraseIfUnused(operand);
}

void Weights::foldOps(FunctionOpInterface function) {
  function->walk([&](OperatorInterface op) {
    if (staysCompact(op))
      fold(op);
  });
}

void Weights::foldAllOps(FunctionOpInterface function) {
  // An f32 mask for a sequence of 2,048, and a few of those.
  constexpr int64_t kMostOpBytes = int64_t{16} << 20;
  constexpr int64_t kMostAddedBytes = 8 * kMostOpBytes;
  function->walk([&](OperatorInterface op) {
    // A result of the function has to be written in any case.
    if (llvm::any_of(op->getUsers(), llvm::IsaPred<func::ReturnOp>))
      return;
    std::optional<std::pair<int64_t, int64_t>> bytes = measureFold(op);
    bool isSmall = bytes && bytes->second <= kMostOpBytes &&
                   growth + bytes->second <= kMostAddedBytes;
    if (isSmall || staysCompact(op))
      fold(op);
  });
}

} // namespace opforge::npu
