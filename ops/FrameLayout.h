// Which slot of the frame holds each tensor of a tiled function, and when it
// dies.

#ifndef OPFORGE_OPS_FRAMELAYOUT_H
#define OPFORGE_OPS_FRAMELAYOUT_H

#include "opforge/ops/LaunchOps.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace opforge::npu {

/// Tensors are given slots here rather than bufferized upstream, whose
/// deallocation pipeline is quadratic in the graph and cannot allocate unranked
/// tensors.
class FrameLayout {
public:
  /// Fails with a diagnostic unless the body is one block of launches,
  /// constants and casts.
  static mlir::FailureOr<FrameLayout> compute(mlir::func::FuncOp function);

  /// The value that first fills each slot. A cast shares its operand's slot.
  llvm::ArrayRef<mlir::Value> getSlots() const { return slots; }
  llvm::SmallVector<int64_t> slotsOf(mlir::ValueRange values) const;
  /// The slots that launches filled, and that nothing reads after `launch`.
  llvm::SmallVector<int64_t> slotsFreedBy(LaunchOp launch) const {
    return frees.lookup(launch);
  }

private:
  mlir::LogicalResult addSlot(mlir::Value value);
  void findLastUses(mlir::Block &body);

  llvm::SmallVector<mlir::Value> slots;
  llvm::DenseMap<mlir::Value, int64_t> slotOf;
  llvm::DenseMap<mlir::Operation *, llvm::SmallVector<int64_t>> frees;
};

} // namespace opforge::npu

#endif // OPFORGE_OPS_FRAMELAYOUT_H
