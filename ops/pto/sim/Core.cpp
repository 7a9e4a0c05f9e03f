// A core's buffer, and what all instructions do to it.

#include "opforge/ops/pto/sim/Core.h"

#include "opforge/infershape/ops/math/Reduce.h"
#include "opforge/ops/ir/Types.h"
#include "opforge/ops/pto/ir/DeviceState.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;

namespace opforge::pto {

/// Each buffer of a kernel, with its largest tile.
static std::string listBuffers(AssignOp any) {
  std::map<std::string, TileType> largest;
  any->getParentOfType<func::FuncOp>().walk([&](AssignOp op) {
    TileType &type = largest[op.getBuffer().str()];
    if (!type || op.getType().getBytes() > type.getBytes())
      type = op.getType();
  });
  std::string list;
  for (const auto &[name, type] : largest)
    list += fmt::format("\n  '{}': {}x{}x{}, {} bytes", name, type.getRows(),
                        type.getColumns(), npu::printed(type.getElementType()),
                        type.getBytes());
  return list;
}

Tile Tile::of(AssignOp op) {
  TileType type = op.getType();
  return {.op = op,
          .type = type,
          .dtype = *npu::toDType(type.getElementType()),
          .pitch = type.getPitchBytes(),
          .capacity = type.getBytes()};
}

void Core::requireShape(const Tile &tile, int64_t rows, int64_t columns,
                        std::string_view what) {
  if (tile.rows != rows || tile.columns != columns)
    throw Fault{fmt::format("has {} with the valid shape {}x{}, expected {}x{}",
                            what, tile.rows, tile.columns, rows, columns),
                tile.op, "the tile"};
}

void Core::requireDistinct(const Tile &written, const Tile &read,
                           std::string_view what) {
  if (written.address < read.address + read.capacity &&
      read.address < written.address + written.capacity)
    throw Fault{
        fmt::format("has {} that overlaps an operand, expected distinct tiles",
                    what),
        written.op, "the tile"};
}

void Core::assign(Tile &tile, int64_t address,
                  ArrayRef<const Register *> valid) {
  auto extent = [&](int64_t stated, int64_t capacity) {
    int64_t size =
        ShapedType::isStatic(stated) ? stated : valid.consume_front()->scalar;
    if (size < 1 || size > capacity)
      throw Fault{fmt::format(
          "has the valid extent {}, expected 1 to {} (the capacity)", size,
          capacity)};
    return size;
  };
  TileKind kind = tile.type.getKind();
  if (address < 0 || address % alignmentOf(kind) != 0)
    throw Fault{
        fmt::format("has the address {}, expected a multiple of {} from 0",
                    address, alignmentOf(kind))};
  if (Storage room = storageOf(kind, target);
      address > room.bytes - tile.capacity)
    throw Fault{fmt::format(
        "puts the {} bytes of '{}' at {}, expected them within the {} of "
        "{}'s {}. The kernel's tiles are:{}",
        tile.capacity, tile.op.getBuffer().str(), address, room.bytes,
        target.name, room.name, listBuffers(tile.op))};
  bool hasBytes = kind == TileKind::Vec || bufferOf(kind) == TileKind::Mat;
  if (size_t end = address + tile.capacity;
      hasBytes && depth > Depth::Operands && end > buffer.size()) {
    buffer.resize(end, std::byte{0xFF});
    poison.resize(end, kPoison);
  }
  tile.address = address;
  if (kind == TileKind::Image) {
    int64_t pixels = tile.type.getRows();
    tile.blocks = extent(ShapedType::kDynamic, pixels);
    tile.rows = extent(ShapedType::kDynamic, pixels / tile.blocks);
    tile.columns =
        extent(ShapedType::kDynamic, pixels / tile.blocks / tile.rows);
    return;
  }
  tile.rows = extent(tile.type.getValidRows(), tile.type.getRows());
  tile.columns = extent(tile.type.getValidColumns(), tile.type.getColumns());
}

void Core::touch(const Tile &tile, int64_t lines, int64_t bytes, bool isWrite) {
  for (int64_t line = 0; line < lines; ++line)
    hazards.access(tile.op, tile.line(line), bytes, isWrite);
  if (isWrite)
    traffic[indexOf(current.pipe)] += lines * bytes;
}

void Core::spoil(const Tile &tmp, int64_t bytes) {
  if (target.isa != Isa::A2A3)
    return;
  if (tmp.capacity < bytes)
    throw Fault{fmt::format("has a tmp of {} bytes, expected at least {} on {}",
                            tmp.capacity, bytes, target.name),
                tmp.op, "the tile"};
  hazards.access(tmp.op, tmp.address, bytes, /*isWrite=*/true);
  std::fill_n(&poison[tmp.address], bytes, kPoison);
}

void Core::copy(int64_t to, int64_t from, int64_t bytes) {
  std::memmove(&buffer[to], &buffer[from], bytes);
  std::memmove(&poison[to], &poison[from], bytes);
}

void Core::repeat(int64_t address, int64_t count, DType dtype, uint64_t bits) {
  for (int64_t index = 0; index < count; ++index)
    storeElement(buffer.data() + address, index, dtype, bits);
  std::fill_n(poison.data() + address, storageBytes(dtype, count), 0);
}

void Core::pad(const Tile &tile, int64_t begin, int64_t end) {
  PadValue value = tile.type.getPad();
  if (value == PadValue::Null)
    return std::fill(poison.data() + begin, poison.data() + end, kPoison);
  repeat(
      begin, (end - begin) / tile.width(), tile.dtype,
      value == PadValue::Zero
          ? 0
          : identityOf(value == PadValue::Max ? Reduction::Min : Reduction::Max,
                       tile.dtype));
}

void Core::runOwn(Operation *op, ArrayRef<const Register *> operands) {
  auto tile = [&](size_t index) -> const Tile & {
    return operands[index]->tile;
  };
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](ExpandsOp) { expand(tile(0), operands[1]->scalar); })
      .Case([&](FillPadOp) { fillPad(tile(0), tile(1)); })
      .Case<CompareOp, CompareScalarOp>([&](auto own) {
        compare(own.getComparison(), tile(0), tile(1), *operands[2],
                isa<CompareScalarOp>(op));
      })
      .Case([&](SelectOp) {
        select(tile(0), tile(1), tile(2), tile(3), tile(4));
      })
      .Case(
          [&](ConvertOp own) { convert(tile(0), tile(1), own.getRounding()); })
      .Case([&](TransposeOp) { transpose(tile(0), tile(1), tile(2)); })
      .Case([&](GatherOp) { gather(tile(0), tile(1), tile(2), tile(3)); })
      .Case([&](GatherBlocksOp) { gatherBlocks(tile(0), tile(1), tile(2)); })
      .Case<RowExpandOp, ColumnExpandOp>(
          [&](auto) { broadcast(tile(0), tile(1), isa<RowExpandOp>(op)); })
      .Case([&](SetValueOp) {
        setValue(tile(0), operands[1]->scalar, operands[2]->scalar);
      });
}

void Core::execute(Operation *op, Pipe pipe,
                   std::optional<Instruction> instruction,
                   ArrayRef<const Register *> operands) {
  if (std::optional<DeviceState> state = stateReliedOn(pipe, unit, target.isa);
      state && !resetStates.contains(*state))
    throw Fault{fmt::format("runs with the {0} that the last kernel left, "
                            "expected 'pto.reset {0}' before it",
                            stringifyDeviceState(*state).str())};
  current = hazards.start(op, pipe);
  if (unit == Unit::Cube)
    return runOnCube(op, operands);
  if (pipe == Pipe::MTE2)
    return load(operands[0]->tile, operands[1]->view);
  if (pipe == Pipe::MTE3)
    return store(operands[0]->view, operands[1]->tile,
                 cast<StoreOp>(op).getAtomicAdd());
  if (depth == Depth::Operands)
    return;
  Form form = instruction ? infoOf(*instruction).form : Form::Own;
  if (form == Form::Own)
    runOwn(op, operands);
  else if (form == Form::OfRows)
    reduceRows(*instruction, operands[0]->tile, operands[1]->tile,
               operands[2]->tile);
  else if (form == Form::OfColumns)
    reduceColumns(*instruction, operands[0]->tile, operands[1]->tile);
  else
    compute(*instruction, operands);
}

} // namespace opforge::pto
