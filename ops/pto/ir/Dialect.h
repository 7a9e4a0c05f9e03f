// The pto dialect, and what its passes all ask of an op.

#ifndef OPFORGE_OPS_PTO_IR_DIALECT_H
#define OPFORGE_OPS_PTO_IR_DIALECT_H

#include "opforge/tiling/cost/Cube.h"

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

/// On a loop: all trips but the first and the last differ only in their views'
/// offsets, which move by a constant step. A few then stand for all.
constexpr llvm::StringLiteral kUniformAttr = "pto.uniform";
/// On a module: a line for each launch, which says how it runs.
constexpr llvm::StringLiteral kLaunchesAttr = "pto.launches";

using chip::Form;
using chip::Instruction;
using chip::kBlockBytes;
using chip::kRowLimit;

constexpr int64_t kFlagIds = 8;
/// The most that a core has.
constexpr size_t kNumPipes = 5;

/// Those that run a kind of core's instructions, in the order of `indexOf`.
llvm::ArrayRef<Pipe> pipesOf(Unit unit);

/// A pipe's place among those of its core.
constexpr size_t indexOf(Pipe pipe) {
  switch (pipe) {
  case Pipe::M:
    return static_cast<size_t>(Pipe::V);
  case Pipe::FIX:
    return static_cast<size_t>(Pipe::MTE3);
  case Pipe::MTE1:
    return kNumPipes - 1;
  default:
    return static_cast<size_t>(pipe);
  }
}

/// One of a core's buffers.
struct Storage {
  std::string_view name;
  int64_t bytes;
};
Storage storageOf(TileKind kind, const Target &target);
constexpr size_t kNumTileKinds = getMaxEnumValForTileKind() + 1;
/// The first kind of tile that lies in the same buffer.
constexpr TileKind bufferOf(TileKind kind) {
  return kind == TileKind::Image ? TileKind::Mat : kind;
}
constexpr int64_t alignmentOf(TileKind kind) {
  bool holdsFractals = kind == TileKind::Left || kind == TileKind::Right ||
                       kind == TileKind::Acc;
  return holdsFractals ? chip::kFractalRows * kBlockBytes : kBlockBytes;
}

inline bool isKernel(mlir::func::FuncOp function) {
  return function->hasAttr(kCoresAttr);
}
int64_t coresOf(mlir::func::FuncOp kernel);
/// The cube, if it has any tile of a cube core.
Unit unitOf(mlir::func::FuncOp kernel);
bool isOutput(mlir::func::FuncOp kernel, unsigned argument);
/// Whether its tensors' sizes come with each call, in an argument block.
bool hasOpenSizes(mlir::func::FuncOp kernel);

/// Nothing unless `op` is of the vector pipe.
std::optional<Instruction> instructionOf(mlir::Operation *op);

/// Nothing unless `op` reads or writes a tile.
std::optional<Pipe> pipeOf(mlir::Operation *op);

/// The element type in global memory.
DType storedTypeOf(StoreOp store);

/// Whether `op` changes the tile that is this operand.
bool writes(mlir::Operation *op, mlir::OpOperand &tile);

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_IR_DIALECT_H
