#include "opforge/ops/import/onnx/common/Operands.h"

#include "opforge/infershape/ops/nn/MatMul.h"

#include <llvm/ADT/Sequence.h>

namespace opforge::npu::importer {

Result<Tensor> inputOfRank(Node &node, size_t index, std::string_view name,
                           std::initializer_list<size_t> ranks) {
  Tensor x = node.input(index);
  if (!x.shape().hasRank())
    x = node.withShape(x, Shape::ofRank(*ranks.begin()));
  OPFORGE_TRY(node.getStatus());
  if (!llvm::is_contained(ranks, x.shape().rank()))
    return makeError("'{}' has rank {}, expected {}", name, x.shape().rank(),
                     fmt::join(ranks, " or "));
  return x;
}

Result<int64_t> getCount(Node &node, std::string_view name,
                         std::optional<int64_t> absent) {
  int64_t count = node.getInt(name, absent);
  if (count < 1 || count > std::numeric_limits<int32_t>::max())
    return makeError("'{}' is {}, expected at least 1 and below 2^31", name,
                     count);
  return count;
}

Tensor replaceAxes(Node &node, const Tensor &x, int64_t axis, int64_t count,
                   const Tensor &sizes) {
  return node.op("Reshape", {x, sizes},
                 {{"axis", axis}, {"num_axes", count}, {"allowzero", true}});
}

Tensor sliceBetween(Node &node, const Tensor &x, const Tensor &begin,
                    const Tensor &end, int64_t axis) {
  return node.op("StridedSliceV3",
                 {x, begin, end, node.ints(axis), node.ints(1)});
}

Tensor moveAxis(Builder &ops, const Tensor &x, int64_t from, int64_t to) {
  if (from == to || !ops.getStatus().ok())
    return x;
  auto order = llvm::to_vector(llvm::seq(std::ssize(x.shape().dims())));
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return ops.transpose(x, order);
}

Tensor addOptional(Node &node, const Tensor &x, size_t index) {
  return node.hasInput(index)
             ? node.op("Add", {x, node.cast(node.input(index), x.dtype())})
             : x;
}

Tensor multiplyMatrices(Node &node, const Tensor &a, const Tensor &b) {
  if (kProductTypes.contains(a.dtype()))
    return node.op(hasRank(a, 2) && hasRank(b, 2) ? "MatMul" : "BatchMatMul",
                   {a, b});
  if (kWideProductTypes.contains(a.dtype()))
    return node.op("WideMatMul", {a, b});
  // Einsum takes narrow integers too, and they wrap as wide ones do.
  Tensor y = node.op("WideMatMul",
                     {node.cast(a, DType::I32), node.cast(b, DType::I32)});
  return node.cast(y, a.dtype());
}

} // namespace opforge::npu::importer
