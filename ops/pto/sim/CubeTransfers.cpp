// TLOAD to L1, and TSTORE from L0C.

#include "opforge/kernels/elementwise/F32Conversion.h"
#include "opforge/ops/pto/sim/Core.h"
#include "opforge/registry/Math.h"

using namespace mlir;

namespace opforge::pto {

using chip::kFractalRows;
using chip::kMostInField;

static void requireStride(std::string_view what, int64_t stride, int64_t least,
                          int64_t most, int64_t unit = 1) {
  most = std::min<int64_t>(most, std::numeric_limits<int32_t>::max());
  if (stride < least || stride > most || stride % unit != 0)
    throw Fault{
        fmt::format("has the {} {}, expected {}{} to {}", what, stride,
                    unit > 1 ? fmt::format("a multiple of {} from ", unit) : "",
                    least, most)};
}

void Core::checkCubeView(const GlobalView &view, const Tile &tile) const {
  constexpr int64_t kAny = std::numeric_limits<int64_t>::max();
  TileKind kind = tile.type.getKind();
  bool isStore = kind == TileKind::Acc;
  if (view.lanes == 0) {
    requireShape(tile, view.rows, view.columns, "a tile");
    requireStride("stride of columns", view.columnStride, 1, 1);
    requireStride("pitch", view.rowStride, view.columns,
                  isStore ? kAny : kMostInField);
    return requireInside(view, (view.rows - 1) * view.rowStride + view.columns);
  }
  std::array given{view.blocks, view.rows, view.columns};
  std::array expected{tile.blocks, tile.rows, tile.columns};
  if (kind != TileKind::Image) {
    expected = {tile.columns / view.lanes, 1, tile.rows};
    if (tile.columns % view.lanes != 0 ||
        (!isStore && tile.rows % kFractalRows != 0))
      throw Fault{fmt::format("has a tile with the valid shape {}x{}, expected "
                              "whole {}",
                              tile.rows, tile.columns,
                              isStore ? "blocks" : "fractals"),
                  tile.op, "the tile"};
  }
  if (given != expected)
    throw Fault{fmt::format("has a view of {}, expected {} (the tile's blocks, "
                            "rows and pixels)",
                            fmt::join(given, "x"), fmt::join(expected, "x"))};
  int64_t row = view.columns * view.lanes;
  int64_t mostGap = kMostInField * view.lanes;
  requireStride("stride of rows", view.rowStride, row,
                view.rows > 1 ? row + mostGap : kAny, view.lanes);
  int64_t block = (view.rows - 1) * view.rowStride + row;
  // The load of an image goes row by row where the gap is too large.
  requireStride("stride of blocks", view.blockStride, block,
                kind == TileKind::Mat ? block + mostGap : kAny, view.lanes);
  requireInside(view, (view.blocks - 1) * view.blockStride + block);
}

void Core::loadL1(const Tile &tile, const GlobalView &view) {
  checkCubeView(view, tile);
  if (depth == Depth::Operands)
    return;
  int64_t lanes = chip::fractalLanesOf(tile.dtype);
  bool isImage = tile.type.getKind() == TileKind::Image;
  int64_t pixels = isImage ? tile.rows * tile.columns : tile.rows;
  int64_t blockPitch = (isImage ? pixels : tile.type.getRows()) * kBlockBytes;
  int64_t blocks = isImage ? tile.blocks : divideCeil(tile.columns, lanes);
  traffic[indexOf(Pipe::MTE2)] += blocks * pixels * kBlockBytes;
  for (int64_t block = 0; block < blocks; ++block) {
    int64_t address = tile.address + block * blockPitch;
    hazards.access(tile.op, address, pixels * kBlockBytes, /*isWrite=*/true);
    if (view.lanes > 0) {
      for (int64_t row = 0; row < view.rows; ++row)
        loadRun(address + row * view.columns * kBlockBytes, view,
                view.offset + block * view.blockStride + row * view.rowStride,
                view.columns * lanes, tile.dtype);
      continue;
    }
    // Rows become fractals, and zeros fill the last block.
    int64_t count = std::min(lanes, tile.columns - block * lanes);
    if (count < lanes)
      repeat(address, tile.rows * lanes, tile.dtype, 0);
    for (int64_t row = 0; row < tile.rows; ++row)
      loadRun(address + row * kBlockBytes, view,
              view.offset + row * view.rowStride + block * lanes, count,
              tile.dtype);
  }
}

/// The sums as they are stored, by rows.
template <typename T>
static std::vector<std::byte> finishSums(std::vector<T> sums, bool appliesRelu,
                                         DType dtype) {
  if (appliesRelu)
    for (T &sum : sums)
      sum = sum <= 0 ? 0 : sum;
  std::span bytes = std::as_bytes(std::span(sums));
  if (!isHalf(dtype))
    return {bytes.begin(), bytes.end()};
  std::vector<std::byte> narrow(bytes.size() / 2);
  F32Conversion::fromF32(dtype).run(narrow.data(), bytes.data(),
                                    std::ssize(sums));
  return narrow;
}

void Core::storeSums(StoreOp op, const GlobalView &view, const Tile &tile) {
  checkCubeView(view, tile);
  GlobalMemory::Argument &output = outputOf(view, op.getAtomicAdd());
  if (depth == Depth::Operands)
    return;
  const Packed &sums = readPacked(tile);
  DType dtype = storedTypeOf(op);
  std::vector<std::byte> bytes =
      dtype == DType::I32 ? finishSums(sums.integers, op.getRelu(), dtype)
                          : finishSums(sums.floats, op.getRelu(), dtype);
  bool isAtomic = op.getAtomicAdd();
  int64_t width = chip::widthOf(dtype);
  int64_t run = view.lanes > 0 ? view.lanes : tile.columns;
  int64_t pitch = view.lanes > 0 ? view.lanes : view.rowStride;
  for (int64_t block = 0; block < tile.columns / run; ++block)
    for (int64_t row = 0; row < tile.rows; ++row)
      storeRun(output, view.offset + block * view.blockStride + row * pitch,
               bytes.empty()
                   ? nullptr
                   : &bytes[(row * tile.columns + block * run) * width],
               run, dtype, isAtomic);
}

} // namespace opforge::pto
