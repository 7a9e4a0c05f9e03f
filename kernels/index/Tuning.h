// The constants that decide the speed of gathers, scatters and NonZero.

#ifndef OPFORGE_KERNELS_INDEX_TUNING_H
#define OPFORGE_KERNELS_INDEX_TUNING_H

#include <cstddef>
#include <cstdint>

namespace opforge::index_tuning {

/// The indices that are checked and widened at a time, on the stack.
constexpr int64_t kStripLength = 1024;
/// Each power of two below this has a loop of its own for copying rows.
constexpr int64_t kLongRowBytes = 128;

/// What is gathered before an epilogue runs on it stays in the L1 cache.
constexpr int64_t kEpilogueElements = 2048;

} // namespace opforge::index_tuning

#endif // OPFORGE_KERNELS_INDEX_TUNING_H
