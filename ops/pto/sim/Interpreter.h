// Interprets a kernel's control flow and scalars, and hands its instructions to
// a core and its timeline.

#ifndef OPFORGE_OPS_PTO_SIM_INTERPRETER_H
#define OPFORGE_OPS_PTO_SIM_INTERPRETER_H

#include "opforge/ops/pto/sim/Simulator.h"

#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

namespace opforge::pto {

/// Each op becomes a closure over its registers, once, for all calls and cores.
class Interpreter {
public:
  Interpreter(mlir::func::FuncOp kernel, const Target &target);

  /// With `skipsTrips`, uniform loops run only their first and last few trips.
  /// Global memory is otherwise followed element by element.
  void start(const Invocation &call, bool skipsTrips,
             std::vector<TraceEvent> *events = nullptr);
  /// Fails with a diagnostic.
  mlir::LogicalResult runCore(int64_t number, Depth depth);
  /// After all cores have run.
  mlir::LogicalResult checkAllStored() const;

  /// These are of the last core that ran.
  const Timeline &getTimeline() const { return *timeline; }
  const Traffic &getTraffic() const { return core->getTraffic(); }
  /// Equal for cores that do the same to their buffers.
  llvm::hash_code getPath() const { return path; }
  bool hasTrapped() const { return trapped; }

  Unit getUnit() const { return unit; }
  bool hasUniformLoop() const { return isUniform; }

private:
  using Action = std::function<void()>;
  using Code = std::vector<std::pair<mlir::Operation *, Action>>;
  using Operands = llvm::SmallVector<const Register *>;

  void run(const Code &code);
  Register &registerOf(mlir::Value value);
  int64_t *scalarOf(mlir::Value value) { return &registerOf(value).scalar; }

  Code compile(mlir::Block &block);
  Action compile(mlir::Operation *op);
  Action compileScalar(mlir::Operation *op);
  Action compileLoad(mlir::memref::LoadOp load);
  Action compileLoop(mlir::scf::ForOp loop);
  Action compileInstruction(mlir::Operation *op, Pipe pipe, Operands operands);
  template <typename Function>
  Action binary(mlir::Operation *op, Function function);
  Action assignment(mlir::Value to, mlir::Value from);

  mlir::func::FuncOp kernel;
  const Target &target;
  Unit unit;
  std::deque<Register> registers;
  llvm::DenseMap<mlir::Value, Register *> registerByValue;
  /// They follow the arguments in global memory.
  std::vector<Invocation::Memory> tables;
  bool isUniform = false;
  Code body;

  GlobalMemory global;
  int64_t cores = 1;
  bool skips = false;
  bool trapped = false;
  std::vector<TraceEvent> *trace = nullptr;
  int64_t stepsLeft = 0;

  int64_t coreNumber = 0;
  std::optional<Core> core;
  std::optional<Timeline> timeline;
  llvm::hash_code path;
  mlir::Operation *current = nullptr;
};

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_SIM_INTERPRETER_H
