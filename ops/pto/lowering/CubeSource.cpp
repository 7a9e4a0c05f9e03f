#include "opforge/ops/pto/lowering/CubeSource.h"

using namespace mlir;

namespace opforge::pto {

const StringLiteral kCubePreamble = R"(
// Windows of blocked tensors: as fractals, and as planes of pixels.
template <int kLanes, typename T>
AICORE inline auto fractalsAt(__gm__ T *data, int64_t blocks, int64_t, int64_t rows, int64_t blockStride, int64_t) {
  using Sizes = Shape<1, -1, -1, 16, kLanes>;
  using Strides = Stride<1, -1, 16 * kLanes, kLanes, 1>;
  return GlobalTensor<T, Sizes, Strides, Layout::NZ>(data, Sizes(blocks, rows / 16), Strides(blockStride));
}
template <int kLanes, typename T>
AICORE inline auto planesAt(__gm__ T *data, int64_t blocks, int64_t rows, int64_t columns, int64_t blockStride, int64_t rowStride) {
  using Sizes = Shape<1, -1, -1, -1, kLanes>;
  using Strides = Stride<1, -1, -1, kLanes, 1>;
  return GlobalTensor<T, Sizes, Strides, Layout::NC1HWC0>(data, Sizes(blocks, rows, columns), Strides(blockStride, rowStride));
}

// The cube transposes f32 sixteen terms at a time, and must be told so.
template <typename Step, typename Chunk>
AICORE inline void extractTransposed(Step &left, Chunk &chunk, int64_t row, int64_t column) {
  left.SetKAligned(true);
  TEXTRACT(left, chunk, row, column);
}
template <typename Step, typename Image>
AICORE inline void unfold(Step &left, Image &image, int64_t row, int64_t column,
                          int64_t heightTaps, int64_t heightStride, int64_t heightDilation, int64_t top, int64_t bottom,
                          int64_t widthTaps, int64_t widthStride, int64_t widthDilation, int64_t before, int64_t after) {
  image.SetChannelSize(image.GetShape(1) * image.GetShape(4));
  image.SetFmapH(image.GetShape(2));
  image.SetFmapW(image.GetShape(3));
  image.SetFilterH(heightTaps);
  image.SetFilterW(widthTaps);
  image.SetStrideH(heightStride);
  image.SetStrideW(widthStride);
  image.SetDilationH(heightDilation);
  image.SetDilationW(widthDilation);
  image.SetPadList(0, before);
  image.SetPadList(1, after);
  image.SetPadList(2, top);
  image.SetPadList(3, bottom);
#ifdef PTO_NPU_ARCH_A5
  image.SetDstStride((left.GetValidRow() + 15) / 16);
#endif
  TIMG2COL<Step, Image, SetFmatrixMode::FMATRIX_A_AUTO>(left, image, row, column);
}
template <typename Sums, typename A, typename B>
AICORE inline void accumulate(Sums &sums, A &a, B &b) { TMATMUL_ACC(sums, sums, a, b); }
template <AtomicType kAtomic, typename View, typename Sums>
AICORE inline void storeWithRelu(View &view, Sums &sums) {
  TSTORE<Sums, View, kAtomic, ReluPreMode::NormalRelu>(view, sums);
}
)";

std::string spellCubeTile(TileType type, const std::string &element) {
  std::string room =
      fmt::format("{}, {}, {}", element, type.getRows(), type.getColumns());
  switch (type.getKind()) {
  case TileKind::Image:
    return fmt::format("ConvTile<TileType::Mat, {}, {}, Layout::NC1HWC0, "
                       "ConvTileShape<1, -1, -1, -1, {}>>",
                       element, type.getRows() * type.getColumns(),
                       type.getColumns());
  case TileKind::Left:
    return fmt::format("TileLeftCompact<{}, -1, -1>", room);
  case TileKind::Right:
    return fmt::format("TileRightCompact<{}, -1, -1>", room);
  case TileKind::Acc:
    return fmt::format("TileAccCompact<{}, -1, -1>", room);
  default:
    break;
  }
  if (type.getRows() == 1)
    return fmt::format("Tile<TileType::{}, {}, BLayout::RowMajor, -1, -1>",
                       type.getKind() == TileKind::Bias ? "Bias" : "Mat", room);
  // Fractals of rows run down the matrix, and fractals of columns across it.
  auto [outer, inner] =
      type.isRowMajor() ? std::pair("Col", "Row") : std::pair("Row", "Col");
  return fmt::format(
      "Tile<TileType::Mat, {}, BLayout::{}Major, -1, -1, SLayout::{}Major>",
      room, outer, inner);
}

std::optional<std::string> findCubeCallee(Operation *op) {
  if (isa<UnfoldOp>(op))
    return "unfold";
  if (isa<MatmulAccOp>(op))
    return "accumulate";
  if (isa<MoveBiasOp>(op))
    return "TMOV";
  if (auto store = dyn_cast<StoreOp>(op); store && store.getRelu())
    return fmt::format("storeWithRelu<AtomicType::Atomic{}>",
                       store.getAtomicAdd() ? "Add" : "None");
  if (auto extract = dyn_cast<ExtractOp>(op)) {
    TileType step = extract.getDst().getType();
    if (step.getKind() == TileKind::Left && step.getElementType().isF32() &&
        !extract.getSrc().getType().isRowMajor())
      return "extractTransposed";
  }
  return std::nullopt;
}

std::string spellBlocks(BlocksType view, TileType tile) {
  return fmt::format(
      "{}<{}>", tile.getKind() == TileKind::Mat ? "fractalsAt" : "planesAt",
      view.getLanes());
}

} // namespace opforge::pto
