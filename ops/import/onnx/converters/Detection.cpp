// The operators on boxes in images.

#include "opforge/ops/import/onnx/Converters.h"

namespace opforge::npu::importer {
namespace {

Status convertNonMaxSuppression(Node &node) {
  llvm::SmallVector<Tensor, 5> inputs{
      node.widen(node.input(0)), node.widen(node.input(1)),
      node.hasInput(2) ? node.input(2) : node.scalar(0),
      node.hasInput(3) ? node.input(3) : node.scalar(0, DType::F32)};
  if (node.hasInput(4))
    inputs.push_back(node.input(4));
  return node.give(
      node.op("NonMaxSuppressionV6", inputs,
              {{"center_point_box", node.getBool("center_point_box")}}));
}

Status convertRoiAlign(Node &node) {
  std::string mode =
      node.getString("coordinate_transformation_mode",
                     node.opset() < 16 ? "output_half_pixel" : "half_pixel");
  if (mode != "half_pixel" && mode != "output_half_pixel")
    return makeError("'coordinate_transformation_mode' is {:?}, expected "
                     R"("half_pixel" or "output_half_pixel")",
                     mode);
  const Tensor &x = node.input(0);
  Tensor y = node.op("ROIAlign",
                     {node.widen(x), node.widen(node.input(1)), node.input(2)},
                     {{"pooled_height", node.getInt("output_height", 1)},
                      {"pooled_width", node.getInt("output_width", 1)},
                      {"spatial_scale", node.getFloat("spatial_scale", 1)},
                      {"sampling_ratio", node.getInt("sampling_ratio", 0)},
                      {"mode", node.getString("mode", "avg")},
                      {"aligned", mode == "half_pixel"}});
  return node.give(node.cast(y, x.dtype()));
}

Status convertMaxRoiPool(Node &node) {
  Ints pooled = node.getInts("pooled_shape");
  if (pooled.size() != 2)
    return makeError("'pooled_shape' is {}, expected a height and a width",
                     pooled);
  const Tensor &x = node.input(0);
  Tensor y = node.op("ROIPooling", {node.widen(x), node.widen(node.input(1))},
                     {{"pooled_height", pooled[0]},
                      {"pooled_width", pooled[1]},
                      {"spatial_scale", node.getFloat("spatial_scale", 1)}});
  return node.give(node.cast(y, x.dtype()));
}

} // namespace

void registerDetectionConverters(Converters &converters) {
  converters["MaxRoiPool"] = convertMaxRoiPool;
  converters["NonMaxSuppression"] = convertNonMaxSuppression;
  converters["RoiAlign"] = convertRoiAlign;
}

} // namespace opforge::npu::importer
