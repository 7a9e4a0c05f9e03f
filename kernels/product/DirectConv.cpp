// A convolution as a matrix product: each window is a row, read in place
// through tables of offsets, and the blocked filter is the packed right
// operand.

#include "opforge/kernels/product/BlockedConv.h"
#include "opforge/kernels/product/Tuning.h"
#include "opforge/tiling/common/Host.h"

namespace opforge {
namespace {

class DirectConvKernel : public BlockedConvKernel {
public:
  DirectConvKernel(const ProductLaunch &launch, const ConvLoops &loops,
                   const Band &band, int64_t channelStep)
      : BlockedConvKernel(launch, loops, band, loops.images * loops.groups,
                          {loops.outputChannels, channelStep}) {
    // In the filter's order. N1HWCN0 has all channels inside the taps.
    bool hasBlocks =
        loops.operands.right.blocking->layout.storage == Format::N1C1HWC0N0;
    int64_t together = hasBlocks ? c0 : loops.inputChannels;
    Ints taps = band.listTaps();
    for (int64_t first = 0; first < loops.inputChannels; first += together)
      for (int64_t tap : taps)
        for (int64_t channel = first; channel < first + together; ++channel) {
          auto [plane, lane] = std::div(channel, band.image.lanes);
          terms.push_back(plane * band.planeStride + tap + lane * kFloatBytes);
        }
  }

private:
  bool runPart(const Part &part) const override {
    for (int64_t batch = part.box[0].begin; batch < part.box[0].end; ++batch)
      band.forEachBlock(windowsOf(part), [&](const WindowBlock &block) {
        runBlock(part, batch, block);
      });
    return true;
  }

  void runBlock(const Part &part, int64_t batch,
                const WindowBlock &block) const {
    const Band::Image &image = band.image;
    band.pad(block, 0, part.scratch + bandAt);
    LeftRows windows{
        band.read(block, part.left + batch * image.planes * image.planeStride,
                  image.planes, part.scratch + bandAt),
        band.listWindows(block, part.scratch + windowsAt), terms};
    int64_t channelBytes = std::ssize(terms) * kFloatBytes;
    Strips<const std::byte> filter{part.right + batch % loops.groups *
                                                    numChannels * channelBytes,
                                   c0 * kFloatBytes, c0 * channelBytes};
    Sums sums =
        sumsOf(part, batch,
               block.rows.begin * image.width.windows + block.columns.begin);
    int64_t step = multiplier.columnStep();
    int64_t most = alignUp(divideCeil(product_tuning::kResultBlockBytes,
                                      block.size() * kFloatBytes),
                           step);
    forEachBlock(part.box[2], most, step, [&](Range channels) {
      multiplier.multiply(windows, filter, channels, sums);
      finishBlock(part, sums, block.size(), channels);
    });
  }

  Ints terms;
};

bool isPointwise(const WindowAxis &axis) {
  return axis.taps == 1 && axis.stride == 1 && axis.windows == axis.positions;
}

} // namespace

std::unique_ptr<Kernel> makeDirectConvKernel(const ProductLaunch &launch) {
  using namespace product_tuning;
  const ConvLoops *loops = findBlockedConv(launch.product, Format::N1C1HWC0N0);
  if (!loops)
    loops = findBlockedConv(launch.product, Format::N1HWCN0);
  if (!loops)
    return nullptr;
  int64_t c0 = loops->operands.right.blocking->layout.c0;
  Band::Image image = imageOf(*loops);
  bool groupsFillBlocks =
      loops->groups == 1 ||
      (loops->inputChannels % c0 == 0 && loops->outputChannels % c0 == 0);
  if (!groupsFillBlocks ||
      loops->inputChannels * image.height.taps * image.width.taps > kMostTerms)
    return nullptr;
  image.isReread = loops->outputChannels > kMostPanelColumns;
  // One long row can be cut anywhere.
  if (isPointwise(image.height) && isPointwise(image.width)) {
    int64_t pixels = image.height.positions * image.width.positions;
    image.height = {};
    image.width = {.positions = pixels, .windows = pixels};
  }
  std::optional<Band> band = Band::fit(
      image, {kRowBlockBytes, kLeastBlockRows, kMostBlockRows, kMostBandBytes});
  return band ? std::make_unique<DirectConvKernel>(launch, *loops, *band,
                                                   Multiplier(c0).columnStep())
              : nullptr;
}

} // namespace opforge
