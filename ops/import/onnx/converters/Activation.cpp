// The common activations as operators, and the others as formulas.

#include "opforge/ops/import/onnx/converters/Families.h"

namespace opforge::npu::importer {
namespace {

/// `x` and a number, in that order.
Tensor with(Node &node, const char *name, const Tensor &x, double number) {
  return node.op(name, {x, node.scalar(number, x.dtype())});
}

/// Computes f16 and bf16 in f32.
Converter formula(Tensor (*build)(Node &, const Tensor &)) {
  return [build](Node &node) {
    const Tensor &x = node.input(0);
    return node.give(node.cast(build(node, node.widen(x)), x.dtype()));
  };
}

/// max(x, 0) + alpha * (exp(min(x, 0) / width) - 1). The difference is taken as
/// tanh(t / 2) * (exp(t) + 1), which keeps its precision near 0.
Tensor exponentialLinear(Node &node, const Tensor &x, double alpha,
                         double width = 1) {
  Tensor t = with(node, "Minimum", x, 0);
  if (width != 1)
    t = with(node, "Div", t, width);
  Tensor less = node.op("Mul", {node.op("Tanh", with(node, "Mul", t, 0.5)),
                                with(node, "Add", node.op("Exp", t), 1)});
  return node.op("Add", {node.op("Relu", x), with(node, "Mul", less, alpha)});
}

Tensor elu(Node &node, const Tensor &x) {
  return exponentialLinear(node, x, node.getFloat("alpha", 1));
}

Tensor celu(Node &node, const Tensor &x) {
  double alpha = node.getFloat("alpha", 1);
  return exponentialLinear(node, x, alpha, alpha);
}

Tensor selu(Node &node, const Tensor &x) {
  return with(node, "Mul",
              exponentialLinear(node, x, node.getFloat("alpha", 1.67326319F)),
              node.getFloat("gamma", 1.05070102F));
}

/// max(x, 0) + log(1 + exp(-|x|)), which cannot overflow. What the sum with 1
/// rounds away is put back to first order.
Tensor softplus(Node &node, const Tensor &x) {
  Tensor decay = node.op("Exp", node.op("Neg", node.op("Abs", x)));
  Tensor sum = with(node, "Add", decay, 1);
  Tensor lost = node.op("Sub", {decay, with(node, "Sub", sum, 1)});
  Tensor rest =
      node.op("Add", {node.op("Log", sum), node.op("Div", {lost, sum})});
  return node.op("Add", {node.op("Relu", x), rest});
}

Tensor softsign(Node &node, const Tensor &x) {
  return node.op("Div", {x, with(node, "Add", node.op("Abs", x), 1)});
}

Tensor mish(Node &node, const Tensor &x) {
  return node.op("Mul", {x, node.op("Tanh", softplus(node, x))});
}

Tensor swish(Node &node, const Tensor &x) {
  double alpha = node.getFloat("alpha", 1);
  return node.op(
      "Mul",
      {x, node.op("Sigmoid", alpha == 1 ? x : with(node, "Mul", x, alpha))});
}

Tensor thresholdedRelu(Node &node, const Tensor &x) {
  return node.op("SelectV2",
                 {with(node, "Greater", x, node.getFloat("alpha", 1)), x,
                  node.scalar(0, x.dtype())});
}

Status convertPRelu(Node &node) {
  const Tensor &x = node.input(0);
  if (kindOf(x.dtype()) == DTypeKind::Float)
    return node.give(node.op("PRelu", node.inputs()));
  return node.give(node.op("SelectV2", {with(node, "Less", x, 0),
                                        node.op("Mul", node.inputs()), x}));
}

/// Before opset 11 the bounds are f32 attributes, which f16 may not hold.
Tensor clipByAttributes(Node &node, const Tensor &x) {
  constexpr double kMost = std::numeric_limits<float>::max();
  return node.op("ClipByValue",
                 {x, node.scalar(node.getFloat("min", -kMost), x.dtype()),
                  node.scalar(node.getFloat("max", kMost), x.dtype())});
}

Status convertClip(Node &node) {
  if (node.opset() < 11)
    return formula(clipByAttributes)(node);
  Tensor x = node.input(0);
  auto bound = [&](size_t index) {
    const Tensor &given = node.input(index);
    return given.shape().hasRank() && given.shape().rank() == 0
               ? given
               : node.reshape(given, node.ints({}));
  };
  if (kindOf(x.dtype()) == DTypeKind::Float && node.hasInput(1) &&
      node.hasInput(2))
    return node.give(node.op("ClipByValue", {x, bound(1), bound(2)}));
  // An infinity for the missing bound would stop inference from following
  // sizes.
  if (node.hasInput(1))
    x = node.op("Maximum", {x, bound(1)});
  if (node.hasInput(2))
    x = node.op("Minimum", {x, bound(2)});
  return node.give(x);
}

} // namespace

void registerActivationConverters(Converters &converters) {
  converters["Celu"] = formula(celu);
  converters["Clip"] = convertClip;
  converters["Elu"] = formula(elu);
  converters["Gelu"] = [](Node &node) {
    return node.give(
        node.op("GeluV2", node.inputs(),
                {{"approximate", node.getString("approximate", "none")}}));
  };
  converters["HardSigmoid"] = [](Node &node) {
    return node.give(node.op("HardSigmoid", node.inputs(),
                             {{"alpha", node.getFloat("alpha", 0.2F)},
                              {"beta", node.getFloat("beta", 0.5)}}));
  };
  converters["HardSwish"] = sameAs("HardSwish");
  converters["LeakyRelu"] = [](Node &node) {
    return node.give(
        node.op("LeakyRelu", node.inputs(),
                {{"negative_slope", node.getFloat("alpha", 0.01F)}}));
  };
  converters["Mish"] = formula(mish);
  converters["PRelu"] = convertPRelu;
  converters["Selu"] = formula(selu);
  converters["Softplus"] = formula(softplus);
  converters["Softsign"] = formula(softsign);
  converters["Swish"] = formula(swish);
  converters["ThresholdedRelu"] = formula(thresholdedRelu);
}

} // namespace opforge::npu::importer
