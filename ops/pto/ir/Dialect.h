// The pto dialect, and what its passes all ask of an op.

#ifndef OPFORGE_OPS_PTO_IR_DIALECT_H
#define OPFORGE_OPS_PTO_IR_DIALECT_H

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/OpImplementation.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

#include "opforge/ops/PtoDialect.h.inc"
#include "opforge/ops/PtoEnums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "opforge/ops/PtoTypes.h.inc"

#define GET_OP_CLASSES
#include "opforge/ops/PtoOps.h.inc"

namespace opforge::pto {

/// On a function, it makes that a kernel: the number of cores to launch.
constexpr llvm::StringLiteral kCoresAttr = "pto.cores";
/// On the arguments that a kernel writes.
constexpr llvm::StringLiteral kOutputAttr = "pto.output";

/// The unit of the buffer's addresses and of its hazards.
constexpr int64_t kBlockBytes = 32;
constexpr int64_t kFlagIds = 8;
constexpr size_t kNumPipes = 4;
/// A transfer on A2/A3 has fewer rows than this.
constexpr int64_t kRowLimit = 4096;
/// The most pitch that TTRANS can read.
constexpr int64_t kMostTransposedPitch = 255 * kBlockBytes;
/// Those that run instructions: all but ALL.
constexpr std::array kPipes{Pipe::MTE2, Pipe::V, Pipe::S, Pipe::MTE3};

/// The rows that TTRANS works on at a time.
constexpr int64_t transposeRows(int64_t elementBytes) {
  return elementBytes == 1 ? 32 : 16;
}

inline bool isKernel(mlir::func::FuncOp function) {
  return function->hasAttr(kCoresAttr);
}
int64_t coresOf(mlir::func::FuncOp kernel);
bool isOutput(mlir::func::FuncOp kernel, unsigned argument);

/// Nothing unless `op` reads or writes a tile.
std::optional<Pipe> pipeOf(mlir::Operation *op);

/// Whether `op` changes the tile that is this operand.
bool writes(mlir::Operation *op, mlir::OpOperand &tile);

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_IR_DIALECT_H
