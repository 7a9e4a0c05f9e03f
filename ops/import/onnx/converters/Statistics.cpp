// Normalizations without parameters, and determinants.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Term.h"

namespace opforge::npu::importer {
namespace {

/// y = x / (bias + alpha * mean(x^2))^beta, over `size` neighbouring channels.
Status convertLrn(Node &node) {
  constexpr int64_t kMostChannels = 4096;
  int64_t size = node.getInt("size");
  if (size < 1 || size > kMostChannels)
    return makeError("'size' is {}, expected 1 to {}", size, kMostChannels);
  Term x(node, node.widen(node.input(0)));
  OPFORGE_ASSIGN(size_t rank, node.rankOf(x));
  if (rank < 2)
    return makeError("its input has rank {}, expected at least 2", rank);
  Ints pads(2 * rank, 0);
  pads[2] = (size - 1) / 2;
  pads[3] = size / 2;
  Tensor squares = node.op("Pad", {x * x, node.ints(pads)});
  Term sum(node, node.slice(squares, size - 1, Interval().max, 1));
  for (int64_t first = 0; first < size - 1; ++first)
    sum = sum + node.slice(squares, first, first - (size - 1), 1);
  Term base =
      sum * (node.getFloat("alpha", 1e-4F) / static_cast<double>(size)) +
      node.getFloat("bias", 1);
  return node.give((x / base.apply("Pow", node.getFloat("beta", 0.75)))
                       .to(node.input(0).dtype()));
}

Status convertMeanVarianceNormalization(Node &node) {
  Tensor axes = node.ints(node.getInts("axes", Ints{0, 2, 3}));
  auto mean = [&](const Tensor &x) {
    return Term(
        node, node.op("ReduceMean", {x, axes},
                      {{"keep_dims", true}, {"noop_with_empty_axes", false}}));
  };
  Term x(node, node.widen(node.input(0)));
  Term centred = x - mean(x);
  Term deviation =
      mean(centred * centred).apply("Sqrt") + node.getFloat("epsilon", 1e-9);
  return node.give((centred / deviation).to(node.input(0).dtype()));
}

Status convertDet(Node &node) {
  const Tensor &x = node.input(0);
  return node.give(
      node.cast(node.op("MatrixDeterminant", node.widen(x)), x.dtype()));
}

} // namespace

void registerStatisticsConverters(Converters &converters) {
  converters["Det"] = convertDet;
  converters["LRN"] = convertLrn;
  converters["MeanVarianceNormalization"] = convertMeanVarianceNormalization;
}

} // namespace opforge::npu::importer
