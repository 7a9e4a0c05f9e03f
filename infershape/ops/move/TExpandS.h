// TExpandS's tile, shared by its shape and tiling rules.

#ifndef OPFORGE_INFERSHAPE_OPS_MOVE_TEXPANDS_H
#define OPFORGE_INFERSHAPE_OPS_MOVE_TEXPANDS_H

#include "opforge/registry/OpContext.h"

namespace opforge {

enum class TileLayout : uint8_t { RowMajor, ColumnMajor };

/// The layout whose contiguous extent is a whole number of 32-byte blocks,
/// column-major first.
Result<TileLayout> readTileLayout(const OpContext &op);

/// `valid_shape`, which defaults to `shape`.
const Ints &readValidShape(const OpContext &op);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_MOVE_TEXPANDS_H
