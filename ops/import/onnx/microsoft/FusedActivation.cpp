// onnxruntime's activations, alone or after a bias, a product or a convolution.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Operands.h"

#include <llvm/ADT/Sequence.h>

namespace opforge::npu::importer {
namespace {

Converter biasedGelu(const char *approximate) {
  return [=](Node &node) {
    const Tensor &x = node.input(0);
    Tensor y = node.op("GeluV2", addOptional(node, node.widen(x), 1),
                       {{"approximate", approximate}});
    return node.give(node.cast(y, x.dtype()));
  };
}

/// The first half of the last axis, times the Gelu of the second.
Status convertBiasSplitGelu(Node &node) {
  const Tensor &x = node.input(0);
  std::vector<Tensor> halves = node.results(
      "Split", {node.scalar(-1), addOptional(node, node.widen(x), 1)},
      {{"num_split", 2}});
  OPFORGE_TRY(node.getStatus());
  return node.give(node.cast(
      node.op("Mul", {halves[0], node.op("GeluV2", halves[1])}), x.dtype()));
}

Status convertBiasAdd(Node &node) {
  const Tensor &x = node.input(0);
  return node.give(node.cast(
      addOptional(node, addOptional(node, node.widen(x), 1), 2), x.dtype()));
}

struct FusableActivation {
  std::string_view name;
  /// Our operator's attributes, in the order of the node's parameters.
  std::vector<const char *> parameters;
};

/// The attribute `activation` of `x`. Parameters that it does not take are
/// ignored.
Result<Tensor> applyActivation(Node &node, const Tensor &x,
                               const Floats &given) {
  static const std::vector<FusableActivation> kFusable{
      {"Clip", {"min", "max"}},
      {"Elu", {"alpha"}},
      {"HardSigmoid", {"alpha", "beta"}},
      {"HardSwish"},
      {"LeakyRelu", {"negative_slope"}},
      {"Relu"},
      {"Selu", {"alpha", "gamma"}},
      {"Sigmoid"},
      {"Softplus"},
      {"Softsign"},
      {"Tanh"},
      {"ThresholdedRelu", {"alpha"}}};
  std::string name = node.getString("activation", "");
  auto found = std::ranges::find(kFusable, name, &FusableActivation::name);
  if (found == kFusable.end()) {
    if (!name.empty())
      node.cannotRun("the activation '{}' is not supported", name);
    return x;
  }
  if (given.size() < found->parameters.size())
    return makeError("the activation '{}' has {} parameters, expected {}", name,
                     given.size(), found->parameters.size());
  if (name == "Clip")
    return node.op("ClipByValue", {x, node.scalar(given[0], x.dtype()),
                                   node.scalar(given[1], x.dtype())});
  Attributes attributes;
  for (auto [parameter, value] : llvm::zip(found->parameters, given))
    attributes.set(parameter, value);
  return node.op(name, x, attributes);
}

/// The first three inputs, as far as they are given, in f32 at least.
std::vector<Tensor> widenOperands(Node &node) {
  std::vector operands{node.widen(node.input(0)), node.widen(node.input(1))};
  if (node.hasInput(2))
    operands.push_back(node.widen(node.input(2)));
  return operands;
}

/// A fourth input is added before the activation.
Status convertFusedConv(Node &node) {
  Tensor sums =
      addOptional(node, convertAs(node, "Conv", widenOperands(node)), 3);
  OPFORGE_ASSIGN(
      Tensor y, applyActivation(node, sums,
                                node.getFloats("activation_params", Floats())));
  return node.give(node.cast(y, node.input(0).dtype()));
}

Status convertFusedGemm(Node &node) {
  Floats parameters;
  for (const char *name :
       {"activation_alpha", "activation_beta", "activation_gamma"})
    if (node.hasAttr(name))
      parameters.push_back(node.getFloat(name));
  OPFORGE_ASSIGN(Tensor y,
                 applyActivation(node,
                                 convertAs(node, "Gemm", widenOperands(node)),
                                 parameters));
  return node.give(node.cast(y, node.input(0).dtype()));
}

/// `transBatch` moves the first axis behind the batch, and `trans` then swaps
/// the last two. Neither changes a vector.
Result<Tensor> arrangeFactor(Node &node, size_t index,
                             const std::string &name) {
  Tensor x = node.widen(node.input(index));
  bool movesFirst = node.getBool("transBatch" + name);
  bool swapsLast = node.getBool("trans" + name);
  if (!movesFirst && !swapsLast)
    return x;
  OPFORGE_ASSIGN(size_t rank, node.rankOf(x));
  if (rank < 2)
    return x;
  auto order = llvm::to_vector(llvm::seq<int64_t>(0, rank));
  if (movesFirst)
    std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
  if (swapsLast)
    std::swap(order[rank - 2], order[rank - 1]);
  return node.transpose(x, order);
}

Status convertFusedMatMul(Node &node) {
  OPFORGE_ASSIGN(Tensor a, arrangeFactor(node, 0, "A"));
  OPFORGE_ASSIGN(Tensor b, arrangeFactor(node, 1, "B"));
  Tensor y = multiplyMatrices(node, a, b);
  if (double alpha = node.getFloat("alpha", 1); alpha != 1)
    y = node.op("Mul", {y, node.scalar(alpha, y.dtype())});
  return node.give(node.cast(y, node.input(0).dtype()));
}

} // namespace

void registerFusedActivationConverters(Converters &converters) {
  converters["com.microsoft.BiasAdd"] = convertBiasAdd;
  converters["com.microsoft.BiasGelu"] = biasedGelu("none");
  converters["com.microsoft.BiasSplitGelu"] = convertBiasSplitGelu;
  converters["com.microsoft.FastGelu"] = biasedGelu("tanh");
  converters["com.microsoft.FusedConv"] = convertFusedConv;
  converters["com.microsoft.FusedGemm"] = convertFusedGemm;
  converters["com.microsoft.FusedMatMul"] = convertFusedMatMul;
  converters["com.microsoft.Gelu"] = sameAs("GeluV2");
  converters["com.microsoft.QuickGelu"] =
      forwarding("Swish", {{"alpha", 1.702F, "scale"}});
}

} // namespace opforge::npu::importer
