// Shifting and reinterpreting bits.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Term.h"

namespace opforge::npu::importer {
namespace {

Status convertBitShift(Node &node) {
  std::string direction = node.getString("direction");
  if (direction != "LEFT" && direction != "RIGHT")
    return makeError(R"('direction' is {:?}, expected "LEFT" or "RIGHT")",
                     direction);
  const char *name = direction == "LEFT" ? "LeftShift" : "RightShift";
  DType dtype = node.input(0).dtype();
  if (kindOf(dtype) != DTypeKind::Signed)
    return node.give(node.op(name, node.inputs()));
  // A negative count becomes one beyond the width.
  Term x(node, node.input(0));
  Term places = Term(node, node.input(1)).to(DType::I64).to(DType::UI64);
  Term bits = x.to(DType::I64).to(DType::UI64);
  if (direction == "LEFT")
    return node.give(bits.apply(name, places).to(dtype));
  // Inverted, a negative number has the zeros that a shift brings in.
  Term sign = (x < 0).select(bits.like(~uint64_t{0}), bits.like(0));
  return node.give(bits.apply("BitwiseXor", sign)
                       .apply(name, places)
                       .apply("BitwiseXor", sign)
                       .to(dtype));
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
