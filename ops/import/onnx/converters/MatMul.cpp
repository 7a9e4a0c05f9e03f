// Matrix products.

#include "opforge/infershape/ops/nn/MatMul.h"

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/SlidingWindow.h"

namespace opforge::npu::importer {
namespace {

bool hasRank(const Tensor &x, size_t rank) {
  return x.shape().hasRank() && x.shape().rank() == rank;
}

Status convertMatMul(Node &node) {
  OPFORGE_TRY(requireType(node, kProductTypes));
  const Tensor &a = node.input(0);
  const Tensor &b = node.input(1);
  return node.give(node.op(
      hasRank(a, 2) && hasRank(b, 2) ? "MatMul" : "BatchMatMul", {a, b}));
}

Status convertMatMulInteger(Node &node) {
  auto inputs = llvm::to_vector<4>(node.inputs());
  if (node.hasInput(3) && !node.hasInput(2))
    inputs[2] = node.scalar(0, inputs[0].dtype());
  return node.give(node.op("MatMulInteger", inputs));
}

Tensor scale(Node &node, const Tensor &x, double factor) {
  return factor == 1 ? x : node.op("Mul", {x, node.scalar(factor, x.dtype())});
}

Status convertGemm(Node &node) {
  OPFORGE_TRY(requireType(node, kProductTypes));
  const Tensor &a = node.input(0);
  const Tensor &b = node.input(1);
  double alpha = node.getFloat("alpha", 1);
  double beta = node.getFloat("beta", 1);
  bool transposesB = node.getBool("transB");
  Attributes transposes{{"transpose_x1", node.getBool("transA")},
                        {"transpose_x2", transposesB}};
  // As in BLAS, a `beta` of 0 hides even a NaN.
  bool adds = node.hasInput(2) && beta != 0;
  if (alpha == 1 && !adds)
    return node.give(node.op("MatMul", {a, b}, transposes));
  if (alpha == 1 && beta == 1 && hasRank(b, 2) && hasRank(node.input(2), 1) &&
      (node.input(2).shape()[0] == b.shape()[transposesB ? 0 : 1]).isProven())
    return node.give(node.op("MatMul", {a, b, node.input(2)}, transposes));

  Tensor y =
      scale(node, node.op("MatMul", {node.widen(a), node.widen(b)}, transposes),
            alpha);
  if (adds) {
    Tensor c = scale(node, node.widen(node.input(2)), beta);
    // Only C may be broadcast.
    y = node.op("Add", {y, node.op("BroadcastTo", {c, node.shapeOf(y)})});
  }
  return node.give(node.cast(y, a.dtype()));
}

} // namespace

void registerMatMulConverters(Converters &converters) {
  converters["Gemm"] = convertGemm;
  converters["MatMul"] = convertMatMul;
  converters["MatMulInteger"] = convertMatMulInteger;
}

} // namespace opforge::npu::importer
