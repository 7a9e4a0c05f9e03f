// The inner loops of pools and depthwise convolutions, which fold the taps of a
// window lane by lane. Offsets are in bytes.

#ifndef OPFORGE_KERNELS_NN_WINDOWLOOPS_H
#define OPFORGE_KERNELS_NN_WINDOWLOOPS_H

#include "opforge/kernels/product/ProductLoops.h"

namespace opforge {

enum class WindowFold : uint8_t { Max, Mean, Weighted };

/// Makes a vector at `out + outputs[i]` from those at `in + windows[i] + tap`,
/// taking the taps in order.
struct WindowVectors {
  std::byte *out;
  std::span<const int64_t> outputs;
  const std::byte *in;
  std::span<const int64_t> windows;
  std::span<const int64_t> taps;
  /// For a mean: a vector for each result.
  const float *divisors = nullptr;
  /// For a weighted sum: a vector for each tap, and one to start from.
  const std::byte *weights = nullptr;
  int64_t weightStride = 0;
  const float *bias = nullptr;
  Finish finish;
};

struct WindowLoop {
  int64_t lanes;
  void (*run)(const WindowVectors &);
};

/// With the widest vectors of this CPU that have at most `mostLanes`.
WindowLoop selectWindowLoop(WindowFold fold, int64_t mostLanes);

} // namespace opforge

#endif // OPFORGE_KERNELS_NN_WINDOWLOOPS_H
