#include "opforge/ops/ir/Adapter.h"

#include "opforge/infershape/Infer.h"
#include "opforge/kernels/launch/Fusion.h"
#include "opforge/kernels/launch/PreparedOp.h"
#include "opforge/ops/analysis/Origins.h"
#include "opforge/ops/ir/Constants.h"
#include "opforge/ops/ir/Fused.h"
#include "opforge/registry/support/Text.h"
#include "opforge/registry/symbolic/Symbols.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/Matchers.h>
#include <mlir/Interfaces/FunctionInterfaces.h>

using namespace mlir;

namespace opforge::npu {
namespace {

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
      .Case([](DenseF64ArrayAttr list) { return list.asArrayRef().vec(); })
      .Case([](TypeAttr type) -> std::optional<AttrValue> {
        Result<DType> dtype = toDType(type.getValue());
        return dtype.ok() ? std::optional<AttrValue>(*dtype) : std::nullopt;
      })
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
          },
          [&](const Floats &list) -> Attribute {
            return builder.getDenseF64ArrayAttr(list);
          },
          [&](DType dtype) -> Attribute {
            return TypeAttr::get(toElementType(dtype, builder.getContext()));
          }),
      value);
}

Result<TensorDesc> describeOwnType(Type type) {
  OPFORGE_ASSIGN(TensorDesc desc, describeType(type));
  desc.mayBeBlocked =
      !desc.blocking &&
      (!desc.shape.hasRank() || desc.shape.rank() >= kLeastBlockedRank);
  return desc;
}

/// Whether a value is handed on from elsewhere in the module, and so may be
/// blocked without its type saying so.
bool isHandedOn(Value value) {
  if (Operation *producer = value.getDefiningOp())
    return isa<CallOpInterface, RegionBranchOpInterface>(producer);
  auto function = dyn_cast_if_present<FunctionOpInterface>(
      value.getParentBlock()->getParentOp());
  return !function || !function.isPublic() ||
         !value.getParentBlock()->isEntryBlock();
}

/// For a value that is not a cast's result, or whose type has a layout.
Result<TensorDesc> describeSource(Value value) {
  OPFORGE_ASSIGN(TensorDesc desc, describeOwnType(value.getType()));
  auto producer = value.getDefiningOp<OperatorInterface>();
  const OpDef *def =
      desc.mayBeBlocked && producer ? findDef(producer) : nullptr;
  if (def && (def->getFormatRule()
                  ? llvm::any_of(producer->getOperandTypes(), getLayoutAttr)
                  : llvm::any_of(def->getInputs(),
                                 std::mem_fn(&InputDef::takesBlocked)))) {
    OPFORGE_ASSIGN(OperatorUse use, OperatorUse::fromTypes(producer));
    Result<std::vector<TensorDesc>> results = use.inferResults(LogLevel::Trace);
    return results.ok() ? (*results)[cast<OpResult>(value).getResultNumber()]
                        : desc;
  }
  desc.mayBeBlocked = desc.mayBeBlocked && isHandedOn(value);
  return desc;
}

} // namespace

Result<Attributes> toAttributes(DictionaryAttr dictionary) {
  Attributes attributes;
  for (NamedAttribute attr : dictionary) {
    if (attr.getName().strref().contains('.'))
      continue;
    std::optional<AttrValue> value = toAttrValue(attr.getValue());
    if (!value)
      return makeError(
          "'{}' is {}, expected a bool, a 64-bit number, a string, "
          "an element type, an array<i64> or an array<f64>",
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

LogicalResult loadPlugins(MLIRContext *context, ArrayRef<std::string> paths) {
  for (const std::string &path : paths)
    if (Status status = getRegistry(context).loadPlugin(path); !status.ok())
      return emitError(UnknownLoc::get(context), status.error().message);
  return success();
}

Result<TensorDesc> describeValue(Value value) {
  OPFORGE_ASSIGN(TensorDesc desc, describeOwnType(value.getType()));
  while (desc.mayBeBlocked && value.getDefiningOp<tensor::CastOp>() &&
         !getLayoutAttr(value.getType()))
    value = value.getDefiningOp()->getOperand(0);
  if (!desc.mayBeBlocked)
    return desc;
  OPFORGE_ASSIGN(TensorDesc source, describeSource(value));
  desc.mayBeBlocked = source.mayBeBlocked;
  // A contradiction is for the cast or the producer to report.
  return source.blocking ? meet(source, desc).value_or(source) : desc;
}

Result<TensorDesc> describeBeforeInference(Value value) {
  OPFORGE_ASSIGN(TensorDesc desc, describeValue(value));
  OPFORGE_ASSIGN(TensorDesc own, describeOwnType(value.getType()));
  if (desc.blocking || !own.mayBeBlocked)
    return desc;
  while (auto cast = value.getDefiningOp<tensor::CastOp>())
    value = cast.getSource();
  OPFORGE_ASSIGN(TensorDesc source, describeOwnType(value.getType()));
  const OpDef *def =
      value.getDefiningOp() ? findDef(value.getDefiningOp()) : nullptr;
  bool mayPassOnLayout =
      isa<BlockArgument>(value) || (def && def->getFormatRule());
  desc.mayBeBlocked |= source.mayBeBlocked && mayPassOnLayout;
  return desc;
}

std::optional<TensorDesc> meetAndLearn(const TensorDesc &known,
                                       const TensorDesc &type) {
  std::optional<TensorDesc> both = meet(known, type);
  const Shape &sizes =
      known.blocking && type.blocking ? known.shape : known.storageShape();
  const Shape &claimed =
      known.blocking && type.blocking ? type.shape : type.storageShape();
  if (!both || !sizes.hasRank() || !claimed.hasRank())
    return both;
  for (auto [size, claim] : llvm::zip_equal(sizes.dims(), claimed.dims()))
    if (size.isSymbolic() && !learn(size == claim, [&] {
          return fmt::format(
              "the result is {}, expected {} (its declared type)", known, type);
        }))
      return std::nullopt;
  return both;
}

Result<OperatorUse> OperatorUse::fromTypes(OperatorInterface op) {
  return fromDescs(op, [&](size_t index) {
    return describeOwnType(op->getOperand(index).getType());
  });
}

Result<OperatorUse> OperatorUse::fromParts(StringRef name, TypeRange operands,
                                           DictionaryAttr attributes) {
  return create(
      name, operands.size(),
      [&](size_t index) { return describeOwnType(operands[index]); },
      attributes);
}

Result<OperatorUse> OperatorUse::fromDescs(OperatorInterface op,
                                           Describe describe) {
  auto launch = dyn_cast<LaunchOp>(*op);
  OPFORGE_ASSIGN(
      OperatorUse use,
      launch && launch.getSteps()
          ? fromSteps(*launch.getSteps(), op->getNumOperands(), describe)
          : create(op.getOperatorName(), op->getNumOperands(), describe,
                   op.getOperatorAttrs()));
  use.op = op;
  return use;
}

Result<OperatorUse> OperatorUse::create(StringRef name, size_t numInputs,
                                        Describe describe,
                                        DictionaryAttr attributes) {
  OperatorUse use;
  OPFORGE_ASSIGN(use.def, getRegistry(attributes.getContext()).lookup(name));
  OPFORGE_ASSIGN(use.attributes, toAttributes(attributes));
  OPFORGE_TRY(use.describeInputs(numInputs, describe));
  return use;
}

Result<OperatorUse> OperatorUse::fromSteps(ArrayAttr steps, size_t numInputs,
                                           Describe describe) {
  OperatorUse use;
  OPFORGE_ASSIGN(std::vector<FusedStep> read, readSteps(steps));
  OPFORGE_ASSIGN(use.fused, fuseOperators(getRegistry(steps.getContext()),
                                          numInputs, std::move(read)));
  use.def = use.fused.get();
  OPFORGE_TRY(use.describeInputs(numInputs, describe));
  return use;
}

Status OperatorUse::describeInputs(size_t numInputs, Describe describe) {
  inputs.reserve(numInputs);
  for (size_t index = 0; index < numInputs; ++index) {
    Result<TensorDesc> input = describe(index);
    if (!input.ok())
      return makeError("operand #{} {}", index, input.error().message);
    inputs.push_back(*std::move(input));
  }
  return {};
}

Result<OperatorUse> OperatorUse::fromOperands(OperatorInterface op) {
  OPFORGE_ASSIGN(OperatorUse use, fromDescs(op, [&](size_t index) {
                   return describeValue(op->getOperand(index));
                 }));
  OPFORGE_TRY(use.setConstants(op->getOperands()));
  return use;
}

Status OperatorUse::setConstants(ValueRange operands) {
  for (auto [index, operand] : llvm::enumerate(operands))
    if (Attribute value; matchPattern(operand, m_Constant(&value)))
      OPFORGE_TRY(setConstant(index, value));
  return {};
}

Status OperatorUse::setConstant(size_t input, Attribute value) {
  auto elements = dyn_cast_if_present<ElementsAttr>(value);
  if (!elements || !def->checkInputCount(inputs.size()).ok() ||
      !def->inputAt(input).needsValue ||
      elements.getNumElements() > kMaxTrackedValues)
    return {};
  OPFORGE_ASSIGN(ConstantData constant, ConstantData::read(elements));
  TensorDesc desc = constant.getDesc();
  readValues(desc, constant.data());
  inputs[input].values = std::move(desc.values);
  inputs[input].floatValues = std::move(desc.floatValues);
  return {};
}

Result<std::vector<TensorDesc>>
OperatorUse::inferResults(LogLevel level) const {
  OPFORGE_ASSIGN(std::vector<TensorDesc> results,
                 inferShapes(getContext(), level));
  if (results.size() != op->getNumResults())
    return makeError("has {}, expected {}",
                     countOf(op->getNumResults(), "result"), results.size());
  for (auto [index, type, inferred] :
       llvm::enumerate(op->getResultTypes(), results)) {
    const std::string &name = def->outputAt(index);
    Result<TensorDesc> declared = describeType(type);
    if (!declared.ok())
      return makeError("result '{}' {}", name, declared.error().message);
    // A type can add nothing to a static, plain tensor.
    if (!inferred.blocking && inferred.shape.isStatic() &&
        conforms(inferred, *declared))
      continue;
    std::optional<TensorDesc> both = meetAndLearn(inferred, *declared);
    if (!both)
      return makeError("result '{}' is declared as {}, expected {} (inferred "
                       "from the operands)",
                       name, *declared, inferred);
    inferred = std::move(*both);
  }
  return results;
}

const OpDef *findDef(Operation *op) {
  auto use = dyn_cast<OperatorInterface>(op);
  return use ? getRegistry(op->getContext()).find(use.getOperatorName())
             : nullptr;
}

bool alwaysRuns(Operation *op) {
  return isa<FunctionOpInterface>(op->getParentOp()) &&
         op->getBlock()->isEntryBlock();
}

LogicalResult report(Operation *op, const Error &error) {
  InFlightDiagnostic diagnostic = op->emitOpError(error.message);
  noteOrigins(diagnostic, op, error, [](Value value) {
    Result<TensorDesc> desc = describeType(value.getType());
    return desc.ok() ? std::optional(*desc) : std::nullopt;
  });
  return diagnostic;
}

LogicalResult verifyOperator(Operation *op) {
  // Its plugin may be loaded later.
  if (!findDef(op))
    return success();
  Result<OperatorUse> use = OperatorUse::fromTypes(cast<OperatorInterface>(op));
  if (!use.ok())
    return report(op, use.error());
  // The verifier runs after every pass, and would drown the debug log.
  Result<std::vector<TensorDesc>> results = use->inferResults(LogLevel::Trace);
  return results.ok() ? success() : report(op, results.error());
}

} // namespace opforge::npu
