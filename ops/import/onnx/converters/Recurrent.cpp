// LSTM, GRU and RNN.

#include "opforge/infershape/ops/nn/Recurrent.h"

#include "opforge/ops/import/onnx/Converters.h"

namespace opforge::npu::importer {
namespace {

Attributes readLayerAttributes(Node &node) {
  Attributes attributes{{"direction", node.getString("direction", "forward")},
                        {"layout", node.getInt("layout", 0)}};
  if (node.hasAttr("hidden_size"))
    attributes.set("hidden_size", node.getInt("hidden_size"));
  if (node.hasAttr("clip"))
    attributes.set("clip", node.getFloat("clip"));
  if (Strings names = node.getStrings("activations"); !names.empty())
    attributes.set("activations", fmt::to_string(fmt::join(names, ",")));
  for (const char *name : {"activation_alpha", "activation_beta"})
    if (node.hasAttr(name))
      attributes.set(name, node.getFloats(name));
  for (const char *name : {"input_forget", "linear_before_reset"})
    if (node.hasAttr(name))
      attributes.set(name, node.getBool(name));
  return attributes;
}

/// What an input that is left out stands for. Our operators may lack only their
/// last ones.
Tensor defaultLayerInput(Node &node, size_t index) {
  bool isBatchFirst = node.getInt("layout", 0) == 1;
  const Tensor &x = node.input(recurrent::kSequence);
  const Tensor &r = node.input(recurrent::kStateWeights);
  Tensor batch = node.sizeOf(x, isBatchFirst ? 0 : 1);
  if (index == recurrent::kLengths)
    return node.op(
        "Fill",
        {batch, node.cast(node.sizeOf(x, isBatchFirst ? 1 : 0), DType::I32)});
  std::vector sizes{node.sizeOf(r, 0)};
  if (index == recurrent::kBias) {
    sizes.push_back(node.op("Mul", {node.sizeOf(r, 1), node.ints(2)}));
  } else {
    sizes.insert(isBatchFirst ? sizes.begin() : sizes.end(), batch);
    sizes.push_back(node.sizeOf(r, 2));
  }
  return node.op("Fill", {node.concat(sizes), node.scalar(0, DType::F32)});
}

Converter recurrentLayer(const char *name) {
  return [=](Node &node) {
    DType dtype = node.input(0).dtype();
    if (dtype == DType::F64)
      node.cannotRun("the element type f64 is not supported, only f16, bf16 "
                     "or f32");
    std::vector<Tensor> inputs;
    for (size_t index = 0; index < node.inputs().size(); ++index) {
      Tensor input = index < recurrent::kBias || node.hasInput(index)
                         ? node.input(index)
                         : defaultLayerInput(node, index);
      inputs.push_back(DTypeSet::floats().contains(input.dtype())
                           ? node.cast(input, DType::F32)
                           : input);
    }
    std::vector<Tensor> results =
        node.results(name, inputs, readLayerAttributes(node));
    for (auto [index, result] : llvm::enumerate(results))
      if (node.wantsOutput(index))
        result = node.cast(result, dtype);
    return node.give(std::move(results));
  };
}

} // namespace

void registerRecurrentConverters(Converters &converters) {
  converters["GRU"] = recurrentLayer("CommonGRU");
  converters["LSTM"] = recurrentLayer("CommonLSTM");
  converters["RNN"] = recurrentLayer("CommonRNN");
}

} // namespace opforge::npu::importer
