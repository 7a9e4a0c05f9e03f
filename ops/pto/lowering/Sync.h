// Orders a kernel's instructions, from the hazards between them.

#ifndef OPFORGE_OPS_PTO_LOWERING_SYNC_H
#define OPFORGE_OPS_PTO_LOWERING_SYNC_H

#include "opforge/ops/pto/ir/Dialect.h"
#include "opforge/tiling/Target.h"

namespace opforge::pto {

/// For a kernel from `KernelBuilder`, whose rings have their flags already.
/// Before each instruction that may overtake an earlier one on the same buffer,
/// inserts a flag's set and wait, or a barrier.
void insertSync(mlir::func::FuncOp kernel, Isa isa);

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_LOWERING_SYNC_H
