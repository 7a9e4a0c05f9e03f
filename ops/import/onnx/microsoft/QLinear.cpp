// onnxruntime's operators on 8-bit tensors. Most dequantize, do what ONNX's
// operator of their name does, and quantize.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Operands.h"
#include "opforge/ops/import/onnx/common/Quantized.h"

namespace opforge::npu::importer {
namespace {

/// A tensor, its scale and its zero point.
constexpr size_t kInputsPerTensor = 3;

/// Moves the channels from the last axis to the second, or back, if
/// `channels_last` is set.
Result<Tensor> moveChannels(Node &node, const Tensor &x, bool toLast) {
  if (!node.getBool("channels_last"))
    return x;
  OPFORGE_ASSIGN(size_t rank, node.rankOf(x));
  auto last = static_cast<int64_t>(rank) - 1;
  if (last < 1)
    return x;
  return toLast ? moveAxis(node, x, 1, last) : moveAxis(node, x, last, 1);
}

Converter inRealNumbers(const char *type, size_t operands) {
  return [=](Node &node) -> Status {
    std::vector<Tensor> inputs(operands);
    for (size_t index = 0; index < operands; ++index) {
      OPFORGE_ASSIGN(
          inputs[index],
          moveChannels(node, dequantizeInput(node, index * kInputsPerTensor),
                       /*toLast=*/false));
    }
    OPFORGE_ASSIGN(Tensor y, moveChannels(node, convertAs(node, type, inputs),
                                          /*toLast=*/true));
    return node.give(quantizeBy(node, y, operands * kInputsPerTensor));
  };
}

Status convertChannelsLastConv(Node &node) {
  std::vector<Tensor> inputs = node.inputs();
  OPFORGE_ASSIGN(Tensor x, moveChannels(node, node.input(0), /*toLast=*/false));
  OPFORGE_TRY(node.getStatus());
  inputs.front() = x;
  OPFORGE_ASSIGN(Tensor y,
                 moveChannels(node, convertAs(node, "QLinearConv", inputs),
                              /*toLast=*/true));
  return node.give(y);
}

/// The result's scale and zero point come first.
Status convertQLinearConcat(Node &node) {
  std::vector<Tensor> parts;
  for (size_t first = 2; first < node.inputs().size();
       first += kInputsPerTensor)
    parts.push_back(quantizeBy(node, dequantizeInput(node, first), 0));
  return node.give(node.concat(parts, node.getInt("axis")));
}

Status convertQLinearWhere(Node &node) {
  Tensor y = node.op("SelectV2", {node.input(0), dequantizeInput(node, 1),
                                  dequantizeInput(node, 1 + kInputsPerTensor)});
  return node.give(quantizeBy(node, y, 1 + 2 * kInputsPerTensor));
}

/// Before `opset` 13, a softmax covers the axes from `axis` on.
Status convertQLinearSoftmax(Node &node) {
  Tensor x = dequantizeInput(node, 0);
  Ints axes{node.getInt("axis", -1)};
  if (node.getInt("opset") < 13 && axes.front() != -1) {
    OPFORGE_ASSIGN(int64_t first, node.axisOf(x, axes.front()));
    auto rest = llvm::seq<int64_t>(first, x.shape().rank());
    axes.assign(rest.begin(), rest.end());
  }
  return node.give(quantizeBy(node, node.op("SoftmaxV2", x, {{"axes", axes}}),
                              kInputsPerTensor));
}

/// Without a scale for it, the result is f32.
Status convertQGemm(Node &node) {
  constexpr size_t kBias = 2 * kInputsPerTensor;
  auto matrixAt = [&](size_t first, const char *transposes) {
    const Tensor &x = node.input(first);
    return QuantizedMatrix{
        node.getBool(transposes) ? node.transpose(x, {1, 0}) : x,
        node.input(first + 1), optionalInput(node, first + 2)};
  };
  QuantizedMatrix a = matrixAt(0, "transA");
  QuantizedMatrix b = matrixAt(kInputsPerTensor, "transB");
  Tensor y = multiplyQuantized(node, a, b, optionalInput(node, kBias));
  if (double alpha = node.getFloat("alpha", 1); alpha != 1)
    y = node.op("Mul", {y, node.scalar(alpha, DType::F32)});
  return node.give(node.hasInput(kBias + 1) ? quantizeBy(node, y, kBias + 1)
                                            : y);
}

Status convertMatMulIntegerToFloat(Node &node) {
  Tensor y = multiplyQuantized(
      node, {node.input(0), node.input(2), optionalInput(node, 4)},
      {node.input(1), node.input(3), optionalInput(node, 5)});
  return node.give(node.cast(addOptional(node, y, 6), node.input(2).dtype()));
}

Status convertDynamicQuantizeMatMul(Node &node) {
  const char *type = "DynamicQuantizeLinear";
  std::vector<Tensor> a = node.delegate(getConverters().at(type), type,
                                        {node.input(0)}, kInputsPerTensor);
  Tensor y =
      multiplyQuantized(node, {a[0], a[1], a[2]},
                        {node.input(1), node.input(2), optionalInput(node, 3)});
  return node.give(addOptional(node, y, 4));
}

/// The weights are [directions, depth, gates], and have a scale for each
/// direction, or for each gate of each. The steps are computed in f32.
Status convertDynamicQuantizeLstm(Node &node) {
  constexpr size_t kLayerInputs = 8;
  std::vector<Tensor> inputs;
  inputs.reserve(kLayerInputs);
  for (size_t index = 0; index < kLayerInputs; ++index)
    inputs.push_back(optionalInput(node, index));
  for (size_t index : {1, 2}) {
    const Tensor &weights = node.input(index);
    Tensor sizes = node.concat({node.sizeOf(weights, 0), node.ints({1, -1})});
    size_t scale = kLayerInputs + 2 * (index - 1);
    Tensor real = node.op(
        "Mul",
        {centre(node, weights, node.reshape(node.input(scale + 1), sizes)),
         node.reshape(node.input(scale), sizes)});
    inputs[index] = node.transpose(real, {0, 2, 1});
  }
  return node.give(
      node.delegate(getConverters().at("LSTM"), "LSTM", inputs, 3));
}

/// For an operator that ONNX has too.
Converter standard(const char *type) {
  return [=](Node &node) { return getConverters().at(type)(node); };
}

} // namespace

void registerQLinearConverters(Converters &converters) {
  auto add = [&](const std::string &name, Converter converter) {
    converters["com.microsoft." + name] = std::move(converter);
  };
  for (const char *type :
       {"AveragePool", "GlobalAveragePool", "LeakyRelu", "Sigmoid"})
    add(std::string("QLinear") + type, inRealNumbers(type, 1));
  for (const char *type : {"Add", "Mul"})
    add(std::string("QLinear") + type, inRealNumbers(type, 2));
  for (const char *type : {"DequantizeLinear", "QuantizeLinear"})
    add(type, standard(type));
  add("DynamicQuantizeLSTM", convertDynamicQuantizeLstm);
  add("DynamicQuantizeMatMul", convertDynamicQuantizeMatMul);
  add("MatMulIntegerToFloat", convertMatMulIntegerToFloat);
  add("QGemm", convertQGemm);
  add("QLinearConcat", convertQLinearConcat);
  add("QLinearConv", convertChannelsLastConv);
  add("QLinearSoftmax", convertQLinearSoftmax);
  add("QLinearWhere", convertQLinearWhere);
}

} // namespace opforge::npu::importer
