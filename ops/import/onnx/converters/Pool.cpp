// The maximum, the mean or the norm of each window, or of a whole plane.

#include "opforge/infershape/common/SlidingWindow.h"
#include "opforge/infershape/ops/nn/MatMul.h"
#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/SlidingWindow.h"
#include "opforge/ops/import/onnx/common/Term.h"

namespace opforge::npu::importer {
namespace {

/// (count * pool(|x|^p))^(1/p)
Result<Tensor> pooledNorm(Node &node, const Tensor &x, double count,
                          llvm::function_ref<Tensor(const Tensor &)> pool) {
  int64_t p = node.getInt("p", 2);
  if (p < 1)
    return makeError("'p' is {}, expected at least 1", p);
  Term powers = Term(node, node.widen(x)).apply("Abs");
  if (p > 1)
    powers = p == 2 ? powers * powers : powers.apply("Pow", powers.like(p));
  Term norm = Term(node, pool(powers)) * count;
  if (p > 1)
    norm = p == 2 ? norm.apply("Sqrt")
                  : norm.apply("Pow", norm.like(1 / static_cast<double>(p)));
  return norm.to(x.dtype());
}

/// Every window is to count all of its taps, so the room that `ceil_mode` gives
/// the last one becomes padding.
Status convertLpPool(Node &node, const Tensor &x, WindowAttrs &window) {
  Attributes &attributes = window.attributes;
  auto listOf = [&](const char *name, size_t count, int64_t absent) {
    const AttrValue *given = attributes.find(name);
    return given ? std::get<Ints>(*given) : Ints(count, absent);
  };
  Ints taps = listOf("ksize", 0, 1);
  Ints pads = listOf("pads", 2 * taps.size(), 0);
  double count = 1;
  for (size_t axis = 0; axis < taps.size(); ++axis) {
    count *= static_cast<double>(taps[axis]);
    int64_t &high = pads[2 * axis + 1];
    Dim room =
        min(Dim(high) + listOf("strides", taps.size(), 1)[axis] - 1,
            (Dim(taps[axis]) - 1) * listOf("dilations", taps.size(), 1)[axis]);
    // The pool refuses whatever is negative or overflows here.
    if (high >= 0 && (room >= 0).isProven())
      high = room.value();
  }
  if (node.getBool("ceil_mode") && !attributes.find("auto_pad"))
    attributes.set("pads", pads);
  attributes.set("ceil_mode", false);
  attributes.set("count_include_pad", true);
  OPFORGE_ASSIGN(Tensor y,
                 pooledNorm(node, x, count, [&](const Tensor &powers) {
                   return window.collapse(
                       node.op(window.isVolume() ? "AvgPool3D" : "AvgPool",
                               window.expand(powers), attributes));
                 }));
  return node.give(node.cast(y, node.input(0).dtype()));
}

Status convertPool(Node &node) {
  size_t rank = kFirstSpatialAxis + node.getInts("kernel_shape").size();
  Tensor x = inSupportedType(node, node.input(0), kProductTypes);
  if (x.shape().hasRank() && x.shape().rank() != rank)
    return makeError(
        "'kernel_shape' is {}, expected one entry for each spatial axis of {}",
        node.getInts("kernel_shape"), x.shape());
  OPFORGE_ASSIGN(WindowAttrs window, WindowAttrs::read(node, rank));
  OPFORGE_TRY(window.copyList("kernel_shape", "ksize", 1));
  window.attributes.set("ceil_mode", node.getBool("ceil_mode"));

  if (node.type() == "LpPool")
    return convertLpPool(node, x, window);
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
  if (!results.empty() && x.dtype() != node.input(0).dtype())
    results.front() = node.cast(results.front(), node.input(0).dtype());
  return node.give(std::move(results));
}

Converter reducePlanes(const char *name) {
  return [=](Node &node) -> Status {
    const Tensor &x = node.input(0);
    if (x.shape().hasRank() && x.shape().rank() < kFirstSpatialAxis)
      return makeError("has an input of rank {}, expected at least 2",
                       x.shape().rank());
    Tensor axes = node.axesOf(x, kFirstSpatialAxis);
    auto reduce = [&](const Tensor &planes) {
      return node.op(name, {planes, axes},
                     {{"keep_dims", true}, {"noop_with_empty_axes", true}});
    };
    if (node.type() != "GlobalLpPool")
      return node.give(reduce(x));
    OPFORGE_ASSIGN(Tensor norm, pooledNorm(node, x, 1, reduce));
    return node.give(norm);
  };
}

} // namespace

void registerPoolConverters(Converters &converters) {
  converters["AveragePool"] = convertPool;
  converters["LpPool"] = convertPool;
  converters["GlobalLpPool"] = reducePlanes("ReduceSum");
  converters["MaxPool"] = convertPool;
  converters["GlobalAveragePool"] = reducePlanes("ReduceMean");
  converters["GlobalMaxPool"] = reducePlanes("ReduceMax");
}

} // namespace opforge::npu::importer
