// Operators that reorder elements and keep every size: Transpose and Roll.

#ifndef OPFORGE_INFERSHAPE_OPS_MOVE_TRANSPOSE_H
#define OPFORGE_INFERSHAPE_OPS_MOVE_TRANSPOSE_H

#include "opforge/registry/OpContext.h"

namespace opforge {

/// Transpose's `perm` with no negative entry, if it is constant.
std::optional<Ints> readPermutation(const OpContext &op);

/// Roll, with one shift for each axis of `shape`, from 0 to below its size.
struct Rotation {
  /// The input's, flattened if there are no `dims`.
  Shape shape;
  std::vector<Dim> shifts;
};

/// Requires a known rank.
Rotation readRotation(const OpContext &op);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_MOVE_TRANSPOSE_H
