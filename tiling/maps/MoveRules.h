// What the tiling rules of the moves share.

#ifndef OPFORGE_TILING_MAPS_MOVERULES_H
#define OPFORGE_TILING_MAPS_MOVERULES_H

#include "opforge/tiling/Tiling.h"
#include "opforge/tiling/Window.h"

namespace opforge {

/// Gives the pieces of an op's one output, which is not empty.
using PieceRule = Result<std::vector<MapPiece>> (*)(const TilingContext &);

/// The rule that moves those pieces, or is a view if they only copy an input.
TilingRule movePieces(PieceRule rule);

/// The piece that transposes an input of `sizes` into a whole output.
MapPiece transposedPiece(const Ints &sizes, const Ints &order);

} // namespace opforge

#endif // OPFORGE_TILING_MAPS_MOVERULES_H
