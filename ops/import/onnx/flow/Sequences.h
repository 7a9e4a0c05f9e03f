// Operations on sequences, in terms of operators on tensors. A position is an
// integer scalar, and counts from the end if it is negative.

#ifndef OPFORGE_OPS_IMPORT_ONNX_FLOW_SEQUENCES_H
#define OPFORGE_OPS_IMPORT_ONNX_FLOW_SEQUENCES_H

#include "opforge/ops/import/onnx/common/Operands.h"
#include "opforge/ops/import/onnx/flow/Bundle.h"

namespace opforge::npu::importer {

/// `sequence` in a packed form that it has, and that is storable.
Bundle packSequence(Builder &ops, const Bundle &sequence, const Bundle &form);

/// An i64 scalar.
Tensor lengthOf(Builder &ops, const Bundle &sequence);

/// `pieces` is an i64 scalar or vector.
Result<Bundle> cutIntoSequence(Node &node, const Tensor &x,
                               const Tensor &pieces, int64_t axis,
                               bool keepsAxis);

Result<Tensor> itemAt(Node &node, const Bundle &sequence,
                      const Tensor &position);

/// These two work at the end if the position has no value.
Result<Bundle> insertItem(Node &node, const Bundle &sequence,
                          const Tensor &item, const Tensor &position);
Result<Bundle> eraseItem(Node &node, const Bundle &sequence,
                         const Tensor &position);

/// Joins the items along an axis that they have, or else along a new one.
Result<Tensor> joinItems(Node &node, const Bundle &sequence, int64_t axis,
                         bool isNewAxis);

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_FLOW_SEQUENCES_H
