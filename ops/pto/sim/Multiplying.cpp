// A cube core's way from L1 to its sums: TEXTRACT, TIMG2COL and TMATMUL.

#include "opforge/infershape/common/SlidingWindow.h"
#include "opforge/kernels/elementwise/F32Conversion.h"
#include "opforge/ops/pto/sim/Core.h"
#include "opforge/registry/Math.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;

namespace opforge::pto {
namespace {

using chip::kFractalRows;

void requireWithin(std::string_view what, int64_t value, int64_t least,
                   int64_t most, int64_t unit = 1) {
  if (value < least || value > most || value % unit != 0)
    throw Fault{
        fmt::format("has {} for {}, expected {}{} to {}", value, what,
                    unit > 1 ? fmt::format("a multiple of {} from ", unit) : "",
                    least, most)};
}

int64_t packedBytesOf(const Tile &tile) {
  int64_t side = chip::squareOf(tile.dtype);
  if (tile.type.getKind() == TileKind::Bias)
    return tile.capacity;
  return alignUp(tile.rows, side) * alignUp(tile.columns, side) * tile.width();
}

/// From five operands: the taps, the stride, the dilation and both paddings.
WindowAxis readAxis(int64_t positions, ArrayRef<const Register *> operands) {
  WindowAxis axis{positions,           0,
                  operands[0]->scalar, operands[1]->scalar,
                  operands[2]->scalar, operands[3]->scalar,
                  operands[4]->scalar};
  requireWithin("a side of its image", positions, 1, chip::kMostImageSide);
  requireWithin("taps", axis.taps, 1, chip::kMostUnfoldAmount);
  requireWithin("a stride", axis.stride, 1, chip::kMostUnfoldStride);
  requireWithin("a dilation", axis.dilation, 1, chip::kMostUnfoldAmount);
  for (int64_t padding : {axis.low, axis.high})
    requireWithin("a padding", padding, 0, chip::kMostUnfoldAmount);
  int64_t padded = positions + axis.low + axis.high;
  requireWithin("the span of a window", axis.span(), 1, padded);
  axis.windows = (padded - axis.span()) / axis.stride + 1;
  return axis;
}

/// Integers wrap.
template <typename Sum, typename Term>
void addProducts(std::vector<Sum> &sums, const std::vector<float> &left,
                 const std::vector<float> &right, int64_t depth,
                 int64_t columns) {
  for (int64_t row = 0; row * columns < std::ssize(sums); ++row) {
    Sum *__restrict out = &sums[row * columns];
    for (int64_t term = 0; term < depth; ++term) {
      float factor = left[row * depth + term];
      const float *in = &right[term * columns];
      for (int64_t column = 0; column < columns; ++column)
        out[column] = static_cast<Sum>(
            static_cast<Term>(out[column]) +
            static_cast<Term>(static_cast<Sum>(factor * in[column])));
    }
  }
}

} // namespace

Core::Packed &Core::writePacked(const Tile &tile) {
  Packed made{tile.type.getKind(), tile.dtype, tile.address,
              packedBytesOf(tile), tile.rows,  tile.columns};
  hazards.access(tile.op, made.address, made.bytes, /*isWrite=*/true);
  traffic[indexOf(current.pipe)] += made.bytes;
  packed.remove_if([&](const Packed &old) {
    return old.kind == made.kind && old.address < made.address + made.bytes &&
           made.address < old.address + old.bytes;
  });
  size_t count = depth == Depth::Values ? tile.rows * tile.columns : 0;
  if (tile.dtype == DType::I32)
    made.integers.resize(count);
  else
    made.floats.resize(count);
  return packed.emplace_back(std::move(made));
}

Core::Packed &Core::readPacked(const Tile &tile) {
  hazards.access(tile.op, tile.address, packedBytesOf(tile), /*isWrite=*/false);
  auto found = llvm::find_if(packed, [&](const Packed &held) {
    return held.kind == tile.type.getKind() && held.address == tile.address &&
           held.dtype == tile.dtype;
  });
  std::string name = AssignOp(tile.op).getBuffer().str();
  if (found == packed.end())
    throw Fault{fmt::format("reads poison from '{}', expected a tile of its "
                            "type to have been written at its address",
                            name),
                tile.op, "the tile"};
  if (found->rows != tile.rows || found->columns != tile.columns)
    throw Fault{fmt::format("reads '{}' as {}x{}, expected {}x{}, to which it "
                            "was packed",
                            name, tile.rows, tile.columns, found->rows,
                            found->columns),
                tile.op, "the tile"};
  return *found;
}

std::vector<float> Core::readLanes(const Tile &tile, int64_t address,
                                   int64_t rows, int64_t lanes) {
  hazards.access(tile.op, address, rows * kBlockBytes, /*isWrite=*/false);
  uint8_t marks = 0;
  for (int64_t row = 0, bytes = lanes * tile.width(); row < rows; ++row)
    for (uint8_t mark : std::span(&poison[address + row * kBlockBytes], bytes))
      marks |= mark;
  if (marks != 0)
    throw Fault{fmt::format("reads poison from '{}', expected values that came "
                            "from a load",
                            AssignOp(tile.op).getBuffer().str()),
                tile.op, "the tile"};
  std::vector<float> values(
      depth == Depth::Values ? rows * chip::fractalLanesOf(tile.dtype) : 0);
  F32Conversion::toF32(tile.dtype)
      .run(std::as_writable_bytes(std::span(values)).data(), &buffer[address],
           std::ssize(values));
  return values;
}

void Core::extract(const Tile &result, const Tile &source, int64_t row,
                   int64_t column) {
  int64_t side = chip::squareOf(source.dtype);
  requireWithin("its first row", row, 0,
                std::min(source.rows - result.rows,
                         source.type.getRows() - result.type.getRows()),
                side);
  requireWithin("its first column", column, 0,
                std::min(source.columns - result.columns,
                         source.type.getColumns() - result.type.getColumns()),
                side);
  if (depth == Depth::Operands)
    return;
  // A line is a row of NZ or a column of ZN, and is cut into blocks of lanes.
  struct Axis {
    int64_t first;
    int64_t count;
    int64_t resultStride;
  };
  Axis lines{row, result.rows, result.columns};
  Axis along{column, result.columns, 1};
  int64_t linesHeld = source.type.getRows();
  if (!source.type.isRowMajor()) {
    std::swap(lines, along);
    linesHeld = source.type.getColumns();
  }
  int64_t c0 = chip::fractalLanesOf(source.dtype);
  std::vector<float> &out = writePacked(result).floats;
  for (int64_t done = 0; done < along.count; done += c0) {
    int64_t lanes = std::min(c0, along.count - done);
    int64_t place = (along.first + done) / c0 * linesHeld + lines.first;
    std::vector<float> block = readLanes(
        source, source.address + place * kBlockBytes, lines.count, lanes);
    for (int64_t line = 0; line < lines.count && !out.empty(); ++line)
      for (int64_t lane = 0; lane < lanes; ++lane)
        out[line * lines.resultStride + (done + lane) * along.resultStride] =
            block[line * c0 + lane];
  }
}

/// The unfolded matrix has a row for each window, and a column for each block
/// of channels, tap and lane.
void Core::unfold(ArrayRef<const Register *> operands) {
  const Tile &result = operands[0]->tile;
  const Tile &image = operands[1]->tile;
  int64_t firstRow = operands[2]->scalar;
  int64_t firstColumn = operands[3]->scalar;
  WindowAxis height = readAxis(image.rows, operands.slice(4, 5));
  WindowAxis width = readAxis(image.columns, operands.slice(9, 5));
  int64_t c0 = chip::fractalLanesOf(image.dtype);
  int64_t taps = height.taps * width.taps;
  requireWithin("its first row", firstRow, 0,
                std::min(height.windows * width.windows - result.rows,
                         chip::kMostInField));
  requireWithin(
      "its first column", firstColumn, 0,
      std::min(image.blocks * taps * c0 - result.columns, chip::kMostInField),
      c0);
  if (depth == Depth::Operands)
    return;
  std::vector<float> &out = writePacked(result).floats;
  int64_t pixels = image.rows * image.columns;
  std::vector<float> plane;
  for (int64_t column = 0; column < result.columns; column += c0) {
    auto [block, tap] = std::div((firstColumn + column) / c0, taps);
    if (column == 0 || tap == 0)
      plane = readLanes(image, image.address + block * pixels * kBlockBytes,
                        pixels, c0);
    for (int64_t row = 0; row < result.rows && !out.empty(); ++row) {
      auto [down, across] = std::div(firstRow + row, width.windows);
      int64_t y = down * height.stride + tap / width.taps * height.dilation -
                  height.low;
      int64_t x =
          across * width.stride + tap % width.taps * width.dilation - width.low;
      if (y >= 0 && y < image.rows && x >= 0 && x < image.columns)
        std::copy_n(&plane[(y * image.columns + x) * c0],
                    std::min(c0, result.columns - column),
                    &out[row * result.columns + column]);
    }
  }
}

void Core::moveBias(const Tile &result, const Tile &source) {
  requireShape(source, 1, result.columns, "a source");
  if (depth == Depth::Operands)
    return;
  Packed &bias = writePacked(result);
  int64_t c0 = chip::fractalLanesOf(source.dtype);
  for (int64_t done = 0; done < result.columns; done += c0) {
    int64_t lanes = std::min(c0, result.columns - done);
    int64_t address = source.address + done * source.width();
    std::vector<float> block = readLanes(source, address, 1, lanes);
    if (!bias.integers.empty())
      std::memcpy(&bias.integers[done], &buffer[address],
                  lanes * source.width());
    else if (!bias.floats.empty())
      std::copy_n(block.begin(), lanes, &bias.floats[done]);
  }
}

void Core::multiply(Operation *op, ArrayRef<const Register *> operands) {
  const Tile &result = operands[0]->tile;
  const Tile &left = operands[1]->tile;
  int64_t terms = left.columns;
  requireShape(left, result.rows, terms, "a left operand");
  requireShape(operands[2]->tile, terms, result.columns, "a right operand");
  if (isa<MatmulBiasOp>(op))
    requireShape(operands[3]->tile, 1, result.columns, "a bias");
  for (int64_t size : {result.rows, terms, result.columns})
    requireWithin("m, k or n", size, 1, chip::kMostMultiplied);
  if (depth == Depth::Operands)
    return;

  const Packed &a = readPacked(left);
  const Packed &b = readPacked(operands[2]->tile);
  Packed earlier{};
  if (isa<MatmulAccOp>(op))
    earlier = std::move(readPacked(result));
  else if (isa<MatmulBiasOp>(op))
    earlier = readPacked(operands[3]->tile);
  Packed &sums = writePacked(result);
  auto startFrom = [](auto &values, const auto &given) {
    for (size_t at = 0; at < values.size() && !given.empty();
         at += given.size())
      llvm::copy(given, &values[at]);
  };
  startFrom(sums.floats, earlier.floats);
  startFrom(sums.integers, earlier.integers);
  addProducts<float, float>(sums.floats, a.floats, b.floats, terms,
                            result.columns);
  addProducts<int32_t, uint32_t>(sums.integers, a.floats, b.floats, terms,
                                 result.columns);
  if ((result.rows / kFractalRows) * (result.columns / kFractalRows) >=
      chip::kLeastOrderedFractals)
    hazards.barrier(Pipe::M);
}

void Core::runOnCube(Operation *op, ArrayRef<const Register *> operands) {
  const Register &first = *operands[0];
  const Register &second = *operands[1];
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](LoadOp) { loadL1(first.tile, second.view); })
      .Case([&](StoreOp store) { storeSums(store, first.view, second.tile); })
      .Case([&](ExtractOp) {
        extract(first.tile, second.tile, operands[2]->scalar,
                operands[3]->scalar);
      })
      .Case([&](UnfoldOp) { unfold(operands); })
      .Case([&](MoveBiasOp) { moveBias(first.tile, second.tile); })
      .Default([&](Operation *) { multiply(op, operands); });
}

} // namespace opforge::pto
