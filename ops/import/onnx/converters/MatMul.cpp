// Matrix products.

#include "opforge/infershape/ops/nn/MatMul.h"

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Operands.h"

namespace opforge::npu::importer {
namespace {

Status convertMatMul(Node &node) {
  return node.give(multiplyMatrices(node, node.input(0), node.input(1)));
}

Status convertMatMulInteger(Node &node) {
  auto inputs = llvm::to_vector<4>(node.inputs());
  if (node.hasInput(3) && !node.hasInput(2))
    inputs[2] = node.scalar(0, inputs[0].dtype());
  return node.give(node.op("MatMulInteger", inputs));
}

Tensor scale(Node &node, const Tensor &x, double factor) {
  if (factor != std::trunc(factor) && kindOf(x.dtype()) != DTypeKind::Float)
    return node.cast(scale(node, node.cast(x, DType::F64), factor), x.dtype());
  return factor == 1 ? x : node.op("Mul", {x, node.scalar(factor, x.dtype())});
}

Status convertGemm(Node &node) {
  const Tensor &a = node.input(0);
  const Tensor &b = node.input(1);
  double alpha = node.getFloat("alpha", 1);
  double beta = node.getFloat("beta", 1);
  bool transposesA = node.getBool("transA");
  bool transposesB = node.getBool("transB");
  Attributes transposes{{"transpose_x1", transposesA},
                        {"transpose_x2", transposesB}};
  // As in BLAS, a `beta` of 0 hides even a NaN.
  bool adds = node.hasInput(2) && beta != 0;
  // From opset 29, A may have any rank but 0.
  bool isMatrix = node.opset() < 29 || hasRank(a, 2);
  bool hasKernel = isMatrix && kProductTypes.contains(a.dtype());
  if (hasKernel && alpha == 1 && !adds)
    return node.give(node.op("MatMul", {a, b}, transposes));
  if (hasKernel && alpha == 1 && beta == 1 && hasRank(b, 2) &&
      hasRank(node.input(2), 1) &&
      (node.input(2).shape()[0] == b.shape()[transposesB ? 0 : 1]).isProven())
    return node.give(node.op("MatMul", {a, b, node.input(2)}, transposes));

  Tensor y;
  if (hasKernel) {
    y = node.op("MatMul", {node.widen(a), node.widen(b)}, transposes);
  } else {
    Tensor left = node.widen(a);
    if (isMatrix) {
      OPFORGE_ASSIGN(left, inputOfRank(node, 0, "A", {2}));
    }
    if (transposesA && !hasRank(left, 1)) {
      OPFORGE_ASSIGN(int64_t last, node.axisOf(left, -1));
      left = moveAxis(node, left, last, last - 1);
    }
    y = multiplyMatrices(
        node, left,
        node.transpose(node.widen(b), transposesB ? Ints{1, 0} : Ints{0, 1}));
  }
  y = scale(node, y, alpha);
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
