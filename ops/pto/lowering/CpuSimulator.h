// pto-isa's CPU simulator refuses, or gets wrong, a few uses of instructions
// that the device's source allows. The emitted file overloads them there, so
// that the kernels read the same for both.

#ifndef OPFORGE_OPS_PTO_LOWERING_CPUSIMULATOR_H
#define OPFORGE_OPS_PTO_LOWERING_CPUSIMULATOR_H

#include <mlir/IR/Block.h>

#include <string>

namespace opforge::pto {

/// Those that these kernels need, to come before them.
std::string overloadForCpuSimulator(mlir::Block &kernels);

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_LOWERING_CPUSIMULATOR_H
