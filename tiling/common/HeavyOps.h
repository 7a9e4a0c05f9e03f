// The layouts that a target wants for convolutions and matrix products.

#ifndef OPFORGE_TILING_COMMON_HEAVYOPS_H
#define OPFORGE_TILING_COMMON_HEAVYOPS_H

#include "opforge/registry/OpContext.h"
#include "opforge/tiling/Target.h"

namespace opforge {

/// For each input, nothing where it stays plain. The op's format rule may still
/// refuse them.
std::vector<std::optional<Layout>> wantedLayouts(const OpContext &op,
                                                 const Target &target);

} // namespace opforge

#endif // OPFORGE_TILING_COMMON_HEAVYOPS_H
