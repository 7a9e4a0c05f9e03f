// The classification losses.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Term.h"

namespace opforge::npu::importer {
namespace {

/// loss[n, d...] = -logs[n, target[n, d...], d...] * weight[target[n, d...]]
Status giveLikelihoodLoss(Node &node, const Tensor &logs) {
  std::string reduction = node.getString("reduction", "mean");
  if (!llvm::is_contained({"none", "sum", "mean"}, reduction))
    return makeError(R"('reduction' is {:?}, expected "none", "sum" or "mean")",
                     reduction);
  Term target = Term(node, node.input(1)).to(DType::I64);
  // The target may not be smaller, as the indices of a gather may.
  Tensor sizes = node.shapeOf(logs);
  Tensor wanted = node.concat(
      {node.slice(sizes, 0, 1), node.slice(sizes, 2, Interval().max)});
  if (target.shape().hasRank() && logs.shape().hasRank() &&
      target.shape().rank() + 1 != logs.shape().rank())
    return makeError("the target has shape {}, expected {} without axis 1",
                     target.shape(), logs.shape());
  target = Term(node, node.reshape(target, wanted));

  std::optional<Term> isIgnored;
  if (node.hasAttr("ignore_index"))
    isIgnored = target.equals(node.getInt("ignore_index"));
  auto unlessIgnored = [&](const Term &x) {
    return isIgnored ? isIgnored->select(x.like(0), x) : x;
  };
  target = unlessIgnored(target);
  Term picked(node,
              node.squeeze(node.op("GatherElements",
                                   {logs, target.unsqueeze({1})}, {{"dim", 1}}),
                           {1}));
  Term weights(node, node.hasInput(2)
                         ? node.gather(node.widen(node.input(2)), target)
                         : node.op("Fill", {wanted, picked.like(1)}));
  Term loss = unlessIgnored(picked.apply("Neg") * weights);
  auto total = [&](const Term &x) {
    return Term(node, node.op("ReduceSum", {x, node.ints({})},
                              {{"noop_with_empty_axes", false}}));
  };
  if (reduction != "none")
    loss = total(loss);
  if (reduction == "mean")
    loss = loss / total(unlessIgnored(weights));
  return node.give(loss.to(node.input(0).dtype()));
}

Status convertCrossEntropy(Node &node) {
  const Tensor &scores = node.input(0);
  Tensor logs =
      node.op("LogSoftmaxV2", node.widen(scores), {{"axes", Ints{1}}});
  if (node.wantsOutput(1))
    node.setOutput(1, node.cast(logs, scores.dtype()));
  return giveLikelihoodLoss(node, logs);
}

} // namespace

void registerLossConverters(Converters &converters) {
  converters["NegativeLogLikelihoodLoss"] = [](Node &node) {
    return giveLikelihoodLoss(node, node.widen(node.input(0)));
  };
  converters["SoftmaxCrossEntropyLoss"] = convertCrossEntropy;
}

} // namespace opforge::npu::importer
