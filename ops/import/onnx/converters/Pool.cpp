// The maximum or the mean of each window, or of a whole plane.

#include "opforge/infershape/common/SlidingWindow.h"
#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/SlidingWindow.h"

namespace opforge::npu::importer {
namespace {

Status convertPool(Node &node) {
  OPFORGE_TRY(requireType(node, DTypeSet::all() - DTypeSet{DType::F64}));
  size_t rank = kFirstSpatialAxis + node.getInts("kernel_shape").size();
  const Tensor &x = node.input(0);
  if (x.shape().hasRank() && x.shape().rank() != rank)
    return makeError(
        "'kernel_shape' is {}, expected one entry for each spatial axis of {}",
        node.getInts("kernel_shape"), x.shape());
  OPFORGE_ASSIGN(WindowAttrs window, WindowAttrs::read(node, rank));
  OPFORGE_TRY(window.copyList("kernel_shape", "ksize", 1));
  window.attributes.set("ceil_mode", node.getBool("ceil_mode"));

  bool isMax = node.type() == "MaxPool";
  std::string name = fmt::format("{}Pool{}", isMax ? "Max" : "Avg",
                                 window.isVolume() ? "3D" : "");
  if (!isMax) {
    window.attributes.set("count_include_pad",
                          node.getBool("count_include_pad"));
  } else if (int64_t order = node.getInt("storage_order", 0);
             node.wantsOutput(1)) {
    name += "WithArgmax";
    window.attributes.set("storage_order", order);
  }
  std::vector<Tensor> results =
      node.results(name, window.expand(x), window.attributes);
  for (Tensor &result : results)
    result = window.collapse(result);
  return node.give(std::move(results));
}

Converter reducePlanes(const char *name) {
  return [=](Node &node) -> Status {
    const Tensor &x = node.input(0);
    if (x.shape().hasRank() && x.shape().rank() < kFirstSpatialAxis)
      return makeError("has an input of rank {}, expected at least 2",
                       x.shape().rank());
    Tensor axes = node.axesOf(x, kFirstSpatialAxis);
    return node.give(
        node.op(name, {x, axes},
                {{"keep_dims", true}, {"noop_with_empty_axes", true}}));
  };
}

} // namespace

void registerPoolConverters(Converters &converters) {
  converters["AveragePool"] = convertPool;
  converters["MaxPool"] = convertPool;
  converters["GlobalAveragePool"] = reducePlanes("ReduceMean");
  converters["GlobalMaxPool"] = reducePlanes("ReduceMax");
}

} // namespace opforge::npu::importer
