// The activations.

#include "opforge/ops/import/onnx/Converters.h"

namespace opforge::npu::importer {
namespace {

Status convertPRelu(Node &node) {
  const Tensor &x = node.input(0);
  if (kindOf(x.dtype()) == DTypeKind::Float)
    return node.give(node.op("PRelu", node.inputs()));
  return node.give(
      node.op("SelectV2", {node.op("Less", {x, node.scalar(0, x.dtype())}),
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
  Tensor x = node.input(0);
  if (node.opset() < 11)
    return node.give(
        node.cast(clipByAttributes(node, node.widen(x)), x.dtype()));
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

/// activation(A) * B, which must have one shape.
Converter gating(const char *activation) {
  return [=](Node &node) {
    const Tensor &gate = node.input(0);
    Tensor value = node.input(1);
    if (!meet(gate.shape(), value.shape()))
      return Status(makeError("'A' is {} and 'B' {}, expected one shape",
                              gate.desc, value.desc));
    value = node.op("BroadcastTo", {value, node.shapeOf(gate)});
    Tensor y = node.op("Mul", {convertAs(node, activation, {node.widen(gate)}),
                               node.widen(value)});
    return node.give(node.cast(y, gate.dtype()));
  };
}

} // namespace

void registerActivationConverters(Converters &converters) {
  converters["Celu"] = forwarding("Celu", {{"alpha", 1.0F}});
  converters["Clip"] = convertClip;
  converters["Elu"] = forwarding("Elu", {{"alpha", 1.0F}});
  converters["GeGLU"] = gating("Gelu");
  converters["Gelu"] = forwarding("GeluV2", {{"approximate", "none"}});
  converters["HardSigmoid"] =
      forwarding("HardSigmoid", {{"alpha", 0.2F}, {"beta", 0.5F}});
  converters["LeakyRelu"] =
      forwarding("LeakyRelu", {{"alpha", 0.01F, "negative_slope"}});
  converters["PRelu"] = convertPRelu;
  converters["Selu"] =
      forwarding("Selu", {{"alpha", 1.67326319F}, {"gamma", 1.05070102F}});
  converters["SwiGLU"] = gating("Swish");
  converters["Swish"] = forwarding("Swish", {{"alpha", 1.0F, "scale"}});
  converters["ThresholdedRelu"] =
      forwarding("ThresholdedRelu", {{"alpha", 1.0F}});
}

} // namespace opforge::npu::importer
