// The ops and attributes that tiling and lowering make.

#ifndef OPFORGE_OPS_IR_LAUNCHOPS_H
#define OPFORGE_OPS_IR_LAUNCHOPS_H

#include "opforge/ops/Dialect.h"

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/IR/OpImplementation.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

#define GET_ATTRDEF_CLASSES
#include "opforge/ops/LaunchAttrs.h.inc"

#define GET_OP_CLASSES
#include "opforge/ops/LaunchOps.h.inc"

#endif // OPFORGE_OPS_IR_LAUNCHOPS_H
