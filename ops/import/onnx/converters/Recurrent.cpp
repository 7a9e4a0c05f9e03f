// LSTM, GRU and RNN. Only their shapes are known, so whatever decides none is
// left out.

#include "opforge/ops/import/onnx/Converters.h"

namespace opforge::npu::importer {

static Converter recurrent(const char *name) {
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

void registerRecurrentConverters(Converters &converters) {
  converters["GRU"] = recurrent("CommonGRU");
  converters["LSTM"] = recurrent("CommonLSTM");
  converters["RNN"] = recurrent("CommonRNN");
}

} // namespace opforge::npu::importer
