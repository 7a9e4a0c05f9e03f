// Linear quantization, as arithmetic in f32. The cast to an integer saturates.

#include "opforge/ops/import/onnx/Converters.h"

namespace opforge::npu::importer {
namespace {

constexpr size_t kScale = 1;
constexpr size_t kZeroPoint = 2;

/// A scale or a zero point as `dtype`, ready to broadcast to `x`: one for the
/// tensor, one for each position on an axis, or one for each block of them.
Result<Tensor> spread(Node &node, size_t input, DType dtype) {
  int64_t axis = node.getInt("axis", 1);
  int64_t block = node.getInt("block_size", 0);
  if (block < 0)
    return makeError("'block_size' is {}, expected at least 0", block);
  const Tensor &x = node.input(0);
  Tensor parameter = node.cast(node.input(input), dtype);
  if (parameter.shape().hasRank() && parameter.shape().rank() == 0)
    return parameter;
  if (parameter.shape().numElements().is(1))
    return node.reshape(parameter, node.ints({}));
  if (x.shape().hasRank())
    OPFORGE_TRY(node.axisOf(x, axis));

  Shape expected = block == 0 ? Shape::ofRank(1) : x.shape();
  if (parameter.shape().hasRank() && expected.hasRank() &&
      parameter.shape().rank() != expected.rank())
    return makeError(
        "input {} has rank {}, expected 0 or {} where 'block_size' is {}",
        input, parameter.shape().rank(), expected.rank(), block);
  if (block == 0)
    return node.alongAxis(parameter.shape().hasRank()
                              ? parameter
                              : node.reshape(parameter, node.ints(-1)),
                          x, axis);
  Tensor positions = node.countTo(node.sizeOf(x, axis));
  return node.op("GatherV2",
                 {parameter, node.op("Div", {positions, node.scalar(block)}),
                  node.scalar(axis)});
}

Status checkQuantizedType(Node &node, DType dtype) {
  if (DTypeSet::fourBit().contains(dtype))
    return node.unsupported("quantization in {} is not supported", dtype);
  return {};
}

Status convertQuantize(Node &node) {
  bool hasZeroPoint = node.hasInput(kZeroPoint);
  DType dtype =
      node.getDType("output_dtype",
                    hasZeroPoint ? node.input(kZeroPoint).dtype() : DType::UI8);
  if (hasZeroPoint && node.input(kZeroPoint).dtype() != dtype)
    return makeError(
        "the zero point has element type {}, expected {} ('output_dtype')",
        node.input(kZeroPoint).dtype(), dtype);
  OPFORGE_TRY(checkQuantizedType(node, dtype));
  bool saturates = node.getBool("saturate", true);
  DType scaleType = node.input(kScale).dtype();
  DType precision = node.getDType(
      "precision",
      DTypeSet::floats().contains(scaleType) ? scaleType : DType::F32);

  OPFORGE_ASSIGN(Tensor scale, spread(node, kScale, precision));
  Tensor y =
      node.widen(node.op("Div", {node.cast(node.input(0), precision), scale}));
  bool isFp8 = DTypeSet::fp8().contains(dtype);
  if (!isFp8)
    y = node.op("Round", y);
  if (hasZeroPoint) {
    OPFORGE_ASSIGN(Tensor zero, spread(node, kZeroPoint, y.dtype()));
    y = node.op("Add", {y, zero});
  }
  if (isFp8 && saturates) {
    double most = dtype == DType::F8E4M3FN ? 448 : 57344;
    y = node.op("ClipByValue", {y, node.scalar(-most, y.dtype()),
                                node.scalar(most, y.dtype())});
  }
  return node.give(node.cast(y, dtype));
}

Status convertDequantize(Node &node) {
  DType dtype = node.getDType("output_dtype", node.input(kScale).dtype());
  OPFORGE_TRY(checkQuantizedType(node, node.input(0).dtype()));
  Tensor x = node.cast(node.input(0), DType::F32);
  if (node.hasInput(kZeroPoint)) {
    OPFORGE_ASSIGN(Tensor zero, spread(node, kZeroPoint, DType::F32));
    x = node.op("Sub", {x, zero});
  }
  OPFORGE_ASSIGN(Tensor scale, spread(node, kScale, DType::F32));
  return node.give(node.cast(node.op("Mul", {x, scale}), dtype));
}

/// Maps the range of `x`, widened to hold 0, onto that of ui8.
Status convertDynamicQuantize(Node &node) {
  const Tensor &x = node.input(0);
  auto number = [&](double value) { return node.scalar(value, x.dtype()); };
  auto extreme = [&](const char *reduction, const char *withZero) {
    return node.op(withZero, {node.op(reduction, {x, node.ints({})},
                                      {{"noop_with_empty_axes", false}}),
                              number(0)});
  };
  Tensor least = extreme("ReduceMin", "Minimum");
  Tensor range = node.op("Sub", {extreme("ReduceMax", "Maximum"), least});
  range = node.op("SelectV2",
                  {node.op("Equal", {range, number(0)}), number(1), range});
  Tensor scale = node.op("Div", {range, number(255)});
  auto quantize = [&](const Tensor &value) {
    return node.op("Round", node.op("Div", {value, scale}));
  };
  Tensor zero =
      node.op("Minimum", {quantize(node.op("Neg", least)), number(255)});
  return node.give({node.cast(node.op("Add", {quantize(x), zero}), DType::UI8),
                    scale, node.cast(zero, DType::UI8)});
}

} // namespace

void registerQuantizeConverters(Converters &converters) {
  converters["DequantizeLinear"] = convertDequantize;
  converters["DynamicQuantizeLinear"] = convertDynamicQuantize;
  converters["QuantizeLinear"] = convertQuantize;
}

} // namespace opforge::npu::importer
