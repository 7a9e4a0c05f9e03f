// Which values a slot of the frame can hold, and as what.

#ifndef OPFORGE_OPS_HOST_SLOTS_H
#define OPFORGE_OPS_HOST_SLOTS_H

#include "opforge/ops/ir/Types.h"

namespace opforge::npu {

/// A scalar is held as a tensor of rank 0, and `index` as i64. Null for any
/// type but a number or a tensor.
mlir::TensorType getSlotType(mlir::Type type);

/// Fails unless a slot can hold a value of the type.
Result<TensorDesc> describeSlot(mlir::Type type);

/// Whether the op is a constant tensor, integer or float, which needs no code
/// to fill its slot.
bool isSlotConstant(mlir::Operation *op);

/// The elements of such a constant, in its slot's type. Null for other values.
mlir::ElementsAttr getSlotConstant(mlir::Value value);

} // namespace opforge::npu

#endif // OPFORGE_OPS_HOST_SLOTS_H
