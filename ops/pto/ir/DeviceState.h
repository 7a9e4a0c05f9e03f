// The registers that outlive a kernel, and that instructions read without
// setting them first.

#ifndef OPFORGE_OPS_PTO_IR_DEVICESTATE_H
#define OPFORGE_OPS_PTO_IR_DEVICESTATE_H

#include "opforge/ops/pto/ir/Dialect.h"
#include "opforge/tiling/Target.h"

namespace opforge::pto {

/// The register that instructions on `pipe` rely on, if there is one.
std::optional<DeviceState> stateReliedOn(Pipe pipe, Unit unit, Isa isa);

/// Opens a kernel with a `pto.reset` of each register. A kernel that has any
/// reset of its own stays as it is.
void addResets(mlir::func::FuncOp kernel, Isa isa);

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_IR_DEVICESTATE_H
