// 3x3 convolutions with 4/9 of the products. The filter is transformed as it is
// used, which costs less than reading a stored transform of 16/9 the size.

#include "opforge/kernels/product/BlockedConv.h"
#include "opforge/kernels/product/PlainMatrices.h"
#include "opforge/kernels/product/Tuning.h"

namespace opforge {
namespace {

/// The band's windows are the tiles.
class WinogradKernel : public BlockedConvKernel {
public:
  WinogradKernel(const ProductLaunch &launch, const ConvLoops &loops,
                 const Band &band, int64_t channelStep,
                 std::unique_ptr<Kernel> direct)
      : BlockedConvKernel(launch, loops, band, loops.images,
                          {loops.outputChannels, channelStep}),
        direct(std::move(direct)) {}

  int64_t workspaceBytes() const override {
    return std::max(
        BlockedConvKernel::workspaceBytes(),
        dynamic_cast<const SizesOwnWorkspace &>(*direct).workspaceBytes());
  }

  /// The transforms would subtract one infinity from another, so a result that
  /// is not finite is made again by the definition.
  Status run(const KernelArgs &args) const override {
    return runParts(args) ? Status() : direct->run(args);
  }

private:
  struct PointsAt {
    int64_t offset;
    int64_t stride;

    WinogradPoints in(const Part &part, int64_t point = 0) const {
      return {part.scratch + offset + point * stride, stride};
    }
  };

  PointsAt reservePoints(int64_t count, int64_t elements) {
    int64_t stride = toOddLines(elements * kFloatBytes);
    return {reserve(count * stride), stride};
  }

  bool runPart(const Part &part) const override {
    bool isFinite = true;
    for (int64_t image = part.box[0].begin; image < part.box[0].end; ++image)
      band.forEachBlock(windowsOf(part), [&](const WindowBlock &tiles) {
        isFinite = isFinite && runBlock(part, image, tiles);
      });
    return isFinite;
  }

  bool runBlock(const Part &part, int64_t image,
                const WindowBlock &tiles) const {
    int64_t planes = band.image.planes;
    band.pad(tiles, 0, part.scratch + bandAt);
    inner.transformInput(
        {band.read(tiles, part.left + image * planes * band.image.planeStride,
                   planes, part.scratch + bandAt),
         band.listWindows(tiles, part.scratch + windowsAt), band.rowStride,
         band.planeStride, depth, c0},
        inputs.in(part));

    int64_t width = loops.axes[1].windows;
    Range rows = Range{2 * tiles.rows.begin, 2 * tiles.rows.end}.intersect(
        {0, loops.axes[0].windows});
    Range columns =
        Range{2 * tiles.columns.begin, 2 * tiles.columns.end}.intersect(
            {0, width});
    Sums sums = sumsOf(part, image, rows.begin * width + columns.begin);
    Range channels = part.box[2];
    for (int64_t first = channels.begin; first < channels.end;
         first += inner.panelColumns()) {
      int64_t vectors = std::min(inner.vectors,
                                 divideCeil(channels.end - first, inner.lanes));
      multiplyPoints(part, tiles.size(), first, vectors);
      auto [out, pixelStride, vectorStride] =
          multiplier.panelOf(sums.out, first);
      if (!inner.transformOutput(products.in(part),
                                 {{out, width * pixelStride, vectorStride},
                                  pixelStride,
                                  vectors,
                                  rows.size(),
                                  columns.size(),
                                  multiplier.biasOf(sums, first).data(),
                                  sums.finish.shifted(out - sums.out.data)}))
        return false;
    }

    int64_t rowsTogether = columns.size() == width ? rows.size() : 1;
    for (int64_t row = rows.begin; row < rows.end; row += rowsTogether) {
      Sums line = sumsOf(part, image, row * width + columns.begin);
      multiplier.clearLanes(line, rowsTogether * columns.size(), channels);
      finishBlock(part, line, rowsTogether * columns.size(), channels);
    }
    return true;
  }

  /// The 16 products of the panel that starts at the channel `first`.
  void multiplyPoints(const Part &part, int64_t tiles, int64_t first,
                      int64_t vectors) const {
    static constexpr Multiplier::PanelBias kZeros{};
    int64_t termBytes = 9 * c0 * kFloatBytes;
    Strips<const std::byte> strips{part.right, termBytes, depth * termBytes};
    VectorRows<const std::byte> filter = multiplier.panelOf(strips, first);
    int64_t vectorBytes = inner.lanes * kFloatBytes;
    int64_t rowBytes = vectors * vectorBytes;
    for (int64_t term = 0; term < depth; term += blockTerms) {
      int64_t count = std::min(blockTerms, depth - term);
      const std::byte *block = filter.data + term * termBytes;
      Lookahead next{
          term + count < depth
              ? block + count * termBytes
              : multiplier.panelOf(strips, first + inner.panelColumns()).data,
          blockTerms * termBytes / kWinogradPoints,
          divideCeil(inner.panelColumns(), c0), strips.stripStride};
      for (int64_t point = 0; point < kWinogradPoints;
           ++point, next.data += next.bytes) {
        auto [row, column] = std::div(point, kWinogradSide);
        if (column == 0)
          inner.transformFilter(
              {block, filter.vectorStride, vectors, count, c0}, row,
              filters.in(part));
        inner.multiply(
            {.left = {inputs.in(part, point).data,
                      std::span(tileOffsets).first(tiles),
                      std::span(termOffsets).subspan(term, count)},
             .right = {filters.in(part, column).data, rowBytes, vectorBytes},
             .out = {products.in(part, point).data, rowBytes, vectorBytes},
             .vectors = vectors,
             .start = kZeros.data(),
             .addsToOut = term > 0,
             .next = next});
      }
    }
  }

  std::unique_ptr<Kernel> direct;
  const ProductLoops &inner = multiplier.loops;
  int64_t depth = loops.inputChannels;
  int64_t blockTerms = std::min(depth, product_tuning::kBlockTerms);
  int64_t mostTiles = band.mostRows * band.mostColumns;
  Ints tileOffsets = stepsOf(mostTiles, depth *kFloatBytes);
  Ints termOffsets = stepsOf(depth, kFloatBytes);
  PointsAt inputs = reservePoints(kWinogradPoints, mostTiles *depth);
  PointsAt filters =
      reservePoints(kWinogradSide, blockTerms *inner.panelColumns());
  PointsAt products =
      reservePoints(kWinogradPoints, mostTiles *inner.panelColumns());
};

} // namespace

std::unique_ptr<Kernel> makeWinogradKernel(const ProductLaunch &launch) {
  using namespace product_tuning;
  const ConvLoops *loops = findBlockedConv(launch.product, Format::N1C1HWC0N0);
  if (!loops || loops->groups > 1 ||
      std::min(loops->inputChannels, loops->outputChannels) <
          kLeastWinogradChannels)
    return nullptr;
  Band::Image image = imageOf(*loops);
  int64_t pixels = 1;
  int64_t tiles = 1;
  for (WindowAxis *axis : {&image.height, &image.width}) {
    if (axis->taps != 3 || axis->stride != 1 || axis->dilation != 1)
      return nullptr;
    pixels *= axis->windows;
    axis->windows = divideCeil(axis->windows, 2);
    axis->taps = kWinogradSide;
    axis->stride = 2;
    tiles *= axis->windows;
  }
  if (kWinogradPoints * (tiles + kFilterTransformTiles) >= 9 * pixels)
    return nullptr;

  int64_t tileBytes = kWinogradPoints * loops->inputChannels * kFloatBytes;
  int64_t most = std::max(kWinogradBlockBytes / tileBytes, kLeastWinogradTiles);
  std::optional<Band> band = Band::fit(image, {0, most, most, kMostBandBytes});
  std::unique_ptr<Kernel> direct = makeDirectConvKernel(launch);
  if (!band || !direct)
    return nullptr;
  return std::make_unique<WinogradKernel>(launch, *loops, *band,
                                          Multiplier(image.lanes).columnStep(),
                                          std::move(direct));
}

} // namespace opforge
