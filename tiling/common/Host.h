// What the host's target and its kernels both assume.

#ifndef OPFORGE_TILING_COMMON_HOST_H
#define OPFORGE_TILING_COMMON_HOST_H

#include <cstdint>

namespace opforge {

/// Waking a host thread takes about as long as moving this much.
constexpr int64_t kMinBytesPerThread = 128 << 10;

/// The C0 of a right operand that is packed for a matrix product: a cache line.
constexpr int64_t kStripColumns = 16;
/// With fewer rows or columns, packing costs a product more than it gains.
constexpr int64_t kLeastPackedSide = 8;
/// Each term of a sum of products has an entry in a table.
constexpr int64_t kMostTerms = 1 << 20;

} // namespace opforge

#endif // OPFORGE_TILING_COMMON_HOST_H
