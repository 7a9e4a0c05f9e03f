#include "opforge/ops/pto/ir/ChipRules.h"

#include "opforge/ops/ir/Types.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

using namespace mlir;

namespace opforge::pto {
namespace {

using enum DType;

constexpr DTypeSet kUpTo32Bits{I8, I16, I32, F16, BF16, F32};

TileType tileOf(Value value) { return cast<TileType>(value.getType()); }

class Chip {
public:
  Chip(const Target &target, Unit unit)
      : target(target), unit(unit), isA5(target.isa == Isa::A5) {}

  Status check(Operation *op) const {
    OPFORGE_TRY(checkUnit(op));
    if (std::optional<Instruction> instruction = instructionOf(op))
      OPFORGE_TRY(checkType(op, *instruction));
    return llvm::TypeSwitch<Operation *, Status>(op)
        .Case<CompareOp, CompareScalarOp>([&](auto compare) {
          return checkComparison(compare.getA(), compare.getComparison());
        })
        .Case([&](StoreOp store) {
          return store.getAtomicAdd() ? requireType(store.getSrc(), kUpTo32Bits)
                                      : Status();
        })
        .Case<LoadOp, ExpandsOp, GatherOp, TransposeOp, BarrierOp, ResetOp>(
            [&](auto own) { return checkOwn(own); })
        .Default(checkIsAllowed(op));
  }

private:
  /// The two kinds of core run apart, and have only MTE2 and S in common.
  Status checkUnit(Operation *op) const {
    std::string_view core = unit == Unit::Cube ? "cube" : "vector";
    auto tile = dyn_cast<AssignOp>(op);
    if (tile && tile.getType().isOnCube() != (unit == Unit::Cube))
      return makeError("makes a tile of kind {}, expected those of a {} core, "
                       "as the kernel's first is",
                       stringifyTileKind(tile.getType().getKind()).str(), core);
    for (NamedAttribute attribute : op->getAttrs())
      if (auto pipe = dyn_cast<PipeAttr>(attribute.getValue());
          pipe && isa<SetFlagOp, WaitFlagOp, BarrierOp>(op) &&
          pipe.getValue() != Pipe::ALL &&
          !llvm::is_contained(pipesOf(unit), pipe.getValue()))
        return makeError("names the pipe {}, expected one of a {} core",
                         stringifyPipe(pipe.getValue()).str(), core);
    return {};
  }

  Status requireType(Value tile, DTypeSet allowed,
                     std::string_view what = "elements") const {
    DType dtype = *npu::toDType(tileOf(tile).getElementType());
    if (!allowed.contains(dtype))
      return makeError("has {} of {}, expected {} on {}", what, dtype, allowed,
                       target.name);
    return {};
  }

  /// A5 has at least the types of A2/A3. Where it has more, these are listed.
  Status checkType(Operation *op, Instruction instruction) const {
    using enum Instruction;
    Value tile = op->getOperand(isa<CompareOp, CompareScalarOp>(op) ? 1 : 0);
    DTypeSet allowed = infoOf(instruction).dtypes;
    bool takesAny = llvm::is_contained({Add, Sub, Mul, AddScalar, Gather,
                                        Select, Compare, CompareScalar},
                                       instruction) ||
                    (instruction == Fill && tileOf(tile).isRowMajor());
    if (isA5 && takesAny)
      return {};
    return requireType(tile, isA5 && instruction == SumOfRows
                                 ? allowed | DTypeSet{I64}
                                 : allowed);
  }

  Status checkComparison(Value tile, Comparison comparison) const {
    if (!isA5 && tileOf(tile).getElementType().isInteger() &&
        comparison != Comparison::EQ)
      return makeError("tests i32 for {}, expected EQ: {} would test that",
                       stringifyComparison(comparison).str(), target.name);
    return {};
  }

  Status checkOwn(LoadOp op) const {
    TileType tile = op.getDst().getType();
    if (!isA5 && !tile.isOnCube() && tile.isRowMajor() &&
        tile.getRows() >= kRowLimit)
      return makeError(
          "loads a tile with a capacity of {} rows, expected fewer "
          "than {} on {}",
          tile.getRows(), kRowLimit, target.name);
    return {};
  }

  Status checkOwn(ExpandsOp op) const {
    TileType tile = op.getDst().getType();
    auto [lines, length] =
        tile.isRowMajor()
            ? std::pair(tile.getValidRows(), tile.getValidColumns())
            : std::pair(tile.getValidColumns(), tile.getValidRows());
    if (!isA5 && ShapedType::isStatic(length) && lines != 1 &&
        length * tile.getElementBytes() < tile.getPitchBytes())
      return makeError("has the static valid extent {}, expected '?' or the "
                       "capacity: {} would fill one run, and ignore the pitch",
                       length, target.name);
    return {};
  }

  Status checkOwn(GatherOp op) const {
    TileType data = op.getDst().getType();
    TileType tmp = op.getTmp().getType();
    OPFORGE_TRY(requireType(
        op.getIndices(), {data.getElementBytes() == 1 ? I16 : I32}, "indices"));
    if (isA5)
      return {};
    OPFORGE_TRY(requireType(op.getTmp(), {I32}, "a tmp"));
    if (tmp.getColumns() != data.getColumns())
      return makeError(
          "has a tmp of {} columns, expected {} (the destination's) on {}",
          tmp.getColumns(), data.getColumns(), target.name);
    return {};
  }

  Status checkOwn(TransposeOp op) const {
    TileType source = op.getSrc().getType();
    if (!isA5 && source.getPitchBytes() > chip::kMostTransposedPitch)
      return makeError(
          "has a source pitch of {} bytes, expected at most {} on {}",
          source.getPitchBytes(), chip::kMostTransposedPitch, target.name);
    int64_t unit = chip::transposeRows(source.getElementBytes());
    if (int64_t columns = op.getDst().getType().getColumns();
        !isA5 && columns % unit != 0)
      op.emitWarning(
          fmt::format("the destination has {} columns, not a multiple "
                      "of {}, so {} transposes with a scalar loop",
                      columns, unit, target.name));
    return {};
  }

  Status checkOwn(BarrierOp op) const {
    if (isA5 && op.getPipe() == Pipe::V)
      return makeError("is on V, expected none: {} orders that pipe itself",
                       target.name);
    return {};
  }

  Status checkOwn(ResetOp op) const {
    if (!isA5 && op.getState() == DeviceState::LoadLoops)
      return makeError(
          "is of load_loops, expected none: {} has no such register",
          target.name);
    return {};
  }

  static bool isVariable(Value memory) {
    return memory.getDefiningOp<memref::AllocaOp>();
  }

  /// No float decides a kernel's path.
  static Status checkIsAllowed(Operation *op) {
    auto isIndex = [](Type type) { return type.isIndex(); };
    bool isAllowed =
        llvm::TypeSwitch<Operation *, bool>(op)
            .Case<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::DivSIOp,
                  arith::RemSIOp, arith::MinSIOp, arith::MaxSIOp>(
                [&](auto arithmetic) { return isIndex(arithmetic.getType()); })
            .Case([](arith::IndexCastOp cast) {
              auto isNumber = [](Type type) {
                return type.isIntOrIndex() && !type.isInteger(1);
              };
              return isNumber(cast.getType()) &&
                     isNumber(cast.getIn().getType());
            })
            .Case([&](arith::CmpIOp compare) {
              return isIndex(compare.getLhs().getType()) &&
                     compare.getPredicate() <= arith::CmpIPredicate::sge;
            })
            .Case<arith::AndIOp, arith::OrIOp, arith::XOrIOp>([&](auto bits) {
              return isIndex(bits.getType()) || bits.getType().isInteger(1);
            })
            .Case<arith::ConstantOp, arith::SelectOp>([&](auto scalar) {
              if (isa<MemRefType>(scalar.getType()))
                return isa<arith::SelectOp>(op) &&
                       llvm::none_of(op->getOperands(), isVariable);
              return scalar.getType().isIndex() ||
                     (scalar.getType().isIntOrFloat() &&
                      npu::toDType(scalar.getType()).ok());
            })
            .Case([&](memref::AllocaOp variable) {
              return variable.getType().getRank() == 0 &&
                     isIndex(variable.getType().getElementType());
            })
            .Case([](memref::LoadOp) { return true; })
            .Case([](memref::CastOp cast) {
              auto type = dyn_cast<MemRefType>(cast.getType());
              return type && type.getRank() == 1 && !type.hasStaticShape();
            })
            .Case([](memref::StoreOp store) {
              return isVariable(store.getMemRef());
            })
            .Case<ViewOp, BlocksOp>(
                [](auto view) { return !isVariable(view.getMemory()); })
            .Case([&](scf::ForOp loop) {
              return loop.getNumResults() == 0 &&
                     isIndex(loop.getStep().getType());
            })
            .Case([](scf::IfOp branch) { return branch.getNumResults() == 0; })
            .Case<scf::YieldOp, func::ReturnOp>(
                [&](auto) { return op->getNumOperands() == 0; })
            .Default(isa_and_present<PtoDialect>(op->getDialect()));
    if (!isAllowed)
      return makeError("is in a kernel, expected pto ops, signed arithmetic on "
                       "index, scf.for and scf.if without results, loads of "
                       "scalars, and index variables");
    return {};
  }

  const Target &target;
  Unit unit;
  bool isA5;
};

LogicalResult checkSignature(func::FuncOp kernel, const Target &target) {
  if (!kernel.getBody().hasOneBlock())
    return kernel.emitOpError("is a kernel, expected a body of one block");
  int64_t most =
      unitOf(kernel) == Unit::Cube ? target.cube.cores : target.cores;
  if (coresOf(kernel) > most)
    return kernel.emitOpError("asks for ")
           << coresOf(kernel) << " cores, expected at most " << most << " on "
           << target.name;
  for (BlockArgument argument : kernel.getArguments()) {
    auto type = dyn_cast<MemRefType>(argument.getType());
    Result<DType> dtype =
        npu::toDType(type ? type.getElementType() : argument.getType());
    if (!type || (!type.hasStaticShape() && type.getRank() != 1) ||
        !type.getLayout().isIdentity() || !dtype.ok() ||
        !(kUpTo32Bits | DTypeSet{I64}).contains(*dtype) ||
        !npu::describeType(
             RankedTensorType::get(type.getShape(), type.getElementType()))
             .ok())
      return emitError(argument.getLoc(), "a kernel's argument is ")
             << argument.getType()
             << ", expected a dense memref of a tile's element type, static or "
                "of one axis";
  }
  return success();
}

} // namespace

LogicalResult checkChipRules(func::FuncOp kernel, const Target &target) {
  if (failed(checkSignature(kernel, target)))
    return failure();
  Chip chip(target, unitOf(kernel));
  bool allValid = true;
  kernel.getBody().walk([&](Operation *op) {
    if (Status status = chip.check(op); !status.ok()) {
      op->emitOpError(status.error().message);
      allValid = false;
    }
  });
  return success(allValid);
}

} // namespace opforge::pto
