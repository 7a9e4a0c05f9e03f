// What the kernels for f32 convolutions with a blocked result share.

#ifndef OPFORGE_KERNELS_PRODUCT_BLOCKEDCONV_H
#define OPFORGE_KERNELS_PRODUCT_BLOCKEDCONV_H

#include "opforge/kernels/nn/Band.h"
#include "opforge/kernels/product/Multiplier.h"
#include "opforge/kernels/product/ProductKernel.h"
#include "opforge/tiling/ops/nn/Conv.h"

namespace opforge {

/// The loops, if they are an f32 Conv2D's whose filter is in `filterFormat`,
/// and whose filter and result have a C0 that the inner loops take.
const ConvLoops *findBlockedConv(const Plan &plan, Format filterFormat);

/// The windows of `loops` on all the planes that one group has.
Band::Image imageOf(const ConvLoops &loops);

/// A part is some batches, some of the band's windows, and some channels. A
/// batch is one group of one image, or with depthwise filters all of them.
class BlockedConvKernel : public ProductKernel {
protected:
  BlockedConvKernel(const ProductLaunch &launch, const ConvLoops &loops,
                    const Band &band, int64_t batches, CutAxis channels);

  WindowBlock windowsOf(const Part &part) const;
  /// Where the results of a batch go, from `pixel` on.
  Sums sumsOf(const Part &part, int64_t batch, int64_t pixel) const;
  /// Runs the rest of the epilogue on `count` pixels of `sums`.
  void finishBlock(const Part &part, const Sums &sums, int64_t count,
                   Range channels) const;

  const ConvLoops &loops;
  Band band;
  Multiplier multiplier;
  int64_t c0 = multiplier.c0;
  /// In a batch of the result.
  int64_t numChannels;
  int64_t numPixels = loops.axes[0].windows * loops.axes[1].windows;
  /// In the scratch memory.
  int64_t bandAt = reserve(band.scratchBytes());
  int64_t windowsAt =
      reserve(band.mostRows * band.mostColumns * int64_t{sizeof(int64_t)});
};

} // namespace opforge

#endif // OPFORGE_KERNELS_PRODUCT_BLOCKEDCONV_H
