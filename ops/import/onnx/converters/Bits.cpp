// Shifting and reinterpreting bits.

#include "opforge/ops/import/onnx/Converters.h"

namespace opforge::npu::importer {
namespace {

Status convertBitShift(Node &node) {
  std::string direction = node.getString("direction");
  if (direction != "LEFT" && direction != "RIGHT")
    return makeError(R"('direction' is {:?}, expected "LEFT" or "RIGHT")",
                     direction);
  return node.give(
      node.op(direction == "LEFT" ? "LeftShift" : "RightShift", node.inputs()));
}

Status convertBitCast(Node &node) {
  return node.give(
      node.op("Bitcast", node.input(0), {{"type", node.getDType("to")}}));
}

} // namespace

void registerBitsConverters(Converters &converters) {
  converters["BitCast"] = convertBitCast;
  converters["BitShift"] = convertBitShift;
}

} // namespace opforge::npu::importer
