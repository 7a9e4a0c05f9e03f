#include "opforge/kernels/product/BlockedConv.h"

namespace opforge {

static int64_t lanesOfTensor(const TensorDesc &tensor) {
  return tensor.blocking ? tensor.blocking->layout.c0 : 1;
}

const ConvLoops *findBlockedConv(const Plan &plan, Format filterFormat) {
  const auto *loops = plan.loops.find<ConvLoops>();
  if (!loops || loops->dtype != DType::F32 || loops->isTransposed)
    return nullptr;
  const auto &[x, filter, y] = loops->operands;
  int64_t c0 = lanesOfTensor(filter);
  // A block of channels holds the lanes of both x and the filter.
  bool needsBlockedX = filterFormat == Format::N1C1HWC0N0 || loops->groups > 1;
  bool isTaken = hasProductLoops(c0) && lanesOfTensor(y) == c0 &&
                 filter.blocking->layout.storage == filterFormat &&
                 (x.blocking || !needsBlockedX) && x.numStored() > 0;
  return isTaken ? loops : nullptr;
}

Band::Image imageOf(const ConvLoops &loops) {
  int64_t lanes = lanesOfTensor(loops.operands.left);
  const WindowAxis &height = loops.axes[0];
  const WindowAxis &width = loops.axes[1];
  return {height, width, lanes, divideCeil(loops.inputChannels, lanes),
          height.positions * width.positions * lanes * kFloatBytes};
}

/// Whole rows of windows, unless there is only one.
static CutAxis windowsToCut(const Band::Image &image) {
  return {image.height.windows * image.width.windows,
          image.height.windows > 1 ? image.width.windows : 1};
}

BlockedConvKernel::BlockedConvKernel(const ProductLaunch &launch,
                                     const ConvLoops &loops, const Band &band,
                                     int64_t batches, CutAxis channels)
    : ProductKernel(launch, loops.hasBias, lanesOfTensor(loops.operands.result),
                    {{{batches}, windowsToCut(band.image), channels}}),
      loops(loops), band(band),
      multiplier(lanesOfTensor(loops.operands.result)),
      numChannels(channels.size) {}

WindowBlock BlockedConvKernel::windowsOf(const Part &part) const {
  Range windows = part.box[1];
  int64_t width = band.image.width.windows;
  if (band.image.height.windows == 1)
    return {{0, 1}, windows};
  return {{windows.begin / width, windows.end / width}, {0, width}};
}

Sums BlockedConvKernel::sumsOf(const Part &part, int64_t batch,
                               int64_t pixel) const {
  int64_t pixelBytes = c0 * kFloatBytes;
  int64_t offset =
      (batch * divideCeil(numChannels, c0) * numPixels + pixel) * pixelBytes;
  int64_t firstChannel =
      batch * numChannels % (loops.groups * loops.outputChannels);
  return {{part.out + offset, pixelBytes, numPixels * pixelBytes},
          numChannels,
          /*hasLanes=*/true,
          part.bias ? part.bias + firstChannel * kFloatBytes : nullptr,
          part.finish.shifted(offset)};
}

void BlockedConvKernel::finishBlock(const Part &part, const Sums &sums,
                                    int64_t count, Range channels) const {
  if (!part.rest)
    return;
  std::byte *first = multiplier.panelOf(sums.out, channels.begin).data;
  part.rest->runRanges((first - part.out) / kFloatBytes, count * c0,
                       numPixels * c0, divideCeil(channels.size(), c0));
}

} // namespace opforge
