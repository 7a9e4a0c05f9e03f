#include "opforge/tiling/common/SlidingWindow.h"

#include "opforge/infershape/FormatRule.h"
#include "opforge/infershape/ops/nn/MatMul.h"

namespace opforge {

static int64_t countResults(const WindowAxis &axis, bool isTransposed) {
  return isTransposed ? axis.positions : axis.windows;
}

int64_t inputsUnder(const WindowAxis &axis, int64_t count, bool isTransposed) {
  if (count == 0)
    return 0;
  return isTransposed
             ? std::min(divideCeil(count - 1 + axis.span(), axis.stride),
                        axis.windows)
             : std::min(axis.span(count), axis.positions);
}

double inputsUnderTiles(std::span<const WindowAxis> axes, const Ints &tile,
                        bool isTransposed) {
  double inputs = 1;
  auto size = tile.end() - std::ssize(axes);
  for (const WindowAxis &axis : axes) {
    auto [whole, rest] = std::div(countResults(axis, isTransposed), *size);
    inputs *=
        static_cast<double>(whole) *
            static_cast<double>(inputsUnder(axis, *size++, isTransposed)) +
        static_cast<double>(inputsUnder(axis, rest, isTransposed));
  }
  return inputs;
}

void setBytesMoved(Plan &plan, double bytes, const Target &target) {
  plan.grids.front().bytesMoved = static_cast<int64_t>(std::min(bytes, 0x1p60));
  plan.shareAmong(target.coresFor(plan.bytesMoved()));
}

std::string toString(const WindowAxis &axis) {
  return fmt::format("window {} of {} step {} dilation {} pad {}, {}",
                     axis.taps, axis.positions, axis.stride, axis.dilation,
                     axis.low, axis.high);
}

int64_t roomOn(const TensorDesc &tensor, size_t axis) {
  int64_t size = tensor.shape[axis].value();
  if (tensor.blocking && tensor.blocking->layout.groups == 1)
    for (const StorageAxis &part : placementOf(tensor).axes)
      if (part.originAxis == axis)
        return alignUp(size, part.block);
  return size;
}

int64_t ProductOperands::includeLanes(size_t leftAxis, size_t rightAxis) {
  int64_t depth = std::min(roomOn(left, leftAxis), roomOn(right, rightAxis));
  left.shape[leftAxis] = right.shape[rightAxis] = depth;
  return depth;
}

Result<Plan> tileProducts(const TilingContext &ctx, Loops loops,
                          const Products &products) {
  // The depth of a matrix instruction.
  constexpr int64_t kTermsAtATime = 16;
  if (ctx.output(0).numStored() == 0)
    return Plan{std::move(loops)};
  const Target &target = ctx.getTarget();
  DType dtype = ctx.dtype(0);
  GridRequest request{
      {products.batches, products.rows}, ctx.output(0).numBytes(), dtype};
  for (const TensorDesc &input : ctx.getInputs())
    request.bytesMoved += input.numBytes();
  int64_t terms = products.depth;
  for (const WindowAxis &axis : products.axes) {
    request.extents.push_back(countResults(axis, products.isTransposed));
    terms *= axis.taps;
  }
  request.inputStrides.resize(request.extents.size());
  request.inputStrides[1] = 1;
  request.bufferBytes = [&](const Ints &tile) {
    int64_t columns = product(std::span(tile).subspan(2));
    Ints operands{tile[0], tile[1] + columns,
                  std::clamp<int64_t>(terms, 1, kTermsAtATime)};
    return alignedTileBytes(tile, DType::F32, target) +
           kDoubleBuffer * alignedTileBytes(operands, dtype, target);
  };
  OPFORGE_ASSIGN(Plan plan, ctx.tile(std::move(loops), request));

  const TileGrid &grid = plan.grids.front();
  int64_t rowTiles = divideCeil(products.rows, grid.tile[1]);
  int64_t columnTiles =
      grid.numTiles / rowTiles / divideCeil(products.batches, grid.tile[0]);
  double alongRows =
      static_cast<double>(products.rows * columnTiles) *
      static_cast<double>(terms + (ctx.hasInput(kBiasInput) ? 1 : 0));
  double alongColumns =
      static_cast<double>(products.depth) * static_cast<double>(rowTiles) *
      inputsUnderTiles(products.axes, grid.tile, products.isTransposed);
  setBytesMoved(plan,
                static_cast<double>(storageBytes(dtype, products.batches)) *
                        (alongRows + alongColumns) +
                    static_cast<double>(ctx.output(0).numBytes()),
                target);
  return plan;
}

} // namespace opforge
