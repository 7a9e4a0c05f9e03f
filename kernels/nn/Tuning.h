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

/// A block of an operand, on the stack.
constexpr int64_t kIntegerLines = 96;
constexpr int64_t kIntegerTerms = 512;

// Pools and Resize.

/// What a block of windows reads of one plane stays in the L1 cache.
constexpr int64_t kBandBytes = 24 << 10;
constexpr int64_t kLeastBandWindows = 8;
/// More planes than this are copied if their stride is a multiple of that.
constexpr int64_t kMostCollidingPlanes = 8;
constexpr int64_t kCollidingStride = 2048;
/// A pool's block, and its copy of the input, which are on the stack.
constexpr int64_t kMostPoolElements = 4096;
constexpr int64_t kMostPoolBandBytes = 64 << 10;
/// Each tap has an entry in a table. Larger windows are folded one by one.
constexpr int64_t kMostPoolTaps = 1 << 16;
/// An axis whose table would have more entries gets one for each tile instead.
constexpr int64_t kMostResizeEntries = 1 << 20;

} // namespace opforge::nn_tuning

#endif // OPFORGE_KERNELS_NN_TUNING_H
