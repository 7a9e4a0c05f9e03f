// Reading a node's operands, and products in any type.

#ifndef OPFORGE_OPS_IMPORT_ONNX_COMMON_OPERANDS_H
#define OPFORGE_OPS_IMPORT_ONNX_COMMON_OPERANDS_H

#include "opforge/ops/import/onnx/Node.h"

namespace opforge::npu::importer {

inline bool hasRank(const Tensor &x, size_t rank) {
  return x.shape().hasRank() && x.shape().rank() == rank;
}

/// Null if the input is left out.
inline Tensor optionalInput(Node &node, size_t index) {
  return node.hasInput(index) ? node.input(index) : Tensor();
}

/// An input, which messages call `name`, of one of these ranks. If its rank is
/// unknown it is taken to be the first, and a run checks that.
Result<Tensor> inputOfRank(Node &node, size_t index, std::string_view name,
                           std::initializer_list<size_t> ranks);

/// An integer attribute of at least 1.
Result<int64_t> getCount(Node &node, std::string_view name,
                         std::optional<int64_t> absent = {});

/// `x` with `count` axes from `axis` on replaced by `sizes`, of which one may
/// be -1.
Tensor replaceAxes(Node &node, const Tensor &x, int64_t axis, int64_t count,
                   const Tensor &sizes);

/// The part `begin:end` of one axis, where those are vectors of one element.
Tensor sliceBetween(Node &node, const Tensor &x, const Tensor &begin,
                    const Tensor &end, int64_t axis);

/// Of a tensor of known rank. Both axes count from the front.
Tensor moveAxis(Builder &ops, const Tensor &x, int64_t from, int64_t to);

/// `x` plus an input in its type, if that input is given.
Tensor addOptional(Node &node, const Tensor &x, size_t index);

/// As NumPy's `matmul`, in any type.
Tensor multiplyMatrices(Node &node, const Tensor &a, const Tensor &b);

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_COMMON_OPERANDS_H
