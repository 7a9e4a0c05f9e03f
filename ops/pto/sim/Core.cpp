// The instructions that stay inside a core. Poison spreads to whatever is made
// of it.

#include "opforge/ops/pto/sim/Core.h"

#include "opforge/infershape/ops/math/Reduce.h"
#include "opforge/kernels/elementwise/F32Conversion.h"
#include "opforge/ops/ir/Types.h"
#include "opforge/ops/pto/ir/DeviceState.h"
#include "opforge/registry/Math.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;

namespace opforge::pto {
namespace {

template <typename T>
T apply(char operation, T a, T b) {
  if (operation == '*')
    return a * b;
  return operation == '+' ? a + b : a - b;
}

void requireShape(const Tile &tile, int64_t rows, int64_t columns,
                  std::string_view what) {
  if (tile.rows != rows || tile.columns != columns)
    throw Fault{fmt::format("has {} with the valid shape {}x{}, expected {}x{}",
                            what, tile.rows, tile.columns, rows, columns),
                tile.op, "the tile"};
}

void requireDistinct(const Tile &written, const Tile &read,
                     std::string_view what) {
  if (written.address < read.address + read.type.getBytes() &&
      read.address < written.address + written.type.getBytes())
    throw Fault{
        fmt::format("has {} that overlaps an operand, expected distinct tiles",
                    what),
        written.op, "the tile"};
}

/// Each buffer of a kernel, with its largest tile.
std::string listBuffers(AssignOp any) {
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

} // namespace

void combine(char operation, DType dtype, std::byte *out, const std::byte *a,
             const std::byte *b, int64_t count) {
  if (kindOf(dtype) != DTypeKind::Float) {
    for (int64_t index = 0; index < count; ++index)
      storeElement(out, index, dtype,
                   apply(operation, loadElement(a, index, dtype),
                         loadElement(b, index, dtype)));
    return;
  }
  std::vector<float> floats(2 * count);
  std::byte *bytes = std::as_writable_bytes(std::span(floats)).data();
  F32Conversion widen = F32Conversion::toF32(dtype);
  widen.run(bytes, a, count);
  widen.run(bytes + count * sizeof(float), b, count);
  for (int64_t index = 0; index < count; ++index)
    floats[index] = apply(operation, floats[index], floats[count + index]);
  F32Conversion::fromF32(dtype).run(out, bytes, count);
}

Tile Core::assign(AssignOp op, int64_t address, ArrayRef<int64_t> valid) {
  TileType type = op.getType();
  auto extent = [&](int64_t stated, int64_t capacity) {
    int64_t size =
        ShapedType::isStatic(stated) ? stated : valid.consume_front();
    if (size < 1 || size > capacity)
      throw Fault{fmt::format(
          "has the valid extent {}, expected 1 to {} (the capacity)", size,
          capacity)};
    return size;
  };
  if (address < 0 || address % kBlockBytes != 0)
    throw Fault{
        fmt::format("has the address {}, expected a multiple of {} from 0",
                    address, kBlockBytes)};
  if (address > target.bufferBytes - type.getBytes())
    throw Fault{fmt::format(
        "puts the {} bytes of '{}' at {}, expected them within the {} of "
        "{}'s buffer. The kernel's tiles are:{}",
        type.getBytes(), op.getBuffer().str(), address, target.bufferBytes,
        target.name, listBuffers(op))};
  if (size_t end = address + type.getBytes(); end > buffer.size()) {
    buffer.resize(end, std::byte{0xFF});
    poison.resize(end, 1);
  }
  return {op,
          type,
          *npu::toDType(type.getElementType()),
          address,
          extent(type.getValidRows(), type.getRows()),
          extent(type.getValidColumns(), type.getColumns())};
}

void Core::touch(const Tile &tile, int64_t lines, int64_t bytes, bool isWrite) {
  for (int64_t line = 0; line < lines; ++line)
    hazards.access(tile.op, tile.line(line), bytes, isWrite);
  if (isWrite)
    traffic[static_cast<size_t>(current.pipe)] += lines * bytes;
}

void Core::spoil(const Tile &tmp, int64_t bytes) {
  hazards.access(tmp.op, tmp.address, bytes, /*isWrite=*/true);
  std::fill_n(&poison[tmp.address], bytes, 1);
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
    return std::fill(poison.data() + begin, poison.data() + end, 1);
  repeat(
      begin, (end - begin) / tile.width(), tile.dtype,
      value == PadValue::Zero
          ? 0
          : identityOf(value == PadValue::Max ? Reduction::Min : Reduction::Max,
                       tile.dtype));
}

void Core::expand(const Tile &tile, uint64_t bits) {
  write(tile);
  // A2/A3 fills bytes in pairs.
  int64_t count = target.isa == Isa::A2A3 && tile.width() == 1
                      ? alignUp(tile.length(), 2)
                      : tile.length();
  for (int64_t line = 0; line < tile.lines(); ++line)
    repeat(tile.line(line), count, tile.dtype, bits);
}

void Core::fillPad(const Tile &result, const Tile &source) {
  if (source.rows > result.rows || source.columns > result.type.getColumns())
    throw Fault{fmt::format("has a source of {}x{}, expected at most {}x{}",
                            source.rows, source.columns, result.rows,
                            result.type.getColumns())};
  if (result.width() == 1)
    hazards.requireScalarFlagsClear();
  read(source);
  touch(result, result.rows, result.type.getPitchBytes(), /*isWrite=*/true);
  // With one pad value, A2/A3 trusts a load to have padded the last block.
  int64_t kept =
      target.isa == Isa::A2A3 && source.type.getPad() == result.type.getPad()
          ? alignUp(source.lineBytes(), kBlockBytes)
          : source.lineBytes();
  for (int64_t row = 0; row < result.rows; ++row) {
    if (row < source.rows)
      copy(result.line(row), source.line(row), kept);
    pad(result, result.line(row) + (row < source.rows ? kept : 0),
        result.line(row + 1));
  }
}

void Core::compute(Operation *op, const Tile &result, const Tile &a,
                   const Register &b) {
  bool hasScalar = isa<AddScalarOp>(op);
  requireShape(a, result.rows, result.columns, "an operand");
  read(a);
  std::vector<std::byte> scalars(hasScalar ? a.lineBytes() : 0);
  for (int64_t column = 0; hasScalar && column < a.columns; ++column)
    storeElement(scalars.data(), column, a.dtype, b.scalar);
  if (!hasScalar) {
    requireShape(b.tile, result.rows, result.columns, "an operand");
    read(b.tile);
  }
  write(result);
  char operation = isa<MulOp>(op) ? '*' : '+';
  for (int64_t row = 0; row < result.rows; ++row) {
    int64_t second = (hasScalar ? a : b.tile).line(row);
    combine(isa<SubOp>(op) ? '-' : operation, result.dtype,
            &buffer[result.line(row)], &buffer[a.line(row)],
            hasScalar ? scalars.data() : &buffer[second], result.columns);
    std::ranges::transform(
        std::span(poison).subspan(a.line(row), a.lineBytes()),
        std::span(poison).subspan(second), &poison[result.line(row)],
        std::bit_or());
  }
}

void Core::convert(const Tile &result, const Tile &source) {
  requireShape(source, result.rows, result.columns, "a source");
  requireDistinct(result, source, "a destination");
  read(source);
  write(result);
  F32Conversion conversion = result.dtype == DType::F32
                                 ? F32Conversion::toF32(source.dtype)
                                 : F32Conversion::fromF32(result.dtype);
  for (int64_t row = 0; row < result.rows; ++row) {
    conversion.run(&buffer[result.line(row)], &buffer[source.line(row)],
                   result.columns);
    for (int64_t column = 0; column < result.columns; ++column)
      std::fill_n(&poison[result.line(row) + column * result.width()],
                  result.width(),
                  poison[source.line(row) + column * source.width()]);
  }
}

void Core::transpose(const Tile &result, const Tile &source, const Tile &tmp) {
  int64_t width = source.width();
  requireShape(result, source.columns, source.rows, "a destination");
  requireDistinct(result, source, "a destination");
  read(source);
  if (target.isa == Isa::A2A3) {
    hazards.requireScalarFlagsClear();
    int64_t bytes = alignUp(source.lineBytes(), kBlockBytes) *
                    alignUp(source.rows, transposeRows(width));
    if (tmp.type.getBytes() < bytes)
      throw Fault{
          fmt::format("has a tmp of {} bytes, expected at least {} on {}",
                      tmp.type.getBytes(), bytes, target.name),
          tmp.op, "the tile"};
    requireDistinct(tmp, source, "a tmp");
    requireDistinct(tmp, result, "a tmp");
    spoil(tmp, bytes);
  }
  write(result);
  for (int64_t row = 0; row < result.rows; ++row) {
    int64_t start = result.line(row);
    // Rows are written in whole blocks.
    std::fill_n(&poison[start], alignUp(result.lineBytes(), kBlockBytes), 1);
    for (int64_t column = 0; column < result.columns; ++column)
      copy(start + column * width, source.line(column) + row * width, width);
  }
}

void Core::gather(const Tile &result, const Tile &source, const Tile &indices,
                  const Tile &tmp) {
  int64_t width = source.width();
  requireShape(indices, result.rows, result.columns, "indices");
  requireDistinct(result, source, "a destination");
  read(indices);
  if (target.isa == Isa::A2A3) {
    requireShape(tmp, result.rows, result.columns, "a tmp");
    requireDistinct(tmp, source, "a tmp");
    requireDistinct(tmp, result, "a tmp");
    spoil(tmp, tmp.rows * tmp.type.getPitchBytes());
  }
  write(result);
  int64_t capacity = source.type.getBytes() / width;
  for (int64_t row = 0; row < result.rows; ++row)
    for (int64_t column = 0; column < result.columns; ++column) {
      int64_t at = indices.line(row) + column * indices.width();
      uint64_t index = loadElement(&buffer[at], 0, indices.dtype);
      if (poison[at] || std::cmp_greater_equal(index, capacity))
        throw Fault{fmt::format(
            "has {} as its index at row {}, column {}; expected 0 to {}",
            poison[at] ? "poison"
                       : toString(decodeScalar(index, indices.dtype)),
            row, column, capacity - 1)};
      int64_t from = source.address + static_cast<int64_t>(index) * width;
      hazards.access(source.op, from, width, /*isWrite=*/false);
      copy(result.line(row) + column * width, from, width);
    }
}

void Core::sumRows(const Tile &result, const Tile &source, const Tile &tmp) {
  int64_t width = source.width();
  requireShape(result, source.rows, 1, "a destination");
  requireDistinct(result, source, "a destination");
  read(source);
  if (target.isa == Isa::A2A3) {
    requireShape(tmp, source.rows, source.columns, "a tmp");
    spoil(tmp, tmp.rows * tmp.type.getPitchBytes());
  }
  write(result);
  for (int64_t row = 0; row < source.rows; ++row) {
    int64_t sum = result.line(row);
    copy(sum, source.line(row), width);
    for (int64_t term = source.line(row) + width;
         term < source.line(row) + source.lineBytes(); term += width) {
      combine('+', source.dtype, &buffer[sum], &buffer[sum], &buffer[term], 1);
      std::fill_n(&poison[sum], width, poison[sum] | poison[term]);
    }
  }
}

void Core::broadcast(const Tile &result, const Tile &source,
                     bool repeatsColumn) {
  int64_t width = source.width();
  requireShape(source, repeatsColumn ? result.rows : source.rows,
               repeatsColumn ? source.columns : result.columns, "a source");
  read(source);
  write(result);
  for (int64_t row = 0; row < result.rows; ++row) {
    if (!repeatsColumn)
      copy(result.line(row), source.address, result.lineBytes());
    for (int64_t column = 0; repeatsColumn && column < result.columns; ++column)
      copy(result.line(row) + column * width, source.line(row), width);
  }
}

void Core::setValue(const Tile &tile, int64_t position, uint64_t bits) {
  int64_t capacity = tile.type.getBytes() / tile.width();
  if (position < 0 || position >= capacity)
    throw Fault{fmt::format("has the position {}, expected 0 to {}", position,
                            capacity - 1)};
  Tile element = tile;
  element.address += position * tile.width();
  touch(element, 1, tile.width(), /*isWrite=*/true);
  repeat(element.address, 1, tile.dtype, bits);
}

void Core::execute(Operation *op, Pipe pipe,
                   ArrayRef<const Register *> operands) {
  if (std::optional<DeviceState> state = stateReliedOn(pipe, target.isa);
      state && !resetStates.contains(*state))
    throw Fault{fmt::format("runs with the {0} that the last kernel left, "
                            "expected 'pto.reset {0}' before it",
                            stringifyDeviceState(*state).str())};
  current = hazards.start(op, pipe);
  auto tile = [&](size_t index) -> const Tile & {
    return operands[index]->tile;
  };
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](LoadOp) { load(tile(0), operands[1]->view); })
      .Case([&](StoreOp own) {
        store(operands[0]->view, tile(1), own.getAtomicAdd());
      })
      .Case([&](ExpandsOp) { expand(tile(0), operands[1]->scalar); })
      .Case([&](FillPadOp) { fillPad(tile(0), tile(1)); })
      .Case<AddOp, SubOp, MulOp, AddScalarOp>(
          [&](auto) { compute(op, tile(0), tile(1), *operands[2]); })
      .Case([&](ConvertOp) { convert(tile(0), tile(1)); })
      .Case([&](TransposeOp) { transpose(tile(0), tile(1), tile(2)); })
      .Case([&](GatherOp) { gather(tile(0), tile(1), tile(2), tile(3)); })
      .Case([&](RowSumOp) { sumRows(tile(0), tile(1), tile(2)); })
      .Case<RowExpandOp, ColumnExpandOp>(
          [&](auto) { broadcast(tile(0), tile(1), isa<RowExpandOp>(op)); })
      .Case([&](SetValueOp) {
        setValue(tile(0), operands[1]->scalar, operands[2]->scalar);
      });
}

} // namespace opforge::pto
