// The inner loops of reductions, which fold terms into accumulators.

#ifndef OPFORGE_KERNELS_REDUCE_ACCUMULATION_H
#define OPFORGE_KERNELS_REDUCE_ACCUMULATION_H

#include "opforge/registry/Axes.h"
#include "opforge/registry/DType.h"

#include <cstddef>

namespace opforge {

/// `count` rows of `length` elements, `stride` bytes apart.
struct TermRows {
  const std::byte *data;
  int64_t length;
  int64_t count;
  int64_t stride;
  /// The bits to invert in each term, once it is widened.
  uint64_t flip = 0;
};

/// The order of an accumulator's terms depends on how many it has, and never on
/// which other accumulators share the call.
struct FoldLoops {
  using Fold = void (*)(std::byte *accumulators, TermRows rows);

  /// Sets accumulators to the identity.
  void (*start)(std::byte *accumulators, int64_t length);
  /// Folds column i into accumulator i.
  Fold columns;
  /// Folds row i into accumulator i.
  Fold rows;
  /// As `columns`, for rows of other accumulators.
  Fold merge;
  /// Writes the results of accumulators that hold `terms` terms each.
  void (*finish)(std::byte *out, const std::byte *accumulators, int64_t length,
                 int64_t terms, uint64_t flip);
  /// To be passed to `columns`, `rows` and `finish`. Inverting bits changes
  /// their order, so the loops of a signed minimum serve every extremum.
  uint64_t flip = 0;
};

/// For the best instruction set that this CPU has.
FoldLoops selectFoldLoops(Reduction reduction, DType dtype);

/// The `rows` of a sum of floats, with each term squared first.
FoldLoops::Fold selectRowsOfSquaresLoop(DType dtype);

/// Vectors have no lanes for its 128-bit sums.
FoldLoops selectIntegerMeanLoops(DType dtype);

} // namespace opforge

#endif // OPFORGE_KERNELS_REDUCE_ACCUMULATION_H
