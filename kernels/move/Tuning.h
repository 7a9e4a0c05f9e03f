// The constants that decide the speed of the move engine, and no result.

#ifndef OPFORGE_KERNELS_MOVE_TUNING_H
#define OPFORGE_KERNELS_MOVE_TUNING_H

#include "opforge/kernels/move/Rows.h"

namespace opforge::move_tuning {

// Streaming and batches of rows.

/// An output this large is written past the caches. With its input, it takes
/// most of a last-level cache of the usual 32 MiB. The size that the system
/// reports is no guide: in a virtual machine it is often that of the whole
/// socket.
constexpr int64_t kLeastStreamedBytes = 12 << 20;
/// Small planes of bordered rows share a call, up to this much.
constexpr int64_t kPlaneBatchBytes = 32 << 10;
/// Each segment is done for a batch of rows at once, small enough to stay in
/// the L1 cache for the next segment.
constexpr int64_t kRowBatchBytes = 4096;
/// The pieces of a concat with shorter rows write the same cache lines, and so
/// take turns on each batch of rows.
constexpr int64_t kLongConcatRowBytes = 512;
constexpr int64_t kConcatBatchBytes = 8192;
/// An accumulator of this size, on the stack, stays in the L1 cache.
constexpr int64_t kAccumulatorBytes = 8192;
/// A few rows for each trip to the accumulator, but no more streams than the
/// prefetcher follows.
constexpr int64_t kRowsSummedAtOnce = 8;
/// A bordered row of up to this many vectors has a loop of its own.
constexpr int kUnrolledVectors = 6;

// Shuffle tables.

/// Keeps a table inside the L1 cache, and quick to build.
constexpr int64_t kMaxBlockBytes = 8192;
/// Longer rows do as well without a table.
constexpr int64_t kMaxRowBytes = 4096;
/// A longer row that is not bordered does better a segment at a time.
constexpr int64_t kMostShuffledRowBytes = 1024;
/// With sources more scattered, moving one element at a time is as fast.
constexpr size_t kMostStepsPerChunk = 4;
/// A run this long is copied, and not shuffled.
constexpr int64_t kMinRunBytes = 64;
/// Aligning the stores of a run pays from about here.
constexpr int64_t kLongRunBytes = 384;
/// Short rows are joined until a block is this long.
constexpr int64_t kLongEnoughBlockBytes = 256;
/// Eight large blocks and their inputs are more streams than the L1 cache
/// keeps.
constexpr int64_t kLargeBlockBytes = 512;
/// Shorter rows do better several to a block.
constexpr int64_t kMinBorderedBytes = kLineBytes + 1;
/// A plane of this many rows, this long, is moved sooner row by row than
/// through a table of its own.
constexpr int64_t kMinPlaneRows = 12;
constexpr int64_t kMinPlaneRowBytes = 40;
/// How far ahead bordered rows are prefetched.
constexpr int64_t kBorderedAheadBytes = 512;
/// Less than this stays in the L2 caches, where prefetching only costs.
constexpr int64_t kMinPrefetchedTraffic = 2 << 20;

// Transpositions.

/// A smaller one is bound by its shuffles, and not by memory.
constexpr int64_t kMinPrefetchedTransposition = 8 << 20;
/// A loop that does not prefetch still reads this many columns well.
constexpr int64_t kMostUnprefetchedColumns = 32;
/// The hardware does not prefetch short runs that lie this far apart.
constexpr int64_t kScatteredStride = 2048;
/// How far ahead each column is prefetched.
constexpr int64_t kColumnAheadBytes = 2 * kLineBytes;
/// More columns than this take turns to fetch a run of so many lines.
constexpr int64_t kMostFollowedColumns = 96;
constexpr int64_t kRunLines = 8;
/// The width of a strip of columns, in squares.
constexpr int64_t kStripSquares = 8;
/// The columns of wide elements that are moved together: usually, and where the
/// CPU fetches lines well by itself.
constexpr int64_t kFewWideColumns = 8;
constexpr int64_t kManyWideColumns = 16;
/// How far ahead their output is prefetched.
constexpr int64_t kWideRowsAhead = 4;
/// The lines that one set of the L1 cache holds.
constexpr int64_t kCacheWays = 8;
/// Where strides collide in the cache, a matrix passes through blocks of this
/// size.
constexpr int64_t kCopiedBlockBytes = 16384;
/// How far ahead the output is prefetched where a few channels are widened to a
/// block.
constexpr int64_t kPixelsAheadBytes = 1024;

} // namespace opforge::move_tuning

#endif // OPFORGE_KERNELS_MOVE_TUNING_H
