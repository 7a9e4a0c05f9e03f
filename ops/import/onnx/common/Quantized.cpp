#include "opforge/ops/import/onnx/common/Quantized.h"

#include "opforge/ops/import/onnx/common/Operands.h"

namespace opforge::npu::importer {
namespace {

constexpr int kNibbleValues = 16;

Tensor limitTo(Node &node, const Tensor &x, double least, double most) {
  return node.op("ClipByValue", {x, node.scalar(least, x.dtype()),
                                 node.scalar(most, x.dtype())});
}

/// The magnitudes are 0 to 2 in halves, 2 to 4 in ones, and 6. Their codes
/// count up, so rounding the code to even rounds the number to even.
Tensor encodeFloat4(Node &node, const Tensor &x) {
  auto number = [&](double value) { return node.scalar(value, x.dtype()); };
  Tensor size = node.op("Abs", x);
  Tensor code = number(7);
  for (auto [slope, offset] : {std::pair(2.0, 0.0), {1.0, 2.0}, {0.5, 4.0}}) {
    Tensor steps = node.op("Round", node.op("Mul", {size, number(slope)}));
    code = node.op("Minimum", {code, node.op("Add", {steps, number(offset)})});
  }
  // The reciprocal has the sign of a zero, too.
  Tensor isNegative = node.op(
      "Less", {node.op("Minimum", {x, node.op("Reciprocal", x)}), number(0)});
  return node.op("SelectV2",
                 {isNegative, node.op("Add", {code, number(8)}), code});
}

} // namespace

Tensor toReal(Node &node, const Tensor &x) {
  return DTypeSet::fourBit().contains(x.dtype())
             ? decodeNibbles(node, node.op("UnpackNibbles", x), x.dtype())
             : node.cast(x, DType::F32);
}

Tensor decodeNibbles(Node &node, const Tensor &bits, DType dtype) {
  if (dtype == DType::UI4)
    return node.cast(bits, DType::F32);
  llvm::SmallVector<Scalar, kNibbleValues> numbers;
  for (uint64_t code = 0; code < kNibbleValues; ++code)
    numbers.emplace_back(toDouble(decodeScalar(code, dtype)));
  return node.gather(node.constant(DType::F32, kNibbleValues, numbers),
                     node.cast(bits, DType::I32));
}

Tensor toFourBits(Node &node, const Tensor &x, DType dtype) {
  Tensor code = x;
  if (dtype == DType::F4E2M1FN)
    code = encodeFloat4(node,
                        x.dtype() == DType::F64 ? x : node.cast(x, DType::F32));
  return node.op("PackNibbles",
                 node.cast(node.cast(code, DType::I32), DType::UI8),
                 {{"dst_type", dtype}});
}

Tensor unpackFields(Node &node, const Tensor &bytes, int64_t bits) {
  constexpr int64_t kByteValues = 256;
  if (bits == 8)
    return node.cast(bytes, DType::F32);
  std::vector<Scalar> table;
  for (int64_t byte = 0; byte < kByteValues; ++byte)
    for (int64_t shift = 0; shift < 8; shift += bits)
      table.emplace_back((byte >> shift) % (int64_t{1} << bits));
  Tensor fields =
      node.gather(node.constant(DType::F32, {kByteValues, 8 / bits}, table),
                  node.cast(bytes, DType::I32));
  return replaceAxes(node, fields, -2, 2, node.ints(-1));
}

Tensor simplifyParameter(Node &node, const Tensor &parameter) {
  return !hasRank(parameter, 0) && parameter.shape().numElements().is(1)
             ? node.reshape(parameter, node.ints({}))
             : parameter;
}

Tensor repeatBlocks(Node &node, const Tensor &parameter, const Tensor &x,
                    int64_t axis, int64_t block) {
  Tensor positions = node.countTo(node.sizeOf(x, axis));
  return node.op("GatherV2",
                 {parameter, node.op("Div", {positions, node.scalar(block)}),
                  node.scalar(axis)});
}

Tensor centre(Node &node, const Tensor &x, const Tensor &zero) {
  Tensor real = toReal(node, x);
  return zero.value
             ? node.op("Sub",
                       {real, simplifyParameter(node, toReal(node, zero))})
             : real;
}

Tensor dequantizeInput(Node &node, size_t first) {
  return node.op(
      "Mul", {centre(node, node.input(first), optionalInput(node, first + 2)),
              simplifyParameter(node, toReal(node, node.input(first + 1)))});
}

Tensor roundTo(Node &node, const Tensor &x, const Tensor &zero, DType dtype,
               bool saturates) {
  Tensor y = kindOf(dtype) == DTypeKind::Float ? x : node.op("Round", x);
  if (zero.value)
    y = node.op("Add", {y, node.cast(zero, y.dtype())});
  if (DTypeSet::fp8().contains(dtype) && saturates) {
    double most = dtype == DType::F8E4M3FN ? 448 : 57344;
    y = limitTo(node, y, -most, most);
  }
  if (!DTypeSet::fourBit().contains(dtype))
    return node.cast(y, dtype);
  // Only a cast to whole bytes saturates.
  return toFourBits(node,
                    dtype == DType::UI4 ? limitTo(node, y, 0, 15)
                                        : limitTo(node, y, -8, 7),
                    dtype);
}

Tensor quantizeBy(Node &node, const Tensor &x, size_t scale) {
  Tensor zero = simplifyParameter(node, optionalInput(node, scale + 1));
  Tensor divisor = simplifyParameter(node, toReal(node, node.input(scale)));
  return roundTo(node, node.op("Div", {x, divisor}), zero,
                 (zero.value ? zero : node.input(0)).dtype());
}

Tensor multiplyQuantized(Node &node, const QuantizedMatrix &a,
                         const QuantizedMatrix &b, const Tensor &bias) {
  auto byRow = [&](const Tensor &parameter) {
    Tensor simple = simplifyParameter(node, parameter);
    return hasRank(simple, 1) ? node.unsqueeze(simple, {1}) : simple;
  };
  auto zeroOf = [&](const QuantizedMatrix &matrix) {
    return matrix.zero.value ? matrix.zero
                             : node.scalar(0, matrix.elements.dtype());
  };
  Tensor sums;
  if (DTypeSet::fp8().contains(a.elements.dtype()) ||
      DTypeSet::fp8().contains(b.elements.dtype()))
    sums = multiplyMatrices(node, centre(node, a.elements, byRow(a.zero)),
                            centre(node, b.elements, b.zero));
  else
    sums = node.op("MatMulInteger",
                   {a.elements, b.elements, zeroOf(a), zeroOf(b)});
  if (bias.value)
    sums = node.op("Add", {sums, bias});
  Tensor scale =
      node.op("Mul", {byRow(toReal(node, a.scale)),
                      simplifyParameter(node, toReal(node, b.scale))});
  return node.op("Mul", {toReal(node, sums), scale});
}

} // namespace opforge::npu::importer
