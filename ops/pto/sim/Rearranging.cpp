// The instructions that fill tiles, or move elements between them.

#include "opforge/ops/pto/sim/Core.h"
#include "opforge/registry/Scalar.h"

#include <utility>

using namespace mlir;

namespace opforge::pto {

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

void Core::transpose(const Tile &result, const Tile &source, const Tile &tmp) {
  int64_t width = source.width();
  requireShape(result, source.columns, source.rows, "a destination");
  requireDistinct(result, source, "a destination");
  read(source);
  if (target.isa == Isa::A2A3) {
    hazards.requireScalarFlagsClear();
    spoil(tmp, alignUp(source.lineBytes(), kBlockBytes) *
                   alignUp(source.rows, chip::transposeRows(width)));
    requireDistinct(tmp, source, "a tmp");
    requireDistinct(tmp, result, "a tmp");
  }
  write(result);
  for (int64_t row = 0; row < result.rows; ++row) {
    int64_t start = result.line(row);
    // Rows are written in whole blocks.
    std::fill_n(&poison[start], alignUp(result.lineBytes(), kBlockBytes),
                kPoison);
    for (int64_t column = 0; column < result.columns; ++column)
      copy(start + column * width, source.line(column) + row * width, width);
  }
}

int64_t Core::readIndex(const Tile &indices, int64_t row, int64_t column,
                        int64_t most) const {
  int64_t at = indices.line(row) + column * indices.width();
  uint64_t index = loadElement(&buffer[at], 0, indices.dtype);
  if (poison[at] || std::cmp_greater(index, most))
    throw Fault{fmt::format(
        "has {} as its index at row {}, column {}; expected 0 to {}",
        poison[at] ? "poison" : toString(decodeScalar(index, indices.dtype)),
        row, column, most)};
  return static_cast<int64_t>(index);
}

void Core::readBlocks(const Tile &source, const std::vector<bool> &isRead) {
  for (int64_t block = 0; block < std::ssize(isRead); ++block)
    if (isRead[block])
      hazards.access(source.op, source.address + block * kBlockBytes,
                     kBlockBytes, /*isWrite=*/false);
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
    spoil(tmp, (tmp.rows - 1) * tmp.pitch + tmp.lineBytes());
  }
  write(result);
  std::vector<bool> isRead(source.capacity / kBlockBytes);
  for (int64_t row = 0; row < result.rows; ++row) {
    for (int64_t column = 0; column < result.columns; ++column) {
      int64_t from =
          readIndex(indices, row, column, source.capacity / width - 1) * width;
      isRead[from / kBlockBytes] = true;
      copy(result.line(row) + column * width, source.address + from, width);
    }
  }
  readBlocks(source, isRead);
}

void Core::gatherBlocks(const Tile &result, const Tile &source,
                        const Tile &offsets) {
  // The device writes whole repeats, and pto-isa's simulator whole blocks.
  if (result.lineBytes() % chip::kRepeatBytes != 0)
    throw Fault{fmt::format("makes rows of {} bytes, expected a multiple of {}",
                            result.lineBytes(), chip::kRepeatBytes)};
  requireShape(offsets, result.rows, result.lineBytes() / kBlockBytes,
               "offsets");
  requireDistinct(result, source, "a destination");
  read(offsets);
  write(result);
  std::vector<bool> isRead(source.capacity / kBlockBytes);
  for (int64_t row = 0; row < result.rows; ++row) {
    for (int64_t block = 0; block < offsets.columns; ++block) {
      int64_t from =
          readIndex(offsets, row, block, source.capacity - kBlockBytes);
      if (from % kBlockBytes != 0)
        throw Fault{fmt::format("has the offset {}, expected a multiple of {}",
                                from, kBlockBytes)};
      isRead[from / kBlockBytes] = true;
      copy(result.line(row) + block * kBlockBytes, source.address + from,
           kBlockBytes);
    }
  }
  readBlocks(source, isRead);
}

void Core::broadcast(const Tile &result, const Tile &source,
                     bool repeatsColumn) {
  int64_t width = source.width();
  requireShape(source, repeatsColumn ? result.rows : source.rows,
               repeatsColumn ? source.columns : result.columns, "a source");
  if (repeatsColumn)
    hazards.requireScalarFlagsClear();
  read(source);
  write(result);
  for (int64_t row = 0; row < result.rows; ++row) {
    if (!repeatsColumn)
      copy(result.line(row), source.address, result.lineBytes());
    for (int64_t column = 0; repeatsColumn && column < result.columns; ++column)
      copy(result.line(row) + column * width, source.row(row), width);
  }
}

void Core::setValue(const Tile &tile, int64_t position, uint64_t bits) {
  int64_t capacity = tile.capacity / tile.width();
  if (position < 0 || position >= capacity)
    throw Fault{fmt::format("has the position {}, expected 0 to {}", position,
                            capacity - 1)};
  Tile element = tile;
  element.address += position * tile.width();
  touch(element, 1, tile.width(), /*isWrite=*/true);
  repeat(element.address, 1, tile.dtype, bits);
}

} // namespace opforge::pto
