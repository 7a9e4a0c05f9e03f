// The rules of a chip that a kernel's types and structure show.

#ifndef OPFORGE_OPS_PTO_IR_CHIPRULES_H
#define OPFORGE_OPS_PTO_IR_CHIPRULES_H

#include "opforge/ops/pto/ir/Dialect.h"
#include "opforge/tiling/Target.h"

namespace opforge::pto {

/// Reports every op that breaks one, or that a kernel may not hold.
mlir::LogicalResult checkChipRules(mlir::func::FuncOp kernel,
                                   const Target &target);

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_IR_CHIPRULES_H
