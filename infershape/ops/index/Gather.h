// How GatherV2 reads its input, shared by its rules and its lowering.

#ifndef OPFORGE_INFERSHAPE_OPS_INDEX_GATHER_H
#define OPFORGE_INFERSHAPE_OPS_INDEX_GATHER_H

#include "opforge/registry/OpContext.h"

namespace opforge {

/// `batch_dims`, counted from the front. Requires the rank of `indices`.
Result<size_t> readBatchDims(const OpContext &op);

/// x[:axis] + indices[batchDims:] + x[axis + 1:].
Shape gatheredShape(const Shape &x, const Shape &indices, size_t batchDims,
                    size_t axis);

/// The operands with their axes merged: `x` is [batches, outer, size, inner],
/// `indices` is [batches, count], and `y` is [batches, outer, count, inner].
struct GatherSizes {
  int64_t batches;
  int64_t outer;
  int64_t size;
  int64_t count;
  int64_t inner;
  size_t axis;
};

/// Requires static shapes and a constant axis.
Result<GatherSizes> readGatherSizes(const OpContext &op);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_INDEX_GATHER_H
