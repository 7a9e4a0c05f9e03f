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

constexpr DTypeSet kBasic{F16, F32, I16, I32};
constexpr DTypeSet kUpTo32Bits = kBasic | DTypeSet{I8, BF16};

TileType tileOf(Value value) { return cast<TileType>(value.getType()); }

class Chip {
public:
  explicit Chip(const Target &target)
      : target(target), isA5(target.isa == Isa::A5) {}

  Status check(Operation *op) const {
    return llvm::TypeSwitch<Operation *, Status>(op)
        .Case<AddOp, SubOp, MulOp, AddScalarOp>([&](auto) {
          return requireType(op->getOperand(0),
                             isA5 ? DTypeSet::all() : kBasic);
        })
        .Case([&](RowSumOp sum) {
          return requireType(sum.getSrc(),
                             isA5 ? kBasic | DTypeSet{I64} : kBasic);
        })
        .Case<RowExpandOp, ColumnExpandOp, FillPadOp>(
            [&](auto) { return requireType(op->getOperand(0), kUpTo32Bits); })
        .Case([&](StoreOp store) {
          return store.getAtomicAdd() ? requireType(store.getSrc(), kUpTo32Bits)
                                      : Status();
        })
        .Case<LoadOp, ExpandsOp, GatherOp, TransposeOp, BarrierOp, ResetOp>(
            [&](auto own) { return checkOwn(own); })
        .Default(checkIsAllowed(op));
  }

private:
  Status requireType(Value tile, DTypeSet allowed,
                     std::string_view what = "elements") const {
    DType dtype = *npu::toDType(tileOf(tile).getElementType());
    if (!allowed.contains(dtype))
      return makeError("has {} of {}, expected {} on {}", what, dtype, allowed,
                       target.name);
    return {};
  }

  Status checkOwn(LoadOp op) const {
    TileType tile = op.getDst().getType();
    if (!isA5 && tile.isRowMajor() && tile.getRows() >= kRowLimit)
      return makeError(
          "loads a tile with a capacity of {} rows, expected fewer "
          "than {} on {}",
          tile.getRows(), kRowLimit, target.name);
    return {};
  }

  Status checkOwn(ExpandsOp op) const {
    TileType tile = op.getDst().getType();
    if (!isA5 || !tile.isRowMajor())
      OPFORGE_TRY(requireType(op.getDst(), kUpTo32Bits));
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
    if (!isA5)
      OPFORGE_TRY(requireType(op.getDst(), kUpTo32Bits - DTypeSet{I8}));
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
    OPFORGE_TRY(requireType(op.getSrc(), kUpTo32Bits));
    TileType source = op.getSrc().getType();
    if (!isA5 && source.getPitchBytes() > kMostTransposedPitch)
      return makeError(
          "has a source pitch of {} bytes, expected at most {} on {}",
          source.getPitchBytes(), kMostTransposedPitch, target.name);
    int64_t unit = transposeRows(source.getElementBytes());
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

  /// A kernel's path never depends on its data, so one run shows them all.
  static Status checkIsAllowed(Operation *op) {
    auto isIndex = [](Type type) { return type.isIndex(); };
    bool isAllowed =
        llvm::TypeSwitch<Operation *, bool>(op)
            .Case<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::DivSIOp,
                  arith::RemSIOp, arith::MinSIOp, arith::MaxSIOp,
                  arith::IndexCastOp>([&](auto) {
              return llvm::all_of(op->getOperandTypes(), isIndex) &&
                     op->getResult(0).getType().isIntOrIndex() &&
                     !op->getResult(0).getType().isInteger(1);
            })
            .Case([&](arith::CmpIOp compare) {
              return isIndex(compare.getLhs().getType()) &&
                     compare.getPredicate() <= arith::CmpIPredicate::sge;
            })
            .Case<arith::AndIOp, arith::OrIOp, arith::XOrIOp>([&](auto bits) {
              return isIndex(bits.getType()) || bits.getType().isInteger(1);
            })
            .Case<arith::ConstantOp, arith::SelectOp>([&](auto scalar) {
              return scalar.getType().isIndex() ||
                     (scalar.getType().isIntOrFloat() &&
                      npu::toDType(scalar.getType()).ok());
            })
            .Case([&](memref::AllocaOp variable) {
              return variable.getType().getRank() == 0 &&
                     isIndex(variable.getType().getElementType());
            })
            .Case([](memref::LoadOp) { return true; })
            .Case([](memref::StoreOp store) {
              return isVariable(store.getMemRef());
            })
            .Case([](ViewOp view) {
              return isa<BlockArgument>(view.getMemory());
            })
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
  bool isA5;
};

LogicalResult checkSignature(func::FuncOp kernel, const Target &target) {
  if (!kernel.getBody().hasOneBlock())
    return kernel.emitOpError("is a kernel, expected a body of one block");
  if (coresOf(kernel) > target.cores)
    return kernel.emitOpError("asks for ")
           << coresOf(kernel) << " cores, expected at most " << target.cores
           << " on " << target.name;
  for (BlockArgument argument : kernel.getArguments()) {
    auto type = dyn_cast<MemRefType>(argument.getType());
    Result<DType> dtype =
        npu::toDType(type ? type.getElementType() : argument.getType());
    if (!type || !type.hasStaticShape() || !type.getLayout().isIdentity() ||
        !dtype.ok() || !(kUpTo32Bits | DTypeSet{I64}).contains(*dtype) ||
        !npu::describeType(
             RankedTensorType::get(type.getShape(), type.getElementType()))
             .ok())
      return emitError(argument.getLoc(), "a kernel's argument is ")
             << argument.getType()
             << ", expected a static, dense memref of a tile's element type";
  }
  return success();
}

} // namespace

LogicalResult checkChipRules(func::FuncOp kernel, const Target &target) {
  if (failed(checkSignature(kernel, target)))
    return failure();
  Chip chip(target);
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
