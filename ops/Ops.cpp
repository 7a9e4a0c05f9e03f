#include "opforge/ops/Ops.h"

#include <mlir/IR/Builders.h>

#include "opforge/ops/Interfaces.cpp.inc"

#define GET_OP_CLASSES
#include "opforge/ops/Ops.cpp.inc"
