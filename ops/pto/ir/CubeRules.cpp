#include "opforge/ops/pto/ir/CubeRules.h"

#include "opforge/ops/ir/Types.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;

namespace opforge::pto {
namespace {

using chip::kFractalRows;

TileType tileAt(Operation *op, unsigned number) {
  return cast<TileType>(op->getOperand(number).getType());
}

DType dtypeAt(Operation *op, unsigned number) {
  return *npu::toDType(
      llvm::TypeSwitch<Type, Type>(op->getOperand(number).getType())
          .Case<TileType, ViewType, BlocksType>(
              [](auto type) { return type.getElementType(); }));
}

Status requireKind(Operation *op, unsigned number, ArrayRef<TileKind> kinds) {
  TileKind kind = tileAt(op, number).getKind();
  if (llvm::is_contained(kinds, kind))
    return {};
  auto names = llvm::map_to_vector(
      kinds, [](TileKind own) { return stringifyTileKind(own).str(); });
  return makeError("operand #{} is a tile of kind {}, expected {}", number,
                   stringifyTileKind(kind).str(), fmt::join(names, " or "));
}

Status requireDType(Operation *op, unsigned number, DTypeSet allowed) {
  if (DType dtype = dtypeAt(op, number); !allowed.contains(dtype))
    return makeError("operand #{} has the element type {}, expected {}", number,
                     dtype, allowed);
  return {};
}

/// The sums of f32 may also be stored with 16 lanes.
Status checkWindow(Operation *op, unsigned number) {
  Type type = op->getOperand(number).getType();
  if (auto view = dyn_cast<ViewType>(type))
    return view.getOrder() == Order::RowMajor
               ? Status()
               : makeError(
                     "has a column_major view, expected row_major: load "
                     "the transpose, and extract from a column_major mat");
  DType dtype = dtypeAt(op, number);
  int64_t lanes = cast<BlocksType>(type).getLanes();
  int64_t expected =
      dtype == DType::I32 ? kFractalRows : chip::fractalLanesOf(dtype);
  bool storesSums = isa<StoreOp>(op) && lanes == kFractalRows;
  if (lanes != expected && !storesSums)
    return makeError("has blocks of {} lanes, expected {} for {}", lanes,
                     expected, dtype);
  return {};
}

Status check(LoadOp op) {
  bool isBlocked = isa<BlocksType>(op.getSrc().getType());
  OPFORGE_TRY(isBlocked ? requireKind(op, 0, {TileKind::Mat, TileKind::Image})
                        : requireKind(op, 0, TileKind::Mat));
  OPFORGE_TRY(requireDType(op, 1, {dtypeAt(op, 0)}));
  if (!op.getDst().getType().isRowMajor())
    return makeError("loads a column_major mat, expected row_major");
  return checkWindow(op, 1);
}

Status check(StoreOp op) {
  using enum DType;
  OPFORGE_TRY(requireKind(op, 1, TileKind::Acc));
  OPFORGE_TRY(requireDType(
      op, 0, dtypeAt(op, 1) == I32 ? DTypeSet{I32} : DTypeSet{F16, BF16, F32}));
  return checkWindow(op, 0);
}

Status check(ExtractOp op) {
  OPFORGE_TRY(requireKind(op, 0, {TileKind::Left, TileKind::Right}));
  OPFORGE_TRY(requireKind(op, 1, TileKind::Mat));
  if (tileAt(op, 1).getRows() == 1)
    return makeError("has a source of one row, expected fractals");
  return requireDType(op, 1, {dtypeAt(op, 0)});
}

Status check(UnfoldOp op) {
  OPFORGE_TRY(requireKind(op, 0, TileKind::Left));
  OPFORGE_TRY(requireKind(op, 1, TileKind::Image));
  return requireDType(op, 1, {dtypeAt(op, 0)});
}

Status check(MoveBiasOp op) {
  OPFORGE_TRY(requireKind(op, 0, TileKind::Bias));
  OPFORGE_TRY(requireKind(op, 1, TileKind::Mat));
  TileType source = tileAt(op, 1);
  if (source.getRows() != 1 ||
      source.getColumns() != tileAt(op, 0).getColumns())
    return makeError("has a source with room for {}x{}, expected 1x{}",
                     source.getRows(), source.getColumns(),
                     tileAt(op, 0).getColumns());
  constexpr int64_t kBurstBytes = 64;
  if (source.getBytes() % kBurstBytes != 0)
    return makeError("has a source of {} bytes, expected a multiple of {}",
                     source.getBytes(), kBurstBytes);
  DType dtype = dtypeAt(op, 0);
  return requireDType(op, 1, {dtype, dtype == DType::F32 ? DType::F16 : dtype});
}

Status checkProduct(Operation *op) {
  constexpr std::array kKinds{TileKind::Acc, TileKind::Left, TileKind::Right,
                              TileKind::Bias};
  for (unsigned number = 0; number < op->getNumOperands(); ++number)
    OPFORGE_TRY(requireKind(op, number, kKinds[number]));
  OPFORGE_TRY(requireDType(op, 2, {dtypeAt(op, 1)}));
  OPFORGE_TRY(requireDType(op, 0, {chip::sumTypeOf(dtypeAt(op, 1))}));
  if (isa<MatmulBiasOp>(op))
    OPFORGE_TRY(requireDType(op, 3, {dtypeAt(op, 0)}));
  TileType sums = tileAt(op, 0);
  TileType left = tileAt(op, 1);
  TileType right = tileAt(op, 2);
  if (left.getRows() != sums.getRows() ||
      left.getColumns() != right.getRows() ||
      right.getColumns() != sums.getColumns())
    return makeError("has room for {}x{} times {}x{} in {}x{}, expected m x k "
                     "times k x n in m x n",
                     left.getRows(), left.getColumns(), right.getRows(),
                     right.getColumns(), sums.getRows(), sums.getColumns());
  return {};
}

} // namespace

Status checkCubeTile(const CubeTile &tile) {
  using enum TileKind;
  std::string_view name = stringifyTileKind(tile.kind);
  DTypeSet sums{DType::F32, DType::I32};
  bool isOneRow = tile.rows == 1 && (tile.kind == Mat || tile.kind == Bias);
  DTypeSet allowed = isOneRow ? chip::kCubeTypes | sums : chip::kCubeTypes;
  if (tile.kind == Acc || tile.kind == Bias)
    allowed = sums;
  if (!allowed.contains(tile.dtype))
    return makeError("a tile of kind {} has the element type {}, expected {}",
                     name, tile.dtype, allowed);
  if (tile.hasPadOrStaticExtent ||
      (tile.order != Order::RowMajor && (tile.kind != Mat || isOneRow)))
    return makeError("a tile of kind {} has a valid shape, a pad value or an "
                     "order, expected only a mat of fractals to have an order",
                     name);
  int64_t side = chip::squareOf(tile.dtype);
  if (tile.kind == Image && tile.columns != chip::fractalLanesOf(tile.dtype))
    return makeError("an image has {} columns, expected {} (one pixel)",
                     tile.columns, chip::fractalLanesOf(tile.dtype));
  if (tile.kind == Bias && !isOneRow)
    return makeError("a bias has {} rows, expected 1", tile.rows);
  if (tile.kind != Image &&
      (tile.columns % side != 0 || (!isOneRow && tile.rows % side != 0)))
    return makeError("a tile of kind {} has room for {}x{}, expected multiples "
                     "of {}",
                     name, tile.rows, tile.columns, side);
  return {};
}

bool involvesCube(Operation *op) {
  auto isOfCube = [](Type type) {
    auto tile = dyn_cast<TileType>(type);
    return tile ? tile.isOnCube() : isa<BlocksType>(type);
  };
  auto store = dyn_cast<StoreOp>(op);
  return (store && store.getRelu()) || pipeOf(op) == Pipe::MTE1 ||
         pipeOf(op) == Pipe::M || llvm::any_of(op->getOperandTypes(), isOfCube);
}

LogicalResult verifyCubeInstruction(Operation *op) {
  Status status =
      llvm::TypeSwitch<Operation *, Status>(op)
          .Case<LoadOp, StoreOp, ExtractOp, UnfoldOp, MoveBiasOp>(
              [](auto own) { return check(own); })
          .Case<MatmulOp, MatmulAccOp, MatmulBiasOp>(checkProduct)
          .Default([](Operation *) -> Status {
            return makeError("has a tile of a cube core, expected only tiles "
                             "of the vector buffer");
          });
  return status.ok() ? success() : op->emitOpError(status.error().message);
}

} // namespace opforge::pto
