// Softmax and the normalizations.

#include "opforge/ops/import/onnx/Converters.h"

#include <llvm/ADT/Sequence.h>

namespace opforge::npu::importer {
namespace {

Converter softmax(const char *name) {
  return [name](Node &node) -> Status {
    bool flattens = node.opset() < 13;
    Ints axes{node.getInt("axis", flattens ? 1 : -1)};
    if (const Tensor &x = node.input(0);
        flattens && axes.front() != -1 && !x.shape().hasRank()) {
      // This fails for an axis one past the last, which Flatten would take.
      node.sizeOf(x, axes.front());
      Tensor rows = node.op("Flatten", x, {{"axis", axes.front()}});
      return node.give(node.reshape(node.op(name, rows), node.shapeOf(x)));
    }
    if (flattens && axes.front() != -1) {
      OPFORGE_ASSIGN(int64_t first, node.axisOf(node.input(0), axes.front()));
      auto rest = llvm::seq<int64_t>(first, node.input(0).shape().rank());
      axes.assign(rest.begin(), rest.end());
    }
    return node.give(node.op(name, node.input(0), {{"axes", axes}}));
  };
}

double readEpsilon(Node &node) { return node.getFloat("epsilon", 1e-5F); }

/// The first `count` inputs, with the parameters in a type that goes with `x`.
std::vector<Tensor> operandsOf(Node &node, size_t count) {
  DType dtype = node.input(0).dtype();
  std::vector<Tensor> operands;
  operands.reserve(count);
  for (size_t index = 0; index < count; ++index) {
    const Tensor &input = node.input(index);
    operands.push_back(input.dtype() == dtype
                           ? input
                           : node.cast(input, accumulatorOf(dtype)));
  }
  return operands;
}

/// The statistics are computed in f32 at least, whatever `stash_type` says.
Status convertLayerNorm(Node &node) {
  DType stashType = node.getDType("stash_type", DType::F32);
  std::vector<Tensor> operands = operandsOf(node, node.hasInput(2) ? 3 : 2);
  if (!node.hasInput(2))
    operands.push_back(node.scalar(0, accumulatorOf(node.input(0).dtype())));
  std::vector<Tensor> results =
      node.results("LayerNormV3", operands,
                   {{"begin_norm_axis", node.getInt("axis", -1)},
                    {"epsilon", readEpsilon(node)}});
  for (size_t index = 1; index < results.size(); ++index)
    if (node.wantsOutput(index))
      results[index] = node.cast(results[index], stashType);
  return node.give(std::move(results));
}

/// The result has the type of the scale.
Status convertRmsNorm(Node &node) {
  node.ignore({"stash_type"});
  Tensor x = node.input(0);
  Tensor scale = node.input(1);
  DType dtype = scale.dtype();
  if (x.dtype() != dtype) {
    DType wide = dtype == DType::F64 ? dtype : accumulatorOf(x.dtype());
    x = node.cast(x, wide);
    scale = node.cast(scale, wide);
  }
  return node.give(
      node.cast(node.op("RmsNorm", {x, scale},
                        {{"begin_norm_axis", node.getInt("axis", -1)},
                         {"epsilon", readEpsilon(node)}}),
                dtype));
}

Status convertInstanceNorm(Node &node) {
  return node.give(node.op("InstanceNorm", operandsOf(node, 3),
                           {{"epsilon", readEpsilon(node)}}));
}

Status convertGroupNorm(Node &node) {
  node.ignore({"stash_type"});
  int64_t groups = node.getInt("num_groups");
  std::vector<Tensor> operands = operandsOf(node, 3);
  // The scale and the bias once had an element for each group.
  if (node.opset() < 21 && groups > 0) {
    Tensor channels = node.sizeOf(operands[0], 1);
    Tensor split = node.concat(
        {node.ints(groups), node.op("Div", {channels, node.ints(groups)})});
    for (Tensor &parameter : llvm::drop_begin(operands))
      parameter = node.reshape(
          node.op("BroadcastTo", {node.unsqueeze(parameter, {1}), split}),
          channels);
  }
  return node.give(
      node.op("GroupNorm", operands,
              {{"num_groups", groups}, {"eps", readEpsilon(node)}}));
}

Status convertBatchNorm(Node &node) {
  node.ignore({"momentum"});
  bool givesStatistics =
      llvm::any_of(llvm::seq<size_t>(node.numOutputs()), [&](size_t index) {
        return index > 0 && node.wantsOutput(index);
      });
  if (node.getBool("training_mode") || givesStatistics) {
    node.cannotRun("it is in training mode, and only inference is supported");
    for (size_t index = 1; index < node.numOutputs(); ++index)
      node.setOutput(index, node.input(3));
  }
  double epsilon = readEpsilon(node);
  std::vector<Tensor> operands = operandsOf(node, 5);
  const Shape &shape = node.input(0).shape();
  if (node.getBool("spatial", true) && (!shape.hasRank() || shape.rank() != 1))
    return node.give(node.op("BNInfer", operands, {{"epsilon", epsilon}}));

  // Each element of a sample has statistics of its own.
  for (Tensor &operand : operands)
    operand = node.widen(operand);
  Tensor spread = node.op(
      "Sqrt",
      node.op("Add", {operands[4], node.scalar(epsilon, operands[4].dtype())}));
  Tensor factor = node.op("Div", {operands[1], spread});
  Tensor scaled =
      node.op("Mul", {node.op("Sub", {operands[0], operands[3]}), factor});
  return node.give(
      node.cast(node.op("Add", {scaled, operands[2]}), node.input(0).dtype()));
}

} // namespace

void registerNormConverters(Converters &converters) {
  converters["BatchNormalization"] = convertBatchNorm;
  converters["GroupNormalization"] = convertGroupNorm;
  converters["InstanceNormalization"] = convertInstanceNorm;
  converters["LayerNormalization"] = convertLayerNorm;
  converters["LogSoftmax"] = softmax("LogSoftmaxV2");
  converters["LpNormalization"] =
      forwarding("LpNormalize", {{"p", 2}, {"axis", -1}});
  converters["RMSNormalization"] = convertRmsNorm;
  converters["Softmax"] = softmax("SoftmaxV2");
}

} // namespace opforge::npu::importer
