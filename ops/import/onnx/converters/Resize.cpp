// The operators that resample.

#include "opforge/infershape/values/Values.h"
#include "opforge/ops/import/onnx/Converters.h"

namespace opforge::npu::importer {
namespace {

/// Our op's way to leave an operand out.
Tensor none(Node &node, DType dtype) { return node.constant(dtype, 0, {}); }

/// Integers are interpolated as floats, and then round and saturate, as in
/// ONNX's reference.
Status resize(Node &node, const Tensor &roi, const Tensor &scales,
              const Tensor &sizes, const Attributes &attributes) {
  const Tensor &x = node.input(0);
  DTypeKind kind = kindOf(x.dtype());
  if (kind == DTypeKind::Float ||
      node.getString("mode", "nearest") == "nearest")
    return node.give(node.op("Resize", {x, roi, scales, sizes}, attributes));
  if (kind == DTypeKind::Bool || storageBits(x.dtype()) > 32)
    node.cannotRun("interpolating {} is not supported", x.dtype());
  DType real = storageBits(x.dtype()) < 32 ? DType::F32 : DType::F64;
  auto [least, most] = rangeOf(x.dtype());
  Tensor y = node.op(
      "Round",
      node.op("Resize", {node.cast(x, real), roi, scales, sizes}, attributes));
  return node.give(
      node.cast(node.op("ClipByValue",
                        {y, node.scalar(least, real), node.scalar(most, real)}),
                x.dtype()));
}

/// Also Resize in opset 10. The scales are an attribute before opset 9.
Status convertUpsample(Node &node) {
  Tensor scales;
  if (node.opset() >= 9) {
    scales = node.input(1);
  } else {
    Floats given = node.getFloats("scales");
    scales = node.constant(DType::F32, std::ssize(given),
                           llvm::to_vector_of<Scalar>(given));
  }
  return resize(node, none(node, DType::F32), scales, none(node, DType::I64),
                {{"mode", node.getString("mode", "nearest")},
                 {"coordinate_transformation_mode", "asymmetric"},
                 {"nearest_mode", "simple"}});
}

Status convertResize(Node &node) {
  if (node.opset() < 11)
    return convertUpsample(node);
  Attributes attributes;
  for (const char *name : {"mode", "coordinate_transformation_mode",
                           "nearest_mode", "keep_aspect_ratio_policy"})
    if (node.hasAttr(name))
      attributes.set(name, node.getString(name));
  for (const char *name : {"cubic_coeff_a", "extrapolation_value"})
    if (node.hasAttr(name))
      attributes.set(name, node.getFloat(name));
  for (const char *name : {"antialias", "exclude_outside"})
    if (node.hasAttr(name))
      attributes.set(name, node.getInt(name));
  if (node.hasAttr("axes"))
    attributes.set("axes", node.getInts("axes"));
  bool crops = node.getString("coordinate_transformation_mode", "") ==
               "tf_crop_and_resize";
  Tensor roi = crops ? node.input(1) : none(node, DType::F32);
  Tensor scales = node.hasInput(2) ? node.input(2) : none(node, DType::F32);
  Tensor sizes = node.hasInput(3) ? node.input(3) : none(node, DType::I64);
  return resize(node, roi, scales, sizes, attributes);
}

} // namespace

void registerResizeConverters(Converters &converters) {
  converters["Resize"] = convertResize;
  converters["Upsample"] = convertUpsample;
}

} // namespace opforge::npu::importer
