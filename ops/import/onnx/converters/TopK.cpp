// The best elements along an axis.

#include "opforge/ops/import/onnx/Converters.h"

namespace opforge::npu::importer {
namespace {

Converter argExtremum(const char *name) {
  return [name](Node &node) {
    return node.give(
        node.op(name, {node.input(0), node.scalar(node.getInt("axis", 0))},
                {{"keep_dims", node.getBool("keepdims", true)},
                 {"select_last_index", node.getBool("select_last_index")}}));
  };
}

Status convertTopK(Node &node) {
  Tensor k = node.opset() < 10 ? node.scalar(node.getInt("k")) : node.input(1);
  return node.give(node.results("TopKV2", {node.input(0), k},
                                {{"dim", node.getInt("axis", -1)},
                                 {"largest", node.getBool("largest", true)},
                                 {"sorted", node.getBool("sorted", true)},
                                 {"indices_dtype", DType::I64}}));
}

} // namespace

void registerTopKConverters(Converters &converters) {
  converters["ArgMax"] = argExtremum("ArgMaxV2");
  converters["ArgMin"] = argExtremum("ArgMin");
  converters["TopK"] = convertTopK;
}

} // namespace opforge::npu::importer
