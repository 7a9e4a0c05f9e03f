// The constants that decide the speed of convolutions, products, pools and
// Resize.

#ifndef OPFORGE_KERNELS_NN_TUNING_H
#define OPFORGE_KERNELS_NN_TUNING_H

#include <cstddef>
#include <cstdint>

namespace opforge::nn_tuning {

// Cutting work for oneDNN. Costs are in the time of one product.

/// For each element that comes from another core's cache or from memory.
constexpr double kReadCost = 4;
/// For each element that is copied to a layout that oneDNN can take.
constexpr double kReorderCost = 16;
/// For each element of a matrix that oneDNN packs.
constexpr double kPackingCost = 16;
/// Some channels of one blocked image are contiguous, and those of several are
/// not. So up to this many images become a part each, which needs no reorder.
constexpr int64_t kMostImagesApart = 8;
/// Parts do not share a cache line of the result.
constexpr int64_t kColumnStep = 16;

// Products of 8-bit integers.

/// A block of an operand, in i16 on the stack.
constexpr int64_t kIntegerLines = 32;
constexpr int64_t kIntegerTerms = 256;

// Pools and Resize.

/// The windows that are folded together, on the stack.
constexpr int64_t kPoolStripLength = 512;
/// Fewer windows than this are folded one by one.
constexpr int64_t kShortPoolStrip = 4;
/// An axis whose table would have more entries gets one for each tile instead.
constexpr int64_t kMostResizeEntries = 1 << 20;

} // namespace opforge::nn_tuning

#endif // OPFORGE_KERNELS_NN_TUNING_H
