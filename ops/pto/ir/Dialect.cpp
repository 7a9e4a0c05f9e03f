// The dialect's syntax, and the rules that hold on every chip.

#include "opforge/ops/pto/ir/Dialect.h"

#include "opforge/tiling/Target.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/IR/DialectImplementation.h>

using namespace mlir;

namespace opforge::pto {

static Type elementOf(Type type) {
  return llvm::TypeSwitch<Type, Type>(type)
      .Case<TileType, ViewType>(
          [](auto shaped) { return shaped.getElementType(); })
      .Default(type);
}

static LogicalResult verifyTransfer(Operation *op) {
  bool loads = isa<LoadOp>(op);
  Order tile =
      cast<TileType>(op->getOperand(loads ? 0 : 1).getType()).getOrder();
  Order view =
      cast<ViewType>(op->getOperand(loads ? 1 : 0).getType()).getOrder();
  if (tile != view)
    return op->emitOpError("has a ")
           << stringifyOrder(tile) << " tile and a " << stringifyOrder(view)
           << " view, expected the same order";
  return success();
}

static LogicalResult verifyElementTypes(Operation *op) {
  Type first = elementOf(op->getOperand(0).getType());
  if (isa<ConvertOp>(op)) {
    Type source = elementOf(op->getOperand(1).getType());
    Type narrow = first.isF32() ? source : first;
    if (first.isF32() == source.isF32() || !(narrow.isF16() || narrow.isBF16()))
      return op->emitOpError("converts ")
             << source << " to " << first << ", expected f32 and f16 or bf16";
    return success();
  }
  for (OpOperand &operand : op->getOpOperands()) {
    Type type = elementOf(operand.get().getType());
    bool isIndices = isa<GatherOp>(op) && operand.getOperandNumber() >= 2;
    if (type != first && !type.isIndex() && !isIndices)
      return op->emitOpError("operand #")
             << operand.getOperandNumber() << " has the element type " << type
             << ", expected " << first << " (that of the destination)";
  }
  return success();
}

static LogicalResult verifyInstruction(Operation *op) {
  if (failed(verifyElementTypes(op)))
    return failure();
  if (isa<LoadOp, StoreOp>(op))
    return verifyTransfer(op);
  if (auto pad = dyn_cast<FillPadOp>(op);
      pad && pad.getDst().getType().getPad() == PadValue::Null)
    return op->emitOpError("has a destination whose pad value is null, "
                           "expected zero, max or min");
  for (OpOperand &operand : op->getOpOperands())
    if (auto tile = dyn_cast<TileType>(operand.get().getType());
        tile && !tile.isRowMajor() && !isa<ExpandsOp, SetValueOp>(op))
      return op->emitOpError("operand #")
             << operand.getOperandNumber()
             << " is column_major, expected row_major";
  return success();
}

static LogicalResult verifyFlag(Operation *op, Pipe from, Pipe to) {
  if (from == to || from == Pipe::ALL || to == Pipe::ALL)
    return op->emitOpError("goes from ")
           << stringifyPipe(from) << " to " << stringifyPipe(to)
           << ", expected two single pipes that differ";
  return success();
}

} // namespace opforge::pto

#include "opforge/ops/PtoDialect.cpp.inc"
#include "opforge/ops/PtoEnums.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "opforge/ops/PtoTypes.cpp.inc"

#define GET_OP_CLASSES
#include "opforge/ops/PtoOps.cpp.inc"

namespace opforge::pto {

void PtoDialect::initialize() {
  addTypes<TileType, ViewType>();
  addOperations<
#define GET_OP_LIST
#include "opforge/ops/PtoOps.cpp.inc"
      >();
}

LogicalResult PtoDialect::verifyOperationAttribute(Operation *op,
                                                   NamedAttribute attribute) {
  auto cores = dyn_cast<IntegerAttr>(attribute.getValue());
  if (attribute.getName() != kCoresAttr || !isa<func::FuncOp>(op) || !cores ||
      cores.getValue().slt(1) || cores.getValue().sgt(kMaxCores))
    return op->emitOpError("has ")
           << attribute.getName() << " = " << attribute.getValue()
           << ", expected only " << kCoresAttr << ", on a function, from 1 to "
           << kMaxCores;
  return success();
}

LogicalResult PtoDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                   unsigned argIndex,
                                                   NamedAttribute attribute) {
  if (attribute.getName() != kOutputAttr)
    return op->emitOpError("argument #")
           << argIndex << " has the attribute " << attribute.getName()
           << ", expected " << kOutputAttr;
  return success();
}

Type TileType::parse(AsmParser &parser) {
  SMLoc place = parser.getCurrentLocation();
  SmallVector<int64_t> capacity;
  SmallVector<int64_t> valid;
  Type element;
  if (parser.parseLess() ||
      parser.parseDimensionList(capacity, /*allowDynamic=*/false) ||
      parser.parseType(element))
    return {};
  Order order = Order::RowMajor;
  FailureOr<PadValue> pad = PadValue::Null;
  while (succeeded(parser.parseOptionalComma())) {
    if (succeeded(parser.parseOptionalKeyword("valid"))) {
      if (parser.parseEqual() ||
          parser.parseDimensionList(valid, /*allowDynamic=*/true,
                                    /*withTrailingX=*/false))
        return {};
    } else if (succeeded(parser.parseOptionalKeyword("pad"))) {
      if (parser.parseEqual())
        return {};
      pad = FieldParser<PadValue>::parse(parser);
      if (failed(pad))
        return {};
    } else if (FailureOr<Order> given = FieldParser<Order>::parse(parser);
               succeeded(given)) {
      order = *given;
    } else {
      return {};
    }
  }
  if (valid.empty())
    valid.assign(2, ShapedType::kDynamic);
  if (parser.parseGreater())
    return {};
  if (capacity.size() != 2 || valid.size() != 2) {
    parser.emitError(place, "a tile has rank ")
        << (capacity.size() != 2 ? capacity : valid).size() << ", expected 2";
    return {};
  }
  return parser.getChecked<TileType>(place, parser.getContext(), capacity[0],
                                     capacity[1], element, valid[0], valid[1],
                                     order, *pad);
}

void TileType::print(AsmPrinter &printer) const {
  printer << "<" << getRows() << "x" << getColumns() << "x" << getElementType();
  std::array valid{getValidRows(), getValidColumns()};
  if (!llvm::all_of(valid, ShapedType::isDynamic)) {
    printer << ", valid = ";
    printer.printDimensionList(valid);
  }
  if (!isRowMajor())
    printer << ", " << stringifyOrder(getOrder());
  if (getPad() != PadValue::Null)
    printer << ", pad = " << stringifyPadValue(getPad());
  printer << ">";
}

LogicalResult TileType::verify(function_ref<InFlightDiagnostic()> emitError,
                               int64_t rows, int64_t columns, Type elementType,
                               int64_t validRows, int64_t validColumns,
                               Order order, PadValue /*pad*/) {
  constexpr int64_t kLargest = 1 << 24;
  bool isInteger = llvm::any_of(std::array{8, 16, 32, 64}, [&](int bits) {
    return elementType.isSignlessInteger(bits);
  });
  if (!isInteger && !isa<Float16Type, BFloat16Type, Float32Type>(elementType))
    return emitError() << "a tile has the element type " << elementType
                       << ", expected i8, i16, i32, i64, f16, bf16 or f32";
  for (auto [size, valid] :
       {std::pair{rows, validRows}, {columns, validColumns}}) {
    if (size < 1 || size > kLargest)
      return emitError() << "a tile has the capacity " << size
                         << ", expected 1 to " << kLargest;
    if (ShapedType::isStatic(valid) && (valid < 1 || valid > size))
      return emitError() << "a tile has the valid extent " << valid
                         << ", expected 1 to " << size << " (its capacity)";
  }
  bool isRowMajor = order == Order::RowMajor;
  int64_t bytes =
      (isRowMajor ? columns : rows) * elementType.getIntOrFloatBitWidth() / 8;
  if (bytes % kBlockBytes != 0)
    return emitError() << "a " << (isRowMajor ? "row" : "column") << " of a "
                       << stringifyOrder(order) << " tile takes " << bytes
                       << " bytes, expected a multiple of " << kBlockBytes;
  return success();
}

LogicalResult AssignOp::verify() {
  size_t open = llvm::count(
      std::array{getType().getValidRows(), getType().getValidColumns()},
      ShapedType::kDynamic);
  if (getValid().size() != open)
    return emitOpError("has ")
           << getValid().size() << " valid extents, expected " << open
           << " (one for each '?')";
  return success();
}

LogicalResult ViewOp::verify() {
  Type stored = getMemory().getType().getElementType();
  if (stored != getType().getElementType())
    return emitOpError("views ")
           << stored << " as " << getType().getElementType()
           << ", expected the same type";
  return success();
}

int64_t coresOf(func::FuncOp kernel) {
  return kernel->getAttrOfType<IntegerAttr>(kCoresAttr)
      .getValue()
      .getSExtValue();
}

bool isOutput(func::FuncOp kernel, unsigned argument) {
  return kernel.getArgAttr(argument, kOutputAttr) != nullptr;
}

std::optional<Pipe> pipeOf(Operation *op) {
  if (isa<LoadOp>(op))
    return Pipe::MTE2;
  if (isa<StoreOp>(op))
    return Pipe::MTE3;
  if (isa<SetValueOp>(op))
    return Pipe::S;
  if (isa_and_present<PtoDialect>(op->getDialect()) &&
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TileType>))
    return Pipe::V;
  return std::nullopt;
}

bool writes(Operation *op, OpOperand &tile) {
  SmallVector<MemoryEffects::EffectInstance> effects;
  cast<MemoryEffectOpInterface>(op).getEffects(effects);
  return llvm::any_of(effects,
                      [&](const MemoryEffects::EffectInstance &effect) {
                        return isa<MemoryEffects::Write>(effect.getEffect()) &&
                               effect.getEffectValue<OpOperand *>() == &tile;
                      });
}

} // namespace opforge::pto
