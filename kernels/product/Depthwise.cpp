// Convolutions with a filter for each channel, a block of channels at a time.

#include "opforge/kernels/nn/Tuning.h"
#include "opforge/kernels/nn/WindowLoops.h"
#include "opforge/kernels/product/BlockedConv.h"
#include "opforge/kernels/product/PlainMatrices.h"
#include "opforge/kernels/product/Tuning.h"

namespace opforge {
namespace {

class DepthwiseKernel : public BlockedConvKernel {
public:
  DepthwiseKernel(const ProductLaunch &launch, const ConvLoops &loops,
                  const Band &band)
      : BlockedConvKernel(launch, loops, band, loops.images,
                          {loops.groups, band.image.lanes}) {}

private:
  bool runPart(const Part &part) const override {
    band.forEachBlock(windowsOf(part), [&](const WindowBlock &block) {
      band.pad(block, 0, part.scratch + bandAt);
      std::span windows = band.listWindows(block, part.scratch + windowsAt);
      for (int64_t image = part.box[0].begin; image < part.box[0].end; ++image)
        runBlock(part, image, block, windows);
    });
    return true;
  }

  void runBlock(const Part &part, int64_t image, const WindowBlock &block,
                std::span<const int64_t> windows) const {
    Sums sums = sumsOf(part, image,
                       block.rows.begin * band.image.width.windows +
                           block.columns.begin);
    Strips<const std::byte> filter{part.right, band.pixelBytes(),
                                   std::ssize(taps) * band.pixelBytes()};
    int64_t planes = divideCeil(numChannels, c0);
    int64_t most = c0 * divideCeil(nn_tuning::kBandBytes,
                                   block.size() * band.pixelBytes());
    forEachBlock(part.box[2], most, c0, [&](Range channels) {
      const std::byte *in = nullptr;
      for (int64_t channel = channels.begin; channel < channels.end;
           channel += loop.lanes) {
        auto [plane, lane] = std::div(channel, c0);
        if (lane == 0)
          in = band.read(block,
                         part.left +
                             (image * planes + plane) * band.image.planeStride,
                         1, part.scratch + bandAt);
        std::byte *out = multiplier.panelOf(sums.out, channel).data;
        loop.run({.out = out,
                  .outputs = outputs,
                  .in = in + lane * kFloatBytes,
                  .windows = windows,
                  .taps = taps,
                  .weights = multiplier.panelOf(filter, channel).data,
                  .weightStride = filter.rowStride,
                  .bias = multiplier.biasOf(sums, channel).data(),
                  .finish = sums.finish.shifted(out - sums.out.data)});
      }
      multiplier.clearLanes(sums, block.size(), channels);
      finishBlock(part, sums, block.size(), channels);
    });
  }

  WindowLoop loop = selectWindowLoop(WindowFold::Weighted, c0);
  Ints taps = band.listTaps();
  Ints outputs = stepsOf(band.mostRows * band.mostColumns, band.pixelBytes());
};

} // namespace

std::unique_ptr<Kernel> makeDepthwiseKernel(const ProductLaunch &launch) {
  const ConvLoops *loops = findBlockedConv(launch.product, Format::N1HWCN0);
  if (!loops || loops->groups == 1 ||
      loops->inputChannels * loops->outputChannels != 1)
    return nullptr;
  std::optional<Band> band = Band::fit(
      imageOf(*loops),
      {nn_tuning::kBandBytes, nn_tuning::kLeastBandWindows,
       product_tuning::kMostBlockRows, product_tuning::kMostBandBytes});
  return band ? std::make_unique<DepthwiseKernel>(launch, *loops, *band)
              : nullptr;
}

} // namespace opforge
