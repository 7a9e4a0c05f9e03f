// The constants of the reductions. Those that group the terms of a sum decide
// its last bits too.

#ifndef OPFORGE_KERNELS_REDUCE_TUNING_H
#define OPFORGE_KERNELS_REDUCE_TUNING_H

#include <cstddef>
#include <cstdint>

namespace opforge::reduce_tuning {

/// Accumulators of this size, on the stack, stay in the L1 cache.
constexpr int64_t kStripBytes = 16384;
/// Shorter rows that are folded column by column are read several as one.
constexpr int64_t kLongRowBytes = 256;
/// A few rows for each trip to the accumulators, but no more streams than the
/// prefetcher follows.
constexpr int64_t kRowsAtOnce = 8;
/// Lanes sum this many elements, and f64 sums those sums, so that the error
/// does not grow with the line.
constexpr int64_t kSumBlock = 1024;

} // namespace opforge::reduce_tuning

#endif // OPFORGE_KERNELS_REDUCE_TUNING_H
