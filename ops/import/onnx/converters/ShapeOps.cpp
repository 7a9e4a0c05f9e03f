// Constants, and the operators that read or change only a shape.

#include "opforge/ops/import/onnx/Converters.h"

namespace opforge::npu::importer {
namespace {

Status convertConstant(Node &node) {
  if (node.hasAttr("value_int"))
    return node.give(node.scalar(node.getInt("value_int")));
  if (node.hasAttr("value_ints"))
    return node.give(node.ints(node.getInts("value_ints")));
  if (node.hasAttr("value_float"))
    return node.give(node.scalar(node.getFloat("value_float"), DType::F32));
  if (node.hasAttr("value_floats")) {
    Floats numbers = node.getFloats("value_floats");
    return node.give(node.constant(DType::F32, std::ssize(numbers),
                                   llvm::to_vector_of<Scalar>(numbers)));
  }
  if (!node.hasAttr("value") && !node.getAttributes().empty())
    return node.unsupported("the attribute '{}' is not supported",
                            node.getAttributes().begin()->first);
  return node.give(node.getTensor("value"));
}

Status convertConstantOfShape(Node &node) {
  Tensor value = node.hasAttr("value") ? node.getTensor("value")
                                       : node.scalar(0, DType::F32);
  if (value.shape().hasRank() && value.shape().rank() > 1)
    value = node.reshape(value, node.ints({}));
  return node.give(node.op("Fill", {node.input(0), value}));
}

Status convertShape(Node &node) {
  Tensor sizes = node.shapeOf(node.input(0));
  if (node.hasAttr("start") || node.hasAttr("end"))
    sizes = node.slice(sizes, node.getInt("start", 0),
                       node.getInt("end", Interval().max));
  return node.give(sizes);
}

Status convertRange(Node &node) {
  // f16 and bf16 always count in f32.
  node.ignore({"stash_type"});
  DType dtype = node.input(0).dtype();
  auto bounds = llvm::map_to_vector<3>(node.inputs(), [&](const Tensor &bound) {
    return dtype == DType::I16 ? node.cast(bound, DType::I32)
                               : node.widen(bound);
  });
  return node.give(node.cast(node.op("Range", bounds), dtype));
}

/// The axes are an attribute before opset 13, and an input since.
std::optional<Ints> constantAxes(Node &node, std::optional<Ints> absent) {
  return node.hasInput(1) ? node.input(1).constants()
                          : node.getInts("axes", std::move(absent));
}

Status convertSqueeze(Node &node) {
  std::optional<Ints> axes = constantAxes(node, Ints());
  return node.give(axes ? node.squeeze(node.input(0), *axes)
                        : node.op("SqueezeV3", node.inputs()));
}

Status convertUnsqueeze(Node &node) {
  std::optional<Ints> axes = constantAxes(node, std::nullopt);
  return node.give(axes ? node.unsqueeze(node.input(0), *axes)
                        : node.op("UnsqueezeV3", node.inputs()));
}

} // namespace

void registerShapeOpsConverters(Converters &converters) {
  converters["Constant"] = convertConstant;
  converters["ConstantOfShape"] = convertConstantOfShape;
  converters["Flatten"] = forwarding("Flatten", {{"axis", 1}});
  converters["Range"] = convertRange;
  converters["Reshape"] = forwarding("Reshape", {{"allowzero", false}});
  converters["Shape"] = convertShape;
  converters["Size"] = sameAs("Size", {{"dtype", DType::I64}});
  converters["Squeeze"] = convertSqueeze;
  converters["Unsqueeze"] = convertUnsqueeze;
}

} // namespace opforge::npu::importer
