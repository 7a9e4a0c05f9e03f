// Attention and the recurrent layers. Only their shapes are known, so whatever
// decides no shape is left out.

#include "opforge/ops/import/onnx/converters/Families.h"

namespace opforge::npu::importer {
namespace {

Status convertAttention(Node &node) {
  constexpr size_t kPastKey = 4;
  constexpr size_t kPastValue = 5;
  node.ignore({"is_causal", "qk_matmul_output_mode", "scale", "softcap",
               "softmax_precision"});
  std::vector inputs{node.input(0), node.input(1), node.input(2)};
  if (node.hasInput(kPastKey) || node.hasInput(kPastValue))
    inputs.insert(inputs.end(), {node.input(kPastKey), node.input(kPastValue)});
  return node.give(
      node.results("ScaledDotProductAttention", inputs,
                   {{"q_num_heads", node.getInt("q_num_heads", 0)},
                    {"kv_num_heads", node.getInt("kv_num_heads", 0)}}));
}

Converter recurrent(const char *name) {
  return [=](Node &node) {
    node.ignore({"activation_alpha", "activation_beta", "activations", "clip",
                 "input_forget", "linear_before_reset"});
    Attributes attributes{{"direction", node.getString("direction", "forward")},
                          {"layout", node.getInt("layout", 0)}};
    if (node.hasAttr("hidden_size"))
      attributes.set("hidden_size", node.getInt("hidden_size"));
    return node.give(node.results(
        name, {node.input(0), node.input(1), node.input(2)}, attributes));
  };
}

} // namespace

void registerSequenceConverters(Converters &converters) {
  converters["Attention"] = convertAttention;
  converters["GRU"] = recurrent("CommonGRU");
  converters["LSTM"] = recurrent("CommonLSTM");
  converters["RNN"] = recurrent("CommonRNN");
}

} // namespace opforge::npu::importer
