// Attention. Only its shapes are known, so whatever decides none is left out.

#include "opforge/ops/import/onnx/Converters.h"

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

} // namespace

void registerAttentionConverters(Converters &converters) {
  converters["Attention"] = convertAttention;
}

} // namespace opforge::npu::importer
