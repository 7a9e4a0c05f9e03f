// The constants that decide the speed of the map-reduce engine, and no result.

#ifndef OPFORGE_KERNELS_ELEMENTWISE_TUNING_H
#define OPFORGE_KERNELS_ELEMENTWISE_TUNING_H

#include <cstdint>

namespace opforge::map_reduce {

/// A block's values each take this much at most, so that several fit the L1
/// cache.
constexpr int64_t kBlockBytes = 4096;
/// The same where the block is whole rows. It is larger, since the steps that
/// run once for each row gain from having several.
constexpr int64_t kRowBlockBytes = 16384;
/// An inner loop walks rows of this many elements itself. Shorter ones are
/// joined into one, for which broadcast operands are written out.
constexpr int64_t kLongRow = 32;
/// In a block of fewer elements, starting the loops takes most of the time.
constexpr int64_t kSmallBlock = 256;
/// How far ahead a lone loop prefetches its output.
constexpr int64_t kPrefetchBytes = 2048;
/// Less than this comes from the nearer caches, where fetching the next block
/// only costs.
constexpr int64_t kLeastFetchedTraffic = 6 << 20;
/// Scratch memory up to this size is on the stack, and more is in the
/// workspace.
constexpr int64_t kStackScratchBytes = 128 * 1024L;

} // namespace opforge::map_reduce

#endif // OPFORGE_KERNELS_ELEMENTWISE_TUNING_H
