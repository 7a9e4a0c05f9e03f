// The axes that a Reshape replaces, shared by its shape rule and its lowering.

#ifndef OPFORGE_INFERSHAPE_OPS_MOVE_RESHAPE_H
#define OPFORGE_INFERSHAPE_OPS_MOVE_RESHAPE_H

#include "opforge/registry/OpContext.h"

namespace opforge {

/// The axes from `begin` up to `end`.
struct ReplacedAxes {
  size_t begin;
  size_t end;

  Shape of(const Shape &x) const;
  /// `x`, with `sizes` in their place.
  Shape replace(const Shape &x, std::span<const Dim> sizes) const;
};

/// What `axis` and `num_axes` select. Nothing if the rank of `x` is unknown.
Result<std::optional<ReplacedAxes>> readReplacedAxes(const OpContext &op);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_MOVE_RESHAPE_H
