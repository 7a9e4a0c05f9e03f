// Linear quantization, as arithmetic in f32. The cast to an integer saturates.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Operands.h"
#include "opforge/ops/import/onnx/common/Quantized.h"

namespace opforge::npu::importer {
namespace {

constexpr size_t kScale = 1;
constexpr size_t kZeroPoint = 2;

/// How a node's scales and zero points meet its input: one for the tensor, one
/// for each position on an axis, or one for each block of them.
class Granularity {
public:
  static Result<Granularity> read(Node &node) {
    Granularity result(node);
    if (result.block < 0)
      return makeError("'block_size' is {}, expected at least 0", result.block);
    const Tensor &x = node.input(0);
    if (result.block == 0 || !x.shape().hasRank() ||
        node.input(kScale).shape().numElements().is(1))
      return result;
    OPFORGE_ASSIGN(result.axis, node.axisOf(x, result.axis));
    Dim size = x.shape()[result.axis];
    result.splitsAxis =
        x.shape().rank() < kMaxRank && mod(size, result.block).is(0);
    return result;
  }

  /// Whole blocks get an axis of their own, along which parameters broadcast.
  Tensor split(const Tensor &x) const {
    return splitsAxis ? replaceAxes(*node, x, axis, 1, node->ints({-1, block}))
                      : x;
  }
  Tensor join(const Tensor &y) const {
    return splitsAxis ? node->reshape(y, node->shapeOf(node->input(0))) : y;
  }

  /// An input as `dtype`, ready to broadcast to `split(x)`.
  Result<Tensor> spread(size_t input, DType dtype) const {
    const Tensor &x = node->input(0);
    const Tensor &given = node->input(input);
    Tensor parameter = simplifyParameter(
        *node, node->cast(DTypeSet::fourBit().contains(given.dtype())
                              ? toReal(*node, given)
                              : given,
                          dtype));
    if (hasRank(parameter, 0))
      return parameter;
    if (x.shape().hasRank())
      OPFORGE_TRY(node->axisOf(x, axis));
    Shape expected = block == 0 ? Shape::ofRank(1) : x.shape();
    if (parameter.shape().hasRank() && expected.hasRank() &&
        parameter.shape().rank() != expected.rank())
      return makeError(
          "input {} has rank {}, expected 0 or {} where 'block_size' is {}",
          input, parameter.shape().rank(), expected.rank(), block);
    if (splitsAxis)
      return node->unsqueeze(parameter, {axis + 1});
    if (block > 0)
      return repeatBlocks(*node, parameter, x, axis, block);
    return node->alongAxis(parameter.shape().hasRank()
                               ? parameter
                               : node->reshape(parameter, node->ints(-1)),
                           x, axis);
  }

private:
  explicit Granularity(Node &node)
      : node(&node), axis(node.getInt("axis", 1)),
        block(node.getInt("block_size", 0)) {}

  Node *node;
  int64_t axis;
  int64_t block;
  bool splitsAxis = false;
};

Status convertQuantize(Node &node) {
  bool hasZeroPoint = node.hasInput(kZeroPoint);
  DType dtype =
      node.getDType("output_dtype",
                    hasZeroPoint ? node.input(kZeroPoint).dtype() : DType::UI8);
  if (hasZeroPoint && node.input(kZeroPoint).dtype() != dtype)
    return makeError(
        "the zero point has element type {}, expected {} ('output_dtype')",
        node.input(kZeroPoint).dtype(), dtype);
  bool saturates = node.getBool("saturate", true);
  DType scaleType = node.input(kScale).dtype();
  DType precision = node.getDType(
      "precision",
      DTypeSet::floats().contains(scaleType) ? scaleType : DType::F32);

  OPFORGE_ASSIGN(Granularity parts, Granularity::read(node));
  OPFORGE_ASSIGN(Tensor scale, parts.spread(kScale, precision));
  Tensor x = parts.split(node.cast(node.input(0), precision));
  Tensor y = node.widen(node.op("Div", {x, scale}));
  Tensor zero;
  if (hasZeroPoint) {
    OPFORGE_ASSIGN(zero, parts.spread(kZeroPoint, y.dtype()));
  }
  y = parts.join(roundTo(node, y, zero, dtype, saturates));
  y.isTypeGuessed |= hasZeroPoint && node.input(kZeroPoint).isTypeGuessed;
  return node.give(y);
}

Status convertDequantize(Node &node) {
  DType dtype = node.getDType("output_dtype", node.input(kScale).dtype());
  OPFORGE_ASSIGN(Granularity parts, Granularity::read(node));
  Tensor x = parts.split(toReal(node, node.input(0)));
  if (node.hasInput(kZeroPoint)) {
    OPFORGE_ASSIGN(Tensor zero, parts.spread(kZeroPoint, DType::F32));
    x = node.op("Sub", {x, zero});
  }
  OPFORGE_ASSIGN(Tensor scale, parts.spread(kScale, DType::F32));
  return node.give(parts.join(node.cast(node.op("Mul", {x, scale}), dtype)));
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
                  {node.op("Equal", {range, number(0)}), number(255), range});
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
