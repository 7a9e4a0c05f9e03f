// How long the model says that each instruction takes, given its operands.

#ifndef OPFORGE_OPS_PTO_SIM_TIMING_H
#define OPFORGE_OPS_PTO_SIM_TIMING_H

#include "opforge/ops/pto/sim/Core.h"
#include "opforge/ops/pto/sim/Timeline.h"

namespace opforge::pto {

struct Issued {
  mlir::Operation *op;
  Pipe pipe;
  std::optional<Instruction> instruction;
  llvm::ArrayRef<const Register *> operands;
};

void timeInstruction(Timeline &timeline, const Issued &issued,
                     const Target &target);

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_SIM_TIMING_H
