// How a cube core's tiles and instructions are spelled in C++ for pto-isa.

#ifndef OPFORGE_OPS_PTO_LOWERING_CUBESOURCE_H
#define OPFORGE_OPS_PTO_LOWERING_CUBESOURCE_H

#include "opforge/ops/pto/ir/Dialect.h"

namespace opforge::pto {

/// The helpers that the spellings below call.
extern const llvm::StringLiteral kCubePreamble;

/// `element` is the C++ type of its elements.
std::string spellCubeTile(TileType type, const std::string &element);

/// What to call with an instruction's operands, if that is not its mnemonic.
std::optional<std::string> findCubeCallee(mlir::Operation *op);

/// What to call with the start of a `pto.blocks` and its five numbers. PTO has
/// a layout for each use.
std::string spellBlocks(BlocksType view, TileType tile);

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_LOWERING_CUBESOURCE_H
