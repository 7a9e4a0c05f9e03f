// The operators of the npu dialect.

#ifndef OPFORGE_OPS_OPS_H
#define OPFORGE_OPS_OPS_H

#include "opforge/ops/Dialect.h"

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/IR/OpImplementation.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

#define GET_OP_CLASSES
#include "opforge/ops/Ops.h.inc"

#endif // OPFORGE_OPS_OPS_H
