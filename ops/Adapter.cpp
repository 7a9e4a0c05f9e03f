#include "opforge/ops/Adapter.h"

#include "opforge/infershape/Infer.h"
#include "opforge/kernels/PreparedOp.h"
#include "opforge/ops/Constants.h"
#include "opforge/registry/Text.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/Matchers.h>
#include <mlir/Interfaces/FunctionInterfaces.h>

using namespace mlir;

namespace opforge::npu {
namespace {

std::optional<DType> toIntegerDType(IntegerType type) {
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

std::optional<AttrValue> toNumber(IntegerAttr attr) {
  const APInt &value = attr.getValue();
  bool isUnsigned = attr.getType().isUnsignedInteger();
  if (isUnsigned && value.getActiveBits() == 64)
    return Scalar(value.getZExtValue());
  if (isUnsigned ? value.getActiveBits() > 64 : value.getSignificantBits() > 64)
    return std::nullopt;
  return Scalar(isUnsigned ? static_cast<int64_t>(value.getZExtValue())
                           : value.getSExtValue());
}

std::optional<AttrValue> toAttrValue(Attribute attr) {
  return llvm::TypeSwitch<Attribute, std::optional<AttrValue>>(attr)
      .Case([](BoolAttr flag) { return flag.getValue(); })
      .Case([](IntegerAttr integer) { return toNumber(integer); })
      .Case([](FloatAttr number) { return Scalar(number.getValueAsDouble()); })
      .Case([](StringAttr text) { return text.str(); })
      .Case([](DenseI64ArrayAttr list) { return list.asArrayRef().vec(); })
      .Default(std::nullopt);
}

Attribute toAttribute(const AttrValue &value, Builder builder) {
  auto fromScalar = llvm::makeVisitor(
      [&](int64_t number) -> Attribute {
        return builder.getI64IntegerAttr(number);
      },
      [&](uint64_t number) -> Attribute {
        return builder.getIntegerAttr(
            builder.getIntegerType(64, /*isSigned=*/false), APInt(64, number));
      },
      [&](double number) -> Attribute {
        return builder.getF64FloatAttr(number);
      });
  return std::visit(
      llvm::makeVisitor(
          [&](bool flag) -> Attribute { return builder.getBoolAttr(flag); },
          [&](const Scalar &number) { return std::visit(fromScalar, number); },
          [&](const std::string &text) -> Attribute {
            return builder.getStringAttr(text);
          },
          [&](const Ints &list) -> Attribute {
            return builder.getDenseI64ArrayAttr(list);
          }),
      value);
}

} // namespace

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
  OPFORGE_TRY(checkLimits(desc));
  return desc;
}

TensorType withShape(TensorType type, const Shape &shape) {
  if (!shape.hasRank())
    return UnrankedTensorType::get(type.getElementType());
  SmallVector<int64_t> sizes;
  for (Dim dim : shape.dims())
    sizes.push_back(dim.isConstant() ? dim.value() : ShapedType::kDynamic);
  return type.clone(sizes);
}

Result<Attributes> toAttributes(DictionaryAttr dictionary) {
  Attributes attributes;
  for (NamedAttribute attr : dictionary) {
    if (attr.getName().strref().contains('.'))
      continue;
    std::optional<AttrValue> value = toAttrValue(attr.getValue());
    if (!value)
      return makeError("'{}' is {}, expected a bool, a 64-bit number, a string "
                       "or an array<i64>",
                       attr.getName().str(), printed(attr.getValue()));
    attributes.set(attr.getName().str(), std::move(*value));
  }
  return attributes;
}

DictionaryAttr toDictionary(const Attributes &attributes,
                            MLIRContext *context) {
  NamedAttrList list;
  for (const auto &[name, value] : attributes.entries())
    list.append(name, toAttribute(value, Builder(context)));
  return list.getDictionary(context);
}

Registry &getRegistry(MLIRContext *context) {
  return context->getOrLoadDialect<NpuDialect>()->getRegistry();
}

Result<OperatorUse> OperatorUse::fromTypes(OperatorInterface op) {
  OperatorUse use;
  use.op = op;
  OPFORGE_ASSIGN(use.def,
                 getRegistry(op.getContext()).lookup(op.getOperatorName()));
  OPFORGE_ASSIGN(use.attributes, toAttributes(op.getOperatorAttrs()));
  for (auto [index, type] : llvm::enumerate(op->getOperandTypes())) {
    Result<TensorDesc> input = describeType(type);
    if (!input.ok())
      return makeError("operand #{} {}", index, input.error().message);
    use.inputs.push_back(*std::move(input));
  }
  return use;
}

Result<OperatorUse> OperatorUse::withConstants(OperatorInterface op) {
  OPFORGE_ASSIGN(OperatorUse use, fromTypes(op));
  for (auto [index, operand] : llvm::enumerate(op->getOperands()))
    if (Attribute value; matchPattern(operand, m_Constant(&value)))
      OPFORGE_TRY(use.setConstant(index, value));
  return use;
}

Status OperatorUse::setConstant(size_t input, Attribute value) {
  auto elements = dyn_cast_if_present<ElementsAttr>(value);
  if (!elements || !def->getInputs()[input].needsValue ||
      elements.getNumElements() > kMaxTrackedValues)
    return {};
  OPFORGE_ASSIGN(ConstantData constant, ConstantData::read(elements));
  inputs[input].values = readValues(constant.getDesc(), constant.data());
  return {};
}

Result<std::vector<TensorDesc>>
OperatorUse::inferResults(LogLevel level) const {
  OPFORGE_ASSIGN(std::vector<TensorDesc> results,
                 inferShapes(getContext(), level));
  if (results.size() != op->getNumResults())
    return makeError("has {}, expected {}",
                     countOf(op->getNumResults(), "result"), results.size());
  for (auto [name, type, inferred] :
       llvm::zip_equal(def->getOutputs(), op->getResultTypes(), results)) {
    Result<TensorDesc> declared = describeType(type);
    if (!declared.ok())
      return makeError("result '{}' {}", name, declared.error().message);
    std::optional<Shape> both = meet(inferred.shape, declared->shape);
    if (!both || declared->dtype != inferred.dtype)
      return makeError("result '{}' is declared as {}, expected {} (inferred "
                       "from the operands)",
                       name, *declared, inferred);
    inferred.shape = std::move(*both);
  }
  return results;
}

bool alwaysRuns(Operation *op) {
  return isa<FunctionOpInterface>(op->getParentOp()) &&
         op->getBlock()->isEntryBlock();
}

LogicalResult report(Operation *op, const Error &error) {
  return op->emitOpError(error.message);
}

LogicalResult verifyOperator(Operation *op) {
  Result<OperatorUse> use = OperatorUse::fromTypes(cast<OperatorInterface>(op));
  if (!use.ok())
    return report(op, use.error());
  // The verifier runs after every pass, and would drown the debug log.
  Result<std::vector<TensorDesc>> results = use->inferResults(LogLevel::Trace);
  return results.ok() ? success() : report(op, results.error());
}

} // namespace opforge::npu
