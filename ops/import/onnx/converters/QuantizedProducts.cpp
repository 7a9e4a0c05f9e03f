// Convolutions and matrix products of quantized operands.

#include "opforge/infershape/ops/nn/MatMul.h"
#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Operands.h"
#include "opforge/ops/import/onnx/common/Quantized.h"

namespace opforge::npu::importer {
namespace {

/// An operand of a convolution, less its zero point. That is one for all, or
/// for a filter one for each of its first axis.
Result<Tensor> centreOperand(Node &node, size_t index, size_t zeroIndex) {
  const Tensor &x = node.input(index);
  if (!kQuantizedTypes.contains(x.dtype()))
    return makeError("input {} has element type {}, expected {}", index,
                     x.dtype(), kQuantizedTypes);
  Tensor zero = simplifyParameter(node, optionalInput(node, zeroIndex));
  if (zero.value && !hasRank(zero, 0))
    zero = index == 0 ? node.reshape(zero, node.ints({}))
                      : node.alongAxis(zero, x, 0);
  return centre(node, x, zero);
}

struct Digit {
  Tensor value;
  int64_t weight;
};

/// Numbers up to 255 in size whole, or as two hexadecimal digits.
std::vector<Digit> splitDigits(Node &node, const Tensor &x, bool splits) {
  if (!splits)
    return {{x, 1}};
  Tensor base = node.scalar(16, DType::F32);
  Tensor high = node.op("Round", node.op("Div", {x, base}));
  return {{node.op("Sub", {x, node.op("Mul", {high, base})}), 1}, {high, 16}};
}

/// f32 sums integers exactly up to 2^24. Where a window may pass that, the
/// operands are split into digits, and their sums are joined in i32.
Status convertConvInteger(Node &node) {
  constexpr int64_t kExact = 1 << 24;
  OPFORGE_ASSIGN(Tensor x, centreOperand(node, 0, 2));
  OPFORGE_ASSIGN(Tensor filter, centreOperand(node, 1, 3));
  Dim terms = Dim::unknown();
  if (Shape window = filter.shape(); window.hasRank() && window.rank() > 0) {
    window[0] = 1;
    terms = window.numElements();
  }
  if ((terms <= kExact / 16 / 16).isRefuted())
    node.cannotRun("a window of {} elements is not supported, only up to {}",
                   terms, kExact / 16 / 16);
  std::vector<Digit> inputs =
      splitDigits(node, x, !(terms <= kExact / 255 / 16).isProven());
  Tensor y;
  for (const Digit &taps :
       splitDigits(node, filter, !(terms <= kExact / 255 / 255).isProven())) {
    for (const Digit &input : inputs) {
      Tensor sums = node.cast(
          convertAs(node, "Conv", {input.value, taps.value}), DType::I32);
      if (int64_t weight = input.weight * taps.weight; weight != 1)
        sums = node.op("Mul", {sums, node.scalar(weight, DType::I32)});
      y = y.value ? node.op("Add", {y, sums}) : sums;
    }
  }
  return node.give(y);
}

/// Both take x, its scale and its zero point, then the same of the weights, and
/// then those of the result.
constexpr size_t kQLinearWeights = 3;
constexpr size_t kQLinearResultScale = 6;

Status convertQLinearConv(Node &node) {
  constexpr size_t kBias = 8;
  OPFORGE_ASSIGN(Tensor x, centreOperand(node, 0, 2));
  OPFORGE_ASSIGN(Tensor filter,
                 centreOperand(node, kQLinearWeights, kQLinearWeights + 2));
  std::vector operands{x, filter};
  if (node.hasInput(kBias))
    operands.push_back(toReal(node, node.input(kBias)));
  Tensor sums = convertAs(node, "Conv", operands);
  auto scaleAt = [&](size_t index) {
    return simplifyParameter(node, node.input(index));
  };
  Tensor scale = node.op(
      "Div", {node.op("Mul", {scaleAt(1), scaleAt(kQLinearWeights + 1)}),
              scaleAt(kQLinearResultScale)});
  if (!hasRank(scale, 0))
    scale = node.alongAxis(scale, sums, 1);
  Tensor zero = simplifyParameter(node, node.input(kQLinearResultScale + 1));
  return node.give(
      roundTo(node, node.op("Mul", {sums, scale}), zero, zero.dtype()));
}

Status convertQLinearMatMul(Node &node) {
  auto matrixAt = [&](size_t first) {
    return QuantizedMatrix{node.input(first), node.input(first + 1),
                           node.input(first + 2)};
  };
  Tensor y = multiplyQuantized(node, matrixAt(0), matrixAt(kQLinearWeights));
  return node.give(quantizeBy(node, y, kQLinearResultScale));
}

} // namespace

void registerQuantizedProductsConverters(Converters &converters) {
  converters["ConvInteger"] = convertConvInteger;
  converters["QLinearConv"] = convertQLinearConv;
  converters["QLinearMatMul"] = convertQLinearMatMul;
}

} // namespace opforge::npu::importer
