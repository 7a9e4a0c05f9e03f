// Products of f32 matrices.

#include "opforge/kernels/product/PlainMatrices.h"
#include "opforge/kernels/product/ProductKernel.h"
#include "opforge/kernels/product/Tuning.h"

namespace opforge {
namespace {

class FloatMatMulKernel : public ProductKernel {
public:
  FloatMatMulKernel(const ProductLaunch &launch, const MatMulLoops &loops)
      : ProductKernel(launch, loops.hasBias,
                      isNarrow(loops) ? loops.columns : 1,
                      {{{product(loops.batch)},
                        {loops.rows},
                        {loops.columns, isNarrow(loops) ? loops.columns
                                                        : kMostPanelColumns}}}),
        loops(loops), blockColumns(countBlockColumns(loops)),
        blockRows(countBlockRows(loops, blockColumns)),
        matrices(loops, blockRows),
        packed(reserve(matrices.isPacked()
                           ? 0
                           : matrices.packedBytes(
                                 std::min(blockColumns, loops.columns)))) {}

private:
  /// Whether every block has whole rows.
  static bool isNarrow(const MatMulLoops &loops) {
    return loops.columns <= kMostPanelColumns;
  }

  static int64_t countBlockColumns(const MatMulLoops &loops) {
    using namespace product_tuning;
    int64_t fitting = loops.operands.right.blocking
                          ? kMostBlockColumns
                          : kPackedBytes / (loops.depth * kFloatBytes);
    return alignUp(std::clamp<int64_t>(fitting, 1, kMostBlockColumns),
                   kMostPanelColumns);
  }

  static int64_t countBlockRows(const MatMulLoops &loops, int64_t columns) {
    using namespace product_tuning;
    int64_t fitting =
        std::min(kRowBlockBytes / loops.depth,
                 kResultBlockBytes / std::min(columns, loops.columns)) /
        kFloatBytes;
    return alignUp(std::clamp(fitting, kLeastBlockRows, kMostBlockRows),
                   kTileRows);
  }

  bool runPart(const Part &part) const override {
    const auto &[batches, allRows, allColumns] = part.box;
    for (int64_t batch = batches.begin; batch < batches.end; ++batch)
      forEachBlock(
          allColumns, blockColumns, kMostPanelColumns, [&](Range columns) {
            Strips<const std::byte> strips = matrices.stripsOf(
                part.right, batch, columns, part.scratch + packed);
            forEachBlock(allRows, blockRows, product_tuning::kTileRows,
                         [&](Range rows) {
                           runBlock(part, strips, batch, rows, columns);
                         });
          });
    return true;
  }

  void runBlock(const Part &part, Strips<const std::byte> strips, int64_t batch,
                Range rows, Range columns) const {
    int64_t first =
        (batch * loops.rows + rows.begin) * loops.columns + columns.begin;
    matrices.multiply(matrices.rowsOf(part.left, batch, rows), strips,
                      columns.size(), part.out + first * kFloatBytes,
                      part.bias ? part.bias + columns.begin * kFloatBytes
                                : nullptr,
                      part.finish.shifted(first * kFloatBytes));
    if (part.rest)
      part.rest->runRanges(first, columns.size(), loops.columns, rows.size());
  }

  const MatMulLoops &loops;
  int64_t blockColumns;
  int64_t blockRows;
  PlainMatrices matrices;
  int64_t packed;
};

} // namespace

std::unique_ptr<Kernel> makeFloatMatMulKernel(const ProductLaunch &launch) {
  const auto *loops = launch.product.loops.find<MatMulLoops>();
  if (!loops || loops->dtype != DType::F32 || loops->operands.result.blocking ||
      loops->depth == 0 || loops->depth > kMostTerms)
    return nullptr;
  const std::optional<Blocking> &strips = loops->operands.right.blocking;
  bool isTaken =
      strips ? !loops->right.isTransposed && hasProductLoops(strips->layout.c0)
             : std::min(loops->rows, loops->columns) >= kLeastPackedSide &&
                   loops->depth <= product_tuning::kMostPackedTerms;
  return isTaken ? std::make_unique<FloatMatMulKernel>(launch, *loops)
                 : nullptr;
}

} // namespace opforge
