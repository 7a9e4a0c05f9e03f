// The dialect's syntax, and the rules that hold on every chip.

#include "opforge/ops/pto/ir/Dialect.h"

#include "opforge/ops/ir/Types.h"
#include "opforge/ops/pto/ir/CubeRules.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/IR/DialectImplementation.h>

using namespace mlir;

namespace opforge::pto {

static Type elementOf(Type type) {
  return llvm::TypeSwitch<Type, Type>(type)
      .Case<TileType, ViewType, BlocksType>(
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

static LogicalResult verifyConversion(ConvertOp op) {
  DType from = *npu::toDType(op.getSrc().getType().getElementType());
  DType to = *npu::toDType(op.getDst().getType().getElementType());
  if (!chip::canConvert(from, to)) {
    DTypeSet possible;
    for (DType other : DTypeSet::all().members())
      if (chip::canConvert(from, other))
        possible.insert(other);
    return op.emitOpError(fmt::format(
        "converts {} to {}, expected {}", from, to,
        possible == DTypeSet() ? "a source with a sign"
                               : "it to give " + toString(possible)));
  }
  bool makesWholeNumbers = kindOf(from) == DTypeKind::Float &&
                           (from == to || kindOf(to) != DTypeKind::Float);
  if (op.getRounding() != Rounding::RINT && !makesWholeNumbers)
    return op.emitOpError(
        fmt::format("rounds {} to {} by {}, expected RINT", from, to,
                    stringifyRounding(op.getRounding()).str()));
  return success();
}

/// Null where any will do.
static Type expectedElementOf(OpOperand &operand) {
  Operation *op = operand.getOwner();
  unsigned number = operand.getOperandNumber();
  auto bits = [&](unsigned width) {
    return IntegerType::get(op->getContext(), width, IntegerType::Unsigned);
  };
  if (isa<CompareOp, CompareScalarOp>(op))
    return number == 0 ? bits(8) : elementOf(op->getOperand(1).getType());
  if (isa<SelectOp>(op) && (number == 1 || number == 4))
    return bits(number == 1 ? 8 : 32);
  if (isa<GatherBlocksOp>(op) && number == 2)
    return bits(32);
  if ((isa<GatherOp>(op) && number >= 2) || operand.get().getType().isIndex())
    return nullptr;
  return elementOf(op->getOperand(0).getType());
}

static LogicalResult verifyElementTypes(Operation *op) {
  if (auto conversion = dyn_cast<ConvertOp>(op))
    return verifyConversion(conversion);
  for (OpOperand &operand : op->getOpOperands()) {
    Type type = elementOf(operand.get().getType());
    if (Type expected = expectedElementOf(operand);
        expected && type != expected)
      return op->emitOpError("operand #")
             << operand.getOperandNumber() << " has the element type " << type
             << ", expected " << expected;
  }
  return success();
}

static LogicalResult verifyOrder(OpOperand &operand, Instruction instruction) {
  auto tile = dyn_cast<TileType>(operand.get().getType());
  if (!tile || instruction == Instruction::Fill)
    return success();
  Form form = infoOf(instruction).form;
  unsigned number = operand.getOperandNumber();
  bool isOneColumn = !tile.isRowMajor() && tile.getColumns() == 1;
  bool mustBeOneColumn = form == Form::WithRows && number == 2;
  bool mayBeOneColumn = (form == Form::OfRows && number == 0) ||
                        (instruction == Instruction::RepeatRows && number == 1);
  if (mustBeOneColumn ? isOneColumn
                      : tile.isRowMajor() || (mayBeOneColumn && isOneColumn))
    return success();
  return operand.getOwner()->emitOpError("operand #")
         << number << " is " << stringifyOrder(tile.getOrder()) << ", expected "
         << (mustBeOneColumn ? "column_major, with one column" : "row_major");
}

static LogicalResult verifyInstruction(Operation *op) {
  if (involvesCube(op))
    return verifyCubeInstruction(op);
  if (failed(verifyElementTypes(op)))
    return failure();
  if (isa<LoadOp, StoreOp>(op))
    return verifyTransfer(op);
  if (auto pad = dyn_cast<FillPadOp>(op);
      pad && pad.getDst().getType().getPad() == PadValue::Null)
    return op->emitOpError("has a destination whose pad value is null, "
                           "expected zero, max or min");
  std::optional<Instruction> instruction = instructionOf(op);
  return success(!instruction ||
                 llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
                   return succeeded(verifyOrder(operand, *instruction));
                 }));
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
  addTypes<TileType, ViewType, BlocksType>();
  addOperations<
#define GET_OP_LIST
#include "opforge/ops/PtoOps.cpp.inc"
      >();
}

LogicalResult PtoDialect::verifyOperationAttribute(Operation *op,
                                                   NamedAttribute attribute) {
  auto lines = dyn_cast<ArrayAttr>(attribute.getValue());
  if (attribute.getName() == kLaunchesAttr && isa<ModuleOp>(op) && lines &&
      llvm::all_of(lines, llvm::IsaPred<StringAttr>))
    return success();
  if (attribute.getName() == kUniformAttr && isa<scf::ForOp>(op))
    return success();
  auto cores = dyn_cast<IntegerAttr>(attribute.getValue());
  if (attribute.getName() != kCoresAttr || !isa<func::FuncOp>(op) || !cores ||
      cores.getValue().slt(1) || cores.getValue().sgt(kMaxCores))
    return op->emitOpError("has ")
           << attribute.getName() << " = " << attribute.getValue()
           << ", expected " << kCoresAttr << " on a function, from 1 to "
           << kMaxCores << ", or " << kUniformAttr << " on a loop";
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
  TileKind kind = TileKind::Vec;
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
    } else if (StringRef word; succeeded(parser.parseOptionalKeyword(
                   &word, {"mat", "image", "left", "right", "acc", "bias"}))) {
      kind = symbolizeTileKind(word).value();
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
                                     order, *pad, kind);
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
  if (isOnCube())
    printer << ", " << stringifyTileKind(getKind());
  printer << ">";
}

LogicalResult TileType::verify(function_ref<InFlightDiagnostic()> emitError,
                               int64_t rows, int64_t columns, Type elementType,
                               int64_t validRows, int64_t validColumns,
                               Order order, PadValue pad, TileKind kind) {
  constexpr int64_t kLargest = 1 << 24;
  bool isInteger = llvm::any_of(std::array{8, 16, 32, 64}, [&](int bits) {
    return elementType.isSignlessInteger(bits);
  });
  bool isMaskOrOffset =
      elementType.isUnsignedInteger(8) || elementType.isUnsignedInteger(32);
  if (!isInteger && !isMaskOrOffset &&
      !isa<Float16Type, BFloat16Type, Float32Type>(elementType))
    return emitError()
           << "a tile has the element type " << elementType
           << ", expected i8, i16, i32, i64, ui8, ui32, f16, bf16 or f32";
  for (auto [size, valid] :
       {std::pair{rows, validRows}, {columns, validColumns}}) {
    if (size < 1 || size > kLargest)
      return emitError() << "a tile has the capacity " << size
                         << ", expected 1 to " << kLargest;
    if (ShapedType::isStatic(valid) && (valid < 1 || valid > size))
      return emitError() << "a tile has the valid extent " << valid
                         << ", expected 1 to " << size << " (its capacity)";
  }
  if (kind != TileKind::Vec) {
    Status status = checkCubeTile(
        {kind, *npu::toDType(elementType), rows, columns, order,
         pad != PadValue::Null || ShapedType::isStatic(validRows) ||
             ShapedType::isStatic(validColumns)});
    return status.ok() ? success() : emitError() << status.error().message;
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
  bool isImage = getType().getKind() == TileKind::Image;
  if (open += isImage ? 1 : 0; getValid().size() != open)
    return emitOpError("has ")
           << getValid().size() << " valid extents, expected " << open
           << (isImage ? " (blocks, rows and columns)" : " (one for each '?')");
  return success();
}

static LogicalResult verifyViewed(Operation *op, Type viewed) {
  Type stored = cast<MemRefType>(op->getOperand(0).getType()).getElementType();
  if (stored != viewed)
    return op->emitOpError("views ")
           << stored << " as " << viewed << ", expected the same type";
  return success();
}

LogicalResult ViewOp::verify() {
  return verifyViewed(*this, getType().getElementType());
}

LogicalResult BlocksOp::verify() {
  return verifyViewed(*this, getType().getElementType());
}

LogicalResult TableOp::verify() {
  auto entries = cast<DenseArrayAttr>(getEntries());
  auto expected =
      MemRefType::get({entries.getSize()}, entries.getElementType());
  if (getType() != expected)
    return emitOpError("is ") << getType() << ", expected " << expected;
  return success();
}

int64_t coresOf(func::FuncOp kernel) {
  return kernel->getAttrOfType<IntegerAttr>(kCoresAttr)
      .getValue()
      .getSExtValue();
}

ArrayRef<Pipe> pipesOf(Unit unit) {
  using enum Pipe;
  static constexpr std::array kOfVector{MTE2, V, S, MTE3};
  static constexpr std::array kOfCube{MTE2, M, S, FIX, MTE1};
  return unit == Unit::Cube ? ArrayRef(kOfCube) : ArrayRef(kOfVector);
}

Storage storageOf(TileKind kind, const Target &target) {
  switch (kind) {
  case TileKind::Vec:
    return {"buffer", target.bufferBytes};
  case TileKind::Mat:
  case TileKind::Image:
    return {"L1", target.cube.l1Bytes};
  case TileKind::Left:
    return {"L0A", target.cube.l0aBytes};
  case TileKind::Right:
    return {"L0B", target.cube.l0bBytes};
  case TileKind::Acc:
    return {"L0C", target.cube.l0cBytes};
  case TileKind::Bias:
    return {"bias table", chip::kBiasTableBytes};
  }
  llvm_unreachable("every kind has a case");
}

Unit unitOf(func::FuncOp kernel) {
  // One that has both kinds is refused, so the first tile tells.
  Unit unit = Unit::Vector;
  kernel.walk([&](AssignOp tile) {
    unit = tile.getType().isOnCube() ? Unit::Cube : Unit::Vector;
    return WalkResult::interrupt();
  });
  return unit;
}

bool isOutput(func::FuncOp kernel, unsigned argument) {
  return kernel.getArgAttr(argument, kOutputAttr) != nullptr;
}

bool hasOpenSizes(func::FuncOp kernel) {
  return llvm::any_of(kernel.getArgumentTypes(), [](Type type) {
    auto memory = dyn_cast<MemRefType>(type);
    return memory && !memory.hasStaticShape();
  });
}

std::optional<Instruction> instructionOf(Operation *op) {
  if (!isa_and_present<PtoDialect>(op->getDialect()))
    return std::nullopt;
  std::string_view mnemonic = op->getName().stripDialect();
  for (const chip::InstructionInfo &info : chip::allInstructions())
    if (info.mnemonic == mnemonic)
      return info.instruction;
  return std::nullopt;
}

std::optional<Pipe> pipeOf(Operation *op) {
  if (isa<LoadOp>(op))
    return Pipe::MTE2;
  if (auto store = dyn_cast<StoreOp>(op))
    return store.getSrc().getType().isOnCube() ? Pipe::FIX : Pipe::MTE3;
  if (isa<ExtractOp, UnfoldOp, MoveBiasOp>(op))
    return Pipe::MTE1;
  if (isa<MatmulOp, MatmulAccOp, MatmulBiasOp>(op))
    return Pipe::M;
  if (isa<SetValueOp>(op))
    return Pipe::S;
  if (isa_and_present<PtoDialect>(op->getDialect()) &&
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TileType>))
    return Pipe::V;
  return std::nullopt;
}

DType storedTypeOf(StoreOp store) {
  return *npu::toDType(elementOf(store.getDst().getType()));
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
