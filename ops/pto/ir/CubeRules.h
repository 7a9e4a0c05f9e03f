// What the types alone say of a cube core's tiles and instructions.

#ifndef OPFORGE_OPS_PTO_IR_CUBERULES_H
#define OPFORGE_OPS_PTO_IR_CUBERULES_H

#include "opforge/ops/pto/ir/Dialect.h"

namespace opforge::pto {

struct CubeTile {
  TileKind kind;
  DType dtype;
  int64_t rows;
  int64_t columns;
  Order order;
  bool hasPadOrStaticExtent;
};

Status checkCubeTile(const CubeTile &tile);

/// Whether an instruction is a cube's, or has an operand or an option of one.
bool involvesCube(mlir::Operation *op);
mlir::LogicalResult verifyCubeInstruction(mlir::Operation *op);

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_IR_CUBERULES_H
