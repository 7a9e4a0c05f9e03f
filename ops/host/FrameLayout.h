// Which slot of the frame holds each value of a tiled function, the steps that
// fill the slots, and when each dies.

#ifndef OPFORGE_OPS_HOST_FRAMELAYOUT_H
#define OPFORGE_OPS_HOST_FRAMELAYOUT_H

#include "opforge/ops/ir/LaunchOps.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace opforge::npu {

struct Step {
  enum class Kind : uint8_t { Launch, Check, Call, Move, If, While };

  Kind kind;
  mlir::Operation *op;
  /// For `If` and `While`, the one slot with the condition.
  llvm::SmallVector<int64_t, 2> inputs;
  llvm::SmallVector<int64_t, 2> outputs;
  /// The slots that steps filled, and that nothing reads after this one.
  llvm::SmallVector<int64_t, 2> frees;
  /// Then and else, or before and after the test.
  std::vector<std::vector<Step>> regions;
};

/// Tensors are given slots here rather than bufferized upstream, whose
/// deallocation pipeline is quadratic in the graph and cannot allocate unranked
/// tensors.
class FrameLayout {
public:
  /// For a function that `outlineForeignOps` has been through. Fails with a
  /// diagnostic if a slot cannot hold some value.
  static mlir::FailureOr<FrameLayout> compute(mlir::func::FuncOp function);

  struct Slot {
    mlir::TensorType type;
    mlir::Location loc;
    mlir::ElementsAttr constant;
  };

  llvm::ArrayRef<Slot> getSlots() const { return slots; }
  llvm::ArrayRef<Step> getSteps() const { return steps; }
  /// A cast shares its operand's slot.
  llvm::SmallVector<int64_t, 2> slotsOf(mlir::ValueRange values) const;

private:
  class BlockPlanner;

  mlir::LogicalResult addSlots(mlir::ValueRange values);
  mlir::LogicalResult addSlots(mlir::Operation *op);

  llvm::SmallVector<Slot> slots;
  std::vector<Step> steps;
  llvm::DenseMap<mlir::Value, int64_t> slotOf;
  /// Where an `scf.while` keeps its condition, once the value has died.
  llvm::DenseMap<mlir::Operation *, int64_t> conditionOf;
};

} // namespace opforge::npu

#endif // OPFORGE_OPS_HOST_FRAMELAYOUT_H
