#include "opforge/ops/ir/Types.h"

#include "opforge/registry/support/Text.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/AsmParser/AsmParser.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::npu {

static std::optional<DType> toIntegerDType(IntegerType type) {
  if (type.getWidth() == 1)
    return DType::I1;
  DTypeKind kind = type.isUnsigned() ? DTypeKind::Unsigned : DTypeKind::Signed;
  for (int index = 0; index < kNumDTypes; ++index)
    if (auto dtype = static_cast<DType>(index);
        kindOf(dtype) == kind &&
        std::cmp_equal(storageBits(dtype), type.getWidth()))
      return dtype;
  return std::nullopt;
}

Result<DType> toDType(Type element) {
  auto complex = dyn_cast<ComplexType>(element);
  if (complex && complex.getElementType().isF32())
    return DType::ComplexF32;
  std::optional<DType> dtype =
      llvm::TypeSwitch<Type, std::optional<DType>>(element)
          .Case([](IntegerType type) { return toIntegerDType(type); })
          .Case([](Float4E2M1FNType) { return DType::F4E2M1FN; })
          .Case([](Float8E4M3FNType) { return DType::F8E4M3FN; })
          .Case([](Float8E5M2Type) { return DType::F8E5M2; })
          .Case([](Float16Type) { return DType::F16; })
          .Case([](BFloat16Type) { return DType::BF16; })
          .Case([](Float32Type) { return DType::F32; })
          .Case([](Float64Type) { return DType::F64; })
          .Default(std::nullopt);
  if (!dtype)
    return makeError("has element type {}, expected {}", printed(element),
                     listAlternatives(DTypeSet::all().members()));
  return *dtype;
}

Type toElementType(DType dtype, MLIRContext *context) {
  return parseType(toString(dtype), context);
}

Shape toShape(TensorType type) {
  if (!type.hasRank())
    return Shape::unranked();
  std::vector<Dim> dims;
  dims.reserve(type.getRank());
  for (int64_t size : type.getShape())
    dims.push_back(ShapedType::isDynamic(size) ? Dim::unknown() : size);
  return dims;
}

Result<TensorDesc> describeType(Type type) {
  auto tensor = dyn_cast<TensorType>(type);
  if (!tensor)
    return makeError("has type {}, expected a tensor", printed(type));
  OPFORGE_ASSIGN(DType dtype, toDType(tensor.getElementType()));
  TensorDesc desc{dtype, toShape(tensor)};
  // Upstream passes make types without verifying their encodings.
  if (LayoutAttr layout = getLayoutAttr(type)) {
    Result<TensorDesc> blocked = TensorDesc::inLayout(
        dtype, layout.getOrigin(), layout.getLayout(), desc.shape);
    if (!blocked.ok())
      return makeError("has a layout that does not fit it: {}",
                       blocked.error().message);
    desc = *std::move(blocked);
  }
  OPFORGE_TRY(checkLimits(desc));
  return desc;
}

LayoutAttr getLayoutAttr(Type type) {
  auto ranked = dyn_cast<RankedTensorType>(type);
  return ranked ? dyn_cast_if_present<LayoutAttr>(ranked.getEncoding())
                : nullptr;
}

TensorType withShape(TensorType type, const Shape &shape) {
  if (!shape.hasRank())
    return UnrankedTensorType::get(type.getElementType());
  SmallVector<int64_t> sizes;
  for (Dim dim : shape.dims())
    sizes.push_back(dim.isConstant() ? dim.value() : ShapedType::kDynamic);
  return type.clone(sizes);
}

TensorType refineType(TensorType type, const TensorDesc &desc) {
  TensorType shaped = withShape(type, desc.storageShape());
  auto ranked = dyn_cast<RankedTensorType>(shaped);
  if (!desc.blocking || !desc.shape.hasRank() || !ranked ||
      (ranked.getEncoding() && !getLayoutAttr(ranked)))
    return shaped;
  auto [origin, storage, c0, groups] = desc.blocking->layout;
  return ranked.cloneWithEncoding(LayoutAttr::get(
      type.getContext(), storage, c0, groups, origin, desc.shape.toSizes()));
}

TensorType toTensorType(const TensorDesc &desc, MLIRContext *context) {
  return refineType(UnrankedTensorType::get(toElementType(desc.dtype, context)),
                    desc);
}

Value castIfNeeded(OpBuilder &builder, Value value, Type type) {
  if (value.getType() == type)
    return value;
  return tensor::CastOp::create(builder, value.getLoc(), type, value);
}

void setResultType(OpResult result, Type type,
                   function_ref<bool(OpOperand &)> keepsOldType,
                   RewriterBase &rewriter) {
  Type old = result.getType();
  if (old == type)
    return;
  rewriter.modifyOpInPlace(result.getOwner(), [&] { result.setType(type); });
  if (llvm::none_of(result.getUses(), keepsOldType))
    return;
  rewriter.setInsertionPointAfterValue(result);
  auto cast = tensor::CastOp::create(rewriter, result.getLoc(), old, result);
  rewriter.replaceUsesWithIf(result, cast, [&](OpOperand &use) {
    return use.getOwner() != cast && keepsOldType(use);
  });
}

} // namespace opforge::npu
