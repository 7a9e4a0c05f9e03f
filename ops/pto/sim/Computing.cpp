// The instructions that compute. Poison spreads to whatever is made of it.

#include "opforge/ops/pto/sim/Arithmetic.h"
#include "opforge/ops/pto/sim/Core.h"
#include "opforge/registry/Scalar.h"

using namespace mlir;

namespace opforge::pto {

Core::Row Core::repeated(DType dtype, uint64_t bits, uint8_t mark,
                         int64_t count) {
  repeatedData.resize(storageBytes(dtype, count));
  repeatedPoison.assign(repeatedData.size(), mark);
  for (int64_t index = 0; depth == Depth::Values && index < count; ++index)
    storeElement(repeatedData.data(), index, dtype, bits);
  return {repeatedData.data(), repeatedPoison.data()};
}

void Core::combine(Instruction arithmetic, DType dtype, int64_t out, Row a,
                   Row b, int64_t count) {
  if (depth == Depth::Values)
    applyToRow(arithmetic, dtype, &buffer[out], a.data, b.data, count);
  std::transform(a.poison, a.poison + storageBytes(dtype, count), b.poison,
                 &poison[out], std::bit_or());
}

void Core::compute(Instruction instruction,
                   ArrayRef<const Register *> operands) {
  Form form = infoOf(instruction).form;
  const Tile &result = operands[0]->tile;
  const Tile &a = operands[1]->tile;
  const Tile &b = form == Form::Unary ? a : operands[2]->tile;
  requireShape(a, result.rows, result.columns, "an operand");
  read(a);
  if (form != Form::WithScalar) {
    requireShape(b, form == Form::WithColumns ? 1 : result.rows,
                 form == Form::WithRows ? 1 : result.columns, "an operand");
    read(b);
  }
  if (form == Form::WithRows) {
    // With more, pto-isa's A2/A3 code miscounts some numbers of rows.
    if (target.isa == Isa::A2A3 && result.rows > chip::kMostExpandedRows)
      throw Fault{fmt::format("has {} rows, expected at most {} on {}",
                              result.rows, chip::kMostExpandedRows,
                              target.name)};
    // Each row's value is spread over a block, for eight rows at a time.
    spoil(operands[3]->tile, alignUp(result.rows, 8) * kBlockBytes);
  }
  write(result);
  for (int64_t row = 0; row < result.rows; ++row) {
    Row second{};
    if (form == Form::WithScalar)
      second = repeated(a.dtype, operands[2]->scalar, 0, a.columns);
    else if (form == Form::WithRows)
      second = repeated(a.dtype, loadElement(&buffer[b.address], row, a.dtype),
                        poison[b.row(row)], a.columns);
    else
      second = rowAt(b.line(form == Form::WithColumns ? 0 : row));
    combine(arithmeticOf(instruction), a.dtype, result.line(row),
            rowAt(a.line(row)), second, a.columns);
  }
}

void Core::reduceRows(Instruction instruction, const Tile &result,
                      const Tile &source, const Tile &tmp) {
  int64_t width = source.width();
  requireShape(result, source.rows, 1, "a destination");
  requireDistinct(result, source, "a destination");
  read(source);
  if (target.isa == Isa::A2A3) {
    requireShape(tmp, source.rows, source.columns, "a tmp");
    requireDistinct(tmp, source, "a tmp");
    spoil(tmp, tmp.rows * tmp.pitch);
  }
  if (instruction == Instruction::ProductOfRows ||
      kindOf(source.dtype) != DTypeKind::Float)
    hazards.requireScalarFlagsClear();
  write(result);
  // As on the device, the terms meet in a tree. It grows past the buffer's end.
  int64_t tree = std::ssize(buffer);
  buffer.resize(tree + source.lineBytes());
  poison.resize(buffer.size());
  for (int64_t row = 0; row < source.rows; ++row) {
    copy(tree, source.line(row), source.lineBytes());
    for (int64_t terms = source.columns; terms > 1; terms -= terms / 2)
      combine(arithmeticOf(instruction), source.dtype, tree, rowAt(tree),
              rowAt(tree + (terms - terms / 2) * width), terms / 2);
    copy(result.row(row), tree, width);
  }
  buffer.resize(tree);
  poison.resize(tree);
}

void Core::reduceColumns(Instruction instruction, const Tile &result,
                         const Tile &source) {
  requireShape(result, 1, source.columns, "a destination");
  requireDistinct(result, source, "a destination");
  read(source);
  write(result);
  copy(result.address, source.address, source.lineBytes());
  for (int64_t row = 1; row < source.rows; ++row)
    combine(arithmeticOf(instruction), source.dtype, result.address,
            rowAt(result.address), rowAt(source.line(row)), source.columns);
}

void Core::compare(Comparison comparison, const Tile &mask, const Tile &a,
                   const Register &b, bool hasScalar) {
  int64_t width = a.width();
  requireShape(mask, a.rows, divideCeil(a.columns, 8), "a mask");
  requireDistinct(mask, a, "a mask");
  // It goes through whole repeats, whatever is valid.
  int64_t lanes = alignUp(a.columns, chip::kRepeatBytes / width);
  if (lanes * width > a.pitch || lanes / 8 > mask.pitch)
    throw Fault{fmt::format(
        "compares {} elements, which are {} in whole repeats; expected room "
        "for those in each row of its operands and its mask",
        a.columns, lanes)};
  read(a);
  if (!hasScalar) {
    requireShape(b.tile, a.rows, a.columns, "an operand");
    read(b.tile);
  }
  touch(mask, mask.rows, mask.pitch, /*isWrite=*/true);
  for (int64_t row = 0; row < a.rows; ++row) {
    Row first = rowAt(a.line(row));
    Row second = hasScalar ? repeated(a.dtype, b.scalar, 0, a.columns)
                           : rowAt(b.tile.line(row));
    if (depth == Depth::Values)
      compareRow(comparison, a.dtype, &buffer[mask.line(row)], first.data,
                 second.data, a.columns);
    uint8_t *marks = &poison[mask.line(row)];
    std::fill_n(marks, mask.pitch, kPoison);
    for (int64_t lane = 0; lane < a.columns; ++lane)
      if (!first.poison[lane * width] && !second.poison[lane * width])
        marks[lane / 8] &= ~(1 << lane % 8);
  }
}

void Core::select(const Tile &result, const Tile &mask, const Tile &a,
                  const Tile &b, const Tile &tmp) {
  int64_t width = result.width();
  requireShape(mask, result.rows, divideCeil(result.columns, 8), "a mask");
  for (const Tile *operand : {&a, &b})
    requireShape(*operand, result.rows, result.columns, "an operand");
  for (const Tile *operand : {&mask, &a, &b})
    read(*operand);
  spoil(tmp, kBlockBytes);
  write(result);
  for (int64_t row = 0; row < result.rows; ++row) {
    for (int64_t lane = 0; lane < result.columns; ++lane) {
      int64_t byte = mask.line(row) + lane / 8;
      bool isSet = std::to_integer<int>(buffer[byte]) >> lane % 8 & 1;
      int64_t to = result.line(row) + lane * width;
      copy(to, (isSet ? a : b).line(row) + lane * width, width);
      if (poison[byte] >> lane % 8 & 1)
        std::fill_n(&poison[to], width, kPoison);
    }
  }
}

void Core::convert(const Tile &result, const Tile &source, Rounding rounding) {
  requireShape(source, result.rows, result.columns, "a source");
  requireDistinct(result, source, "a destination");
  read(source);
  write(result);
  int64_t from = source.width();
  int64_t to = result.width();
  for (int64_t row = 0; row < result.rows; ++row) {
    if (depth == Depth::Values)
      convertRow(source.dtype, result.dtype, rounding,
                 &buffer[result.line(row)], &buffer[source.line(row)],
                 result.columns);
    const uint8_t *marks = &poison[source.line(row)];
    uint8_t *out = &poison[result.line(row)];
    std::fill_n(out, result.lineBytes(), 0);
    for (int64_t column = 0; column < result.columns; ++column)
      if (marks[column * from])
        std::fill_n(out + column * to, to, kPoison);
  }
}

} // namespace opforge::pto
