#include "opforge/ops/pto/lowering/ToEmitC.h"

#include "opforge/ops/ir/Locations.h"
#include "opforge/ops/ir/Types.h"
#include "opforge/ops/pto/ir/Dialect.h"
#include "opforge/ops/pto/lowering/CpuSimulator.h"
#include "opforge/ops/pto/lowering/CubeSource.h"
#include "opforge/ops/pto/lowering/Tables.h"
#include "opforge/registry/support/Text.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/EmitC/IR/EmitC.h>
#include <mlir/Dialect/EmitC/Transforms/Passes.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Target/Cpp/CppEmitter.h>

using namespace mlir;

namespace opforge::pto {
namespace {

constexpr StringLiteral kPreamble = R"(
using namespace pto;

// Windows of global memory: with contiguous rows, and with contiguous columns.
using WindowShape = Shape<1, 1, 1, -1, -1>;
template <typename T>
AICORE inline auto rowsAt(__gm__ T *data, int64_t rows, int64_t columns, int64_t pitch) {
  using Strides = Stride<1, 1, 1, -1, 1>;
  return GlobalTensor<T, WindowShape, Strides, Layout::ND>(data, WindowShape(rows, columns), Strides(pitch));
}
template <typename T>
AICORE inline auto columnsAt(__gm__ T *data, int64_t rows, int64_t columns, int64_t pitch) {
  using Strides = Stride<1, 1, 1, 1, -1>;
  return GlobalTensor<T, WindowShape, Strides, Layout::DN>(data, WindowShape(rows, columns), Strides(pitch));
}

template <typename T>
AICORE inline T scalarAt(__gm__ T *data, int64_t offset) { return data[offset]; }
AICORE inline void trapUnless(bool holds) {
#if defined(__CPU_SIM) || defined(__COSTMODEL)
  if (!holds) __builtin_trap();
#else
  if (!holds) trap();
#endif
}
AICORE inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
AICORE inline int64_t larger(int64_t a, int64_t b) { return a < b ? b : a; }
)";

/// pto-isa's simulator and cost model lack some of the device's intrinsics.
std::string onDeviceOnly(const std::string &code) {
  return "#if !defined(__CPU_SIM) && !defined(__COSTMODEL)\n" + code +
         "\n#endif";
}

std::vector<std::string> spellReset(DeviceState state) {
  switch (state) {
  case DeviceState::VectorMask:
    return {"set_mask_norm();", "set_vector_mask(-1, -1);"};
  case DeviceState::AtomicMode:
    return {onDeviceOnly("set_atomic_none();")};
  case DeviceState::Unfolding:
    // Bits 16 and up count the repeats.
    return {onDeviceOnly(
        "set_l1_3d_size(0);\nset_padding(0);\nset_l3d_rpt(1 << 16);")};
  case DeviceState::LoadLoops:
    // Two counts of 21 bits.
    return {onDeviceOnly("set_loop_size_outtoub(1 << 21 | 1);")};
  }
  llvm_unreachable("every state has a case");
}

/// Keeps a comment on its line.
std::string toComment(StringRef text) {
  std::string comment = "// ";
  for (char letter : text)
    comment += llvm::isAlnum(letter) || StringRef(" _,.:'()<>").contains(letter)
                   ? letter
                   : '_';
  return comment;
}

std::string spell(Type scalar) {
  if (scalar.isF32())
    return "float";
  if (isa<FloatType>(scalar))
    return scalar.isF16() ? "half" : "bfloat16_t";
  if (scalar.isInteger(1))
    return "bool";
  return fmt::format("{}int{}_t", scalar.isUnsignedInteger() ? "u" : "",
                     scalar.isIndex() ? 64 : scalar.getIntOrFloatBitWidth());
}

std::string spell(TypedAttr constant) {
  if (auto integer = dyn_cast<IntegerAttr>(constant)) {
    if (constant.getType().isInteger(1))
      return integer.getValue().isZero() ? "false" : "true";
    int64_t number = integer.getValue().getSExtValue();
    if (number == std::numeric_limits<int64_t>::min())
      return "INT64_MIN";
    return fmt::format(fmt::runtime(number < 0 ? "({})" : "{}"), number);
  }
  double number = cast<FloatAttr>(constant).getValueAsDouble();
  std::string text = fmt::format("{:#}f", static_cast<float>(std::abs(number)));
  if (!std::isfinite(number))
    text = std::isnan(number) ? "__builtin_nanf(\"\")" : "__builtin_inff()";
  return fmt::format("static_cast<{}>({}{})", spell(constant.getType()),
                     std::signbit(number) ? "-" : "", text);
}

/// A name for each tile type, declared before the kernels.
class TileNames {
public:
  std::string nameOf(TileType type) {
    auto extent = [](int64_t valid) {
      return ShapedType::isDynamic(valid) ? -1 : valid;
    };
    constexpr std::array kPads{"Null", "Zero", "Max", "Min"};
    const char *pad = kPads[static_cast<size_t>(type.getPad())];
    std::string name = fmt::format(
        "{}{}x{}{}{}{}",
        type.isOnCube() ? llvm::convertToCamelFromSnakeCase(
                              stringifyTileKind(type.getKind()), true)
                        : "Tile",
        type.getRows(), type.getColumns(),
        StringRef(npu::printed(type.getElementType())).upper(),
        type.isRowMajor() ? "" : "ByColumn",
        type.getPad() == PadValue::Null ? "" : pad);
    if (std::max(type.getValidRows(), type.getValidColumns()) > 0)
      name +=
          fmt::format("Valid{}x{}", std::max<int64_t>(type.getValidRows(), 0),
                      std::max<int64_t>(type.getValidColumns(), 0));
    if (type.isOnCube()) {
      definitions[name] = spellCubeTile(type, spell(type.getElementType()));
      return name;
    }
    definitions[name] = fmt::format(
        "Tile<TileType::Vec, {}, {}, {}, BLayout::{}, {}, {}, "
        "SLayout::NoneBox, 512, PadValue::{}>",
        spell(type.getElementType()), type.getRows(), type.getColumns(),
        type.isRowMajor() ? "RowMajor" : "ColMajor",
        extent(type.getValidRows()), extent(type.getValidColumns()), pad);
    return name;
  }

  std::string declare() const {
    std::string text;
    for (const auto &[name, definition] : definitions)
      text += fmt::format("using {} = {};\n", name, definition);
    return text;
  }

private:
  std::map<std::string, std::string> definitions;
};

class KernelConverter {
public:
  KernelConverter(ImplicitLocOpBuilder &builder, TileNames &tiles,
                  TableNames &tables)
      : builder(builder), tiles(tiles), tables(tables) {}

  emitc::FuncOp convert(func::FuncOp kernel, const std::string &name) {
    auto types = llvm::map_to_vector(kernel.getArgumentTypes(),
                                     [&](Type type) { return convert(type); });
    auto function = emitc::FuncOp::create(builder, name,
                                          builder.getFunctionType(types, {}));
    function.setSpecifiersAttr(
        builder.getStrArrayAttr({"__global__", "AICORE"}));
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(function.addEntryBlock());
    values.map(kernel.getArguments(), function.getArguments());
    convert(kernel.front());
    emitc::ReturnOp::create(builder, Value());
    return function;
  }

private:
  Type opaque(const std::string &name) {
    return emitc::OpaqueType::get(builder.getContext(), name);
  }

  Type convert(Type scalar) {
    if (auto memory = dyn_cast<MemRefType>(scalar))
      return emitc::PointerType::get(
          opaque("__gm__ " + spell(memory.getElementType())));
    if (isa<FloatType>(scalar))
      return opaque(spell(scalar));
    return scalar.isIndex() ? builder.getI64Type() : scalar;
  }

  Value literal(const std::string &text, Type type) {
    return emitc::LiteralOp::create(builder, type, text);
  }

  Value word(const std::string &text) { return literal(text, opaque("auto")); }

  Value get(Value value) {
    if (auto constant = value.getDefiningOp<arith::ConstantOp>())
      return literal(spell(constant.getValue()), convert(value.getType()));
    return values.lookup(value);
  }

  SmallVector<Value> getAll(ValueRange operands) {
    return llvm::map_to_vector(operands,
                               [&](Value operand) { return get(operand); });
  }

  emitc::CallOpaqueOp call(const std::string &callee, ValueRange operands,
                           TypeRange results = {}) {
    return emitc::CallOpaqueOp::create(builder, results, callee, nullptr,
                                       nullptr, operands);
  }

  void convert(Block &block) {
    for (Operation &op : block.without_terminator())
      if (Value result = convert(&op))
        values.map(op.getResult(0), result);
  }

  void convertInto(Block &from, Block &to) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(&to);
    convert(from);
  }

  template <typename Op>
  Value binary(Operation *op) {
    return Op::create(builder, TypeRange(convert(op->getResult(0).getType())),
                      getAll(op->getOperands()));
  }

  Value convertLoad(memref::LoadOp load) {
    if (load.getMemRef().getDefiningOp<memref::AllocaOp>())
      return emitc::LoadOp::create(builder, builder.getI64Type(),
                                   get(load.getMemRef()));
    Type wide = builder.getI64Type();
    Value offset = literal("0", wide);
    for (auto [axis, index] : llvm::enumerate(load.getIndices())) {
      Value size =
          literal(std::to_string(load.getMemRefType().getDimSize(axis)), wide);
      offset = axis == 0
                   ? get(index)
                   : emitc::AddOp::create(
                         builder, wide,
                         emitc::MulOp::create(builder, wide, offset, size),
                         get(index));
    }
    return call("scalarAt", {get(load.getMemRef()), offset},
                convert(load.getType()))
        .getResult(0);
  }

  Value convertScalar(Operation *op) {
    Type wide = builder.getI64Type();
    return llvm::TypeSwitch<Operation *, Value>(op)
        .Case([&](arith::AddIOp) { return binary<emitc::AddOp>(op); })
        .Case([&](arith::SubIOp) { return binary<emitc::SubOp>(op); })
        .Case([&](arith::MulIOp) { return binary<emitc::MulOp>(op); })
        .Case([&](arith::DivSIOp) { return binary<emitc::DivOp>(op); })
        .Case([&](arith::RemSIOp) { return binary<emitc::RemOp>(op); })
        .Case([&](arith::AndIOp) { return binary<emitc::BitwiseAndOp>(op); })
        .Case([&](arith::OrIOp) { return binary<emitc::BitwiseOrOp>(op); })
        .Case([&](arith::XOrIOp) { return binary<emitc::BitwiseXorOp>(op); })
        .Case([&](arith::SelectOp) { return binary<emitc::ConditionalOp>(op); })
        .Case([&](arith::IndexCastOp cast) {
          bool changesNothing =
              convert(cast.getType()) == convert(cast.getIn().getType());
          return changesNothing ? get(cast.getIn()) : binary<emitc::CastOp>(op);
        })
        .Case<arith::MinSIOp, arith::MaxSIOp>([&](auto) {
          return call(isa<arith::MinSIOp>(op) ? "smaller" : "larger",
                      getAll(op->getOperands()), wide)
              .getResult(0);
        })
        .Case([&](arith::CmpIOp compare) -> Value {
          // The two list the signed predicates in the same order.
          SmallVector<Value> operands = getAll(op->getOperands());
          return emitc::CmpOp::create(
              builder, builder.getI1Type(),
              static_cast<emitc::CmpPredicate>(compare.getPredicate()),
              operands[0], operands[1]);
        })
        .Case([&](memref::AllocaOp) -> Value {
          return emitc::VariableOp::create(builder,
                                           emitc::LValueType::get(wide),
                                           builder.getI64IntegerAttr(0));
        })
        .Case([&](memref::LoadOp load) { return convertLoad(load); })
        .Case([&](memref::CastOp cast) { return get(cast.getSource()); })
        .Case([&](TableOp table) {
          return literal(
              tables.pointerTo(cast<DenseArrayAttr>(table.getEntries())),
              convert(table.getType()));
        })
        .Case([&](memref::StoreOp store) {
          emitc::AssignOp::create(builder, get(store.getMemRef()),
                                  get(store.getValue()));
          return Value();
        })
        .Case<BlockIdxOp, BlockNumOp>([&](auto) {
          return call(op->getName().stripDialect().str(), {}, wide)
              .getResult(0);
        })
        .Default(Value());
  }

  Value pipe(Pipe which) { return word("PIPE_" + stringifyPipe(which).str()); }

  void convertFlag(Operation *op, Pipe from, Pipe to) {
    Value id = op->getOperand(0);
    std::optional<int64_t> constant = getConstantIntValue(id);
    call(op->getName().stripDialect().str(),
         {pipe(from), pipe(to),
          constant ? word(fmt::format("EVENT_ID{}", *constant))
                   : emitc::CastOp::create(builder, opaque("event_t"), get(id))
                         .getResult()});
  }

  Value convertAssign(AssignOp op) {
    std::string type = tiles.nameOf(op.getType());
    SmallVector<Value> valid = getAll(op.getValid());
    // A ConvTile takes nothing but int64_t.
    if (op.getType().getKind() == TileKind::Image)
      for (Value &extent : valid)
        extent = emitc::CastOp::create(builder, opaque("int64_t"), extent);
    Value tile = call(type, valid, opaque(type)).getResult(0);
    call("TASSIGN", {tile, get(op.getAddress())});
    return tile;
  }

  Value convertView(ViewOp op) {
    bool hasRows = op.getType().getOrder() == Order::RowMajor;
    Value memory = get(op.getMemory());
    Value start = emitc::AddOp::create(builder, memory.getType(), memory,
                                       get(op.getOffset()));
    return call(hasRows ? "rowsAt" : "columnsAt",
                {start, get(op.getRows()), get(op.getColumns()),
                 get(hasRows ? op.getRowStride() : op.getColumnStride())},
                opaque("auto"))
        .getResult(0);
  }

  /// It is spelled where a transfer uses it, as that decides its layout.
  void convertBlocks(BlocksOp view, TileType tile) {
    SmallVector<Value> operands = getAll(view->getOperands());
    operands[1] = emitc::AddOp::create(builder, operands[0].getType(),
                                       operands[0], operands[1]);
    values.map(view.getResult(),
               call(spellBlocks(view.getType(), tile),
                    ArrayRef(operands).drop_front(), opaque("auto"))
                   .getResult(0));
  }

  void convertInstruction(Operation *op) {
    for (unsigned side = 0; side < 2; ++side)
      if (auto view = op->getOperand(side).getDefiningOp<BlocksOp>())
        convertBlocks(view, cast<TileType>(op->getOperand(1 - side).getType()));
    SmallVector<Value> operands = getAll(op->getOperands());
    if (std::optional<std::string> callee = findCubeCallee(op))
      call(*callee, operands);
    else if (isa<SetValueOp>(op))
      emitc::VerbatimOp::create(builder, "{}.SetValue({}, {});", operands);
    else if (auto store = dyn_cast<StoreOp>(op); store && store.getAtomicAdd())
      emitc::VerbatimOp::create(
          builder,
          "TSTORE<decltype({}), decltype({}), AtomicType::AtomicAdd>({}, {});",
          ValueRange{operands[1], operands[0], operands[0], operands[1]});
    else
      call(op->getName().stripDialect().upper(),
           llvm::to_vector(llvm::concat<Value>(operands, modesOf(op))));
  }

  SmallVector<Value> modesOf(Operation *op) {
    SmallVector<Value> modes;
    llvm::TypeSwitch<Operation *>(op)
        .Case<CompareOp, CompareScalarOp>([&](auto compare) {
          modes.push_back(
              word("CmpMode::" +
                   stringifyComparison(compare.getComparison()).str()));
        })
        .Case([&](ConvertOp conversion) {
          modes.push_back(
              word("RoundMode::CAST_" +
                   stringifyRounding(conversion.getRounding()).str()));
          if (conversion.getDst().getType().getElementType().isInteger())
            modes.push_back(word("SaturationMode::ON"));
        });
    return modes;
  }

  /// Returns its result, if it has one.
  Value convert(Operation *op) {
    if (auto assign = dyn_cast<AssignOp>(op))
      return convertAssign(assign);
    if (auto view = dyn_cast<ViewOp>(op))
      return convertView(view);
    if (pipeOf(op))
      convertInstruction(op);
    llvm::TypeSwitch<Operation *>(op)
        .Case<SetFlagOp, WaitFlagOp>(
            [&](auto flag) { convertFlag(op, flag.getFrom(), flag.getTo()); })
        .Case([&](BarrierOp barrier) {
          call("pipe_barrier", pipe(barrier.getPipe()));
        })
        .Case([&](RequireOp) { call("trapUnless", getAll(op->getOperands())); })
        .Case([&](NoteOp note) {
          emitc::VerbatimOp::create(builder, toComment(note.getText()));
        })
        .Case([&](ResetOp reset) {
          for (const std::string &line : spellReset(reset.getState()))
            emitc::VerbatimOp::create(builder, line);
        })
        .Case([&](scf::ForOp loop) {
          SmallVector<Value> bounds = getAll(loop->getOperands());
          auto converted =
              emitc::ForOp::create(builder, bounds[0], bounds[1], bounds[2]);
          values.map(loop.getInductionVar(), converted.getInductionVar());
          convertInto(*loop.getBody(), *converted.getBody());
        })
        .Case([&](scf::IfOp branch) {
          auto converted = emitc::IfOp::create(
              builder, get(branch.getCondition()),
              /*withElseRegion=*/branch.elseBlock() != nullptr);
          for (auto [from, to] :
               llvm::zip_equal(branch->getRegions(), converted->getRegions())) {
            if (from.empty())
              continue;
            emitc::IfOp::ensureTerminator(to, builder, builder.getLoc());
            convertInto(from.front(), to.front());
          }
        });
    return convertScalar(op);
  }

  ImplicitLocOpBuilder &builder;
  TileNames &tiles;
  TableNames &tables;
  IRMapping values;
};

std::string describeArguments(func::FuncOp kernel) {
  bool isOpen = hasOpenSizes(kernel);
  std::string text =
      fmt::format("\n// For {}{}.", isOpen ? "any sizes, on up to " : "",
                  countOf(coresOf(kernel),
                          unitOf(kernel) == Unit::Cube ? "cube core" : "core"));
  for (BlockArgument argument : kernel.getArguments()) {
    std::string name = toWords(npu::nameIn(argument.getLoc()));
    auto type = cast<MemRefType>(argument.getType());
    text += fmt::format("\n//   v{}: {}{}", argument.getArgNumber() + 1,
                        isOutput(kernel, argument.getArgNumber()) ? "output"
                                                                  : "input",
                        name.empty() ? "" : " " + name);
    if (type.hasStaticShape())
      text += fmt::format(", {} elements", type.getNumElements());
  }
  return text;
}

std::string defineLaunch(func::FuncOp kernel, const std::string &name) {
  std::string parameters;
  std::vector<std::string> arguments;
  for (BlockArgument argument : kernel.getArguments()) {
    arguments.push_back(fmt::format("v{}", argument.getArgNumber() + 1));
    parameters += fmt::format(
        "{} *{}, ",
        spell(cast<MemRefType>(argument.getType()).getElementType()),
        arguments.back());
  }
  bool isOpen = hasOpenSizes(kernel);
  return fmt::format("\nvoid launch_{0}({1}{2}void *stream) {{\n  "
                     "kernel_{0}<<<{3}, nullptr, stream>>>({4});\n}}\n",
                     name, parameters, isOpen ? "uint32_t cores, " : "",
                     isOpen ? "cores" : std::to_string(coresOf(kernel)),
                     fmt::join(arguments, ", "));
}

std::string describeLaunches(ModuleOp module) {
  auto lines = module->getAttrOfType<ArrayAttr>(kLaunchesAttr);
  std::string text = fmt::format("// PTO kernels, generated by opforge.{}\n",
                                 lines ? " Run them in this order." : "");
  if (lines)
    for (StringRef line : lines.getAsValueRange<StringAttr>())
      text += toComment("  " + line.str()) + "\n";
  module->removeAttr(kLaunchesAttr);
  return text;
}

} // namespace

std::string toWords(StringRef text) {
  std::string words;
  for (char letter : text)
    if (llvm::isAlnum(letter))
      words += letter;
    else if (!words.empty() && words.back() != '_')
      words += '_';
  return StringRef(words).rtrim('_').str();
}

LogicalResult convertToEmitC(ModuleOp module) {
  Block old;
  old.getOperations().splice(old.end(), module.getBody()->getOperations());
  auto builder =
      ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  emitc::VerbatimOp::create(builder, describeLaunches(module));
  // The last of these needs the others first.
  for (StringRef header : {"cstddef", "cstdint", "pto/pto-inst.hpp"})
    emitc::IncludeOp::create(builder, header, /*is_standard_include=*/true);
  emitc::VerbatimOp::create(builder, kPreamble);
  auto hasKernelOn = [&](Unit unit) {
    return llvm::any_of(old.getOps<func::FuncOp>(), [&](func::FuncOp own) {
      return isKernel(own) && unitOf(own) == unit;
    });
  };
  bool hasCube = hasKernelOn(Unit::Cube);
  bool hasVector = hasKernelOn(Unit::Vector);
  if (hasCube)
    emitc::VerbatimOp::create(builder, kCubePreamble);
  auto declarations = emitc::VerbatimOp::create(builder, "");

  TileNames tiles;
  TableNames tables;
  llvm::StringSet<> taken;
  std::string launches;
  for (func::FuncOp kernel : old.getOps<func::FuncOp>()) {
    if (!isKernel(kernel))
      continue;
    std::string stem = toWords(kernel.getName());
    std::string name = stem;
    while (name.empty() || !taken.insert(name).second)
      name = toWords(fmt::format("{}_{}", name, taken.size()));
    // The device's compiler takes one kind of core at a time.
    std::string guard;
    if (hasCube && hasVector)
      guard = fmt::format("\n#ifndef OPFORGE_{}_ONLY",
                          unitOf(kernel) == Unit::Cube ? "VECTOR" : "CUBE");
    emitc::VerbatimOp::create(builder, guard + describeArguments(kernel));
    KernelConverter(builder, tiles, tables).convert(kernel, "kernel_" + name);
    launches += guard + defineLaunch(kernel, name);
    if (!guard.empty()) {
      emitc::VerbatimOp::create(builder, "#endif");
      launches += "#endif\n";
    }
  }
  declarations.setValue(tiles.declare() + tables.define() +
                        overloadForCpuSimulator(old));
  emitc::VerbatimOp::create(
      builder,
      "\n// Launching is not standard C++, and needs the device's compiler.\n" +
          onDeviceOnly(launches));
  old.dropAllReferences();

  // Arithmetic then reads as expressions, and not as one statement for each op.
  PassManager manager(module.getContext());
  manager.addPass(emitc::createFormExpressionsPass());
  return manager.run(module);
}

FailureOr<std::string> emitSource(ModuleOp module) {
  module.getContext()->loadDialect<emitc::EmitCDialect>();
  std::string source;
  llvm::raw_string_ostream text(source);
  if (failed(convertToEmitC(module)) ||
      failed(emitc::translateToCpp(module, text)))
    return failure();
  return source;
}

} // namespace opforge::pto
