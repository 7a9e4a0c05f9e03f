// onnxruntime's operators on weights of a few bits, with a scale for each
// block.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Operands.h"
#include "opforge/ops/import/onnx/common/Quantized.h"

namespace opforge::npu::importer {
namespace {

Result<int64_t> readFieldBits(Node &node) {
  int64_t bits = node.getInt("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8)
    return makeError("'bits' is {}, expected 2, 4 or 8", bits);
  return bits;
}

/// The zero point of fields that are given none.
Tensor middleOfField(Node &node, int64_t bits) {
  return node.scalar(int64_t{1} << (bits - 1), DType::F32);
}

/// MatMulNBits' weights as [N, K]. Each of their rows is packed by itself, in
/// whole blocks.
Result<Tensor> decodeBlockWeights(Node &node) {
  enum Input : uint8_t { kWeights = 1, kScales, kZeros, kBlockIndices };
  OPFORGE_ASSIGN(int64_t bits, readFieldBits(node));
  OPFORGE_ASSIGN(int64_t depth, getCount(node, "K"));
  OPFORGE_ASSIGN(int64_t rows, getCount(node, "N"));
  OPFORGE_ASSIGN(int64_t block, getCount(node, "block_size"));
  if (DType dtype = node.input(kWeights).dtype(); dtype != DType::UI8)
    return makeError("'B' has element type {}, expected ui8", dtype);
  int64_t blocks = divideCeil(depth, block);
  auto asRows = [&](const Tensor &x, int64_t length) {
    return node.reshape(x, node.ints({rows, length}));
  };
  auto unpackRows = [&](size_t input, int64_t length) {
    Tensor bytes = asRows(node.input(input), divideCeil(length, 8 / bits));
    return node.slice(unpackFields(node, bytes, bits), 0, length, 1);
  };

  Tensor weights = unpackRows(kWeights, blocks * block);
  bool isScattered = node.hasInput(kBlockIndices);
  weights = isScattered
                ? node.slice(weights, 0, depth, 1)
                : node.reshape(weights, node.ints({rows, blocks, block}));
  auto spread = [&](const Tensor &parameter) {
    return isScattered
               ? node.gather(parameter,
                             node.slice(node.input(kBlockIndices), 0, depth), 1)
               : node.unsqueeze(parameter, {2});
  };
  Tensor zeros = middleOfField(node, bits);
  if (node.hasInput(kZeros))
    zeros = spread(node.input(kZeros).dtype() == DType::UI8
                       ? unpackRows(kZeros, blocks)
                       : asRows(toReal(node, node.input(kZeros)), blocks));
  weights = node.op(
      "Mul", {node.op("Sub", {weights, zeros}),
              spread(asRows(toReal(node, node.input(kScales)), blocks))});
  return node.slice(asRows(weights, -1), 0, depth, 1);
}

Status convertMatMulNBits(Node &node) {
  constexpr size_t kBias = 5;
  // It allows a lower precision than f32, and never asks for a higher one.
  node.ignore({"accuracy_level"});
  if (node.getBool("weight_prepacked"))
    node.cannotRun("'weight_prepacked' is set, which is not supported");
  const Tensor &a = node.input(0);
  OPFORGE_ASSIGN(Tensor weights, decodeBlockWeights(node));
  std::vector operands{node.widen(a), weights};
  if (node.hasInput(kBias))
    operands.push_back(node.widen(node.input(kBias)));
  return node.give(node.cast(
      node.op("BatchMatMul", operands, {{"adj_x2", true}}), a.dtype()));
}

/// What the 16 codes of bitsandbytes' FP4 or NF4 stand for.
Result<std::vector<double>> readBnb4Levels(Node &node) {
  int64_t kind = node.getInt("quant_type");
  if (kind == 1)
    return std::vector{-1.0,
                       -0.6961928009986877,
                       -0.5250730514526367,
                       -0.39491748809814453,
                       -0.28444138169288635,
                       -0.18477343022823334,
                       -0.09105003625154495,
                       0.0,
                       0.07958029955625534,
                       0.16093020141124725,
                       0.24611230194568634,
                       0.33791524171829224,
                       0.44070982933044434,
                       0.5626170039176941,
                       0.7229568362236023,
                       1.0};
  if (kind != 0)
    return makeError("'quant_type' is {}, expected 0 or 1", kind);
  std::vector<double> levels;
  for (double sign : {1, -1})
    for (double twelfths : {0.0, 0.0625, 8.0, 12.0, 4.0, 6.0, 2.0, 3.0})
      levels.push_back(sign * twelfths / 12);
  return levels;
}

/// The weights are [N, K] in one row of nibbles, the high one of a byte first.
Status convertMatMulBnb4(Node &node) {
  node.ignore({"training_mode"});
  OPFORGE_ASSIGN(int64_t depth, getCount(node, "K"));
  OPFORGE_ASSIGN(int64_t rows, getCount(node, "N"));
  OPFORGE_ASSIGN(int64_t block, getCount(node, "block_size"));
  OPFORGE_ASSIGN(std::vector<double> levels, readBnb4Levels(node));
  std::vector<Scalar> pairs;
  for (double high : levels)
    for (double low : levels)
      pairs.insert(pairs.end(), {high, low});
  int64_t count = rows * depth;
  int64_t blocks = divideCeil(count, block);
  Tensor bytes = node.reshape(node.input(1), node.ints(divideCeil(count, 2)));
  Tensor codes = node.gather(node.constant(DType::F32, {256, 2}, pairs),
                             node.cast(bytes, DType::I32));
  codes = node.reshape(codes, node.ints(-1));
  codes = node.op("Pad",
                  {codes, node.ints({0, blocks * block - count - count % 2})});
  Tensor weights = node.op(
      "Mul", {node.reshape(codes, node.ints({blocks, block})),
              node.reshape(node.widen(node.input(2)), node.ints({blocks, 1}))});
  weights = node.slice(node.reshape(weights, node.ints(-1)), 0, count);
  const Tensor &a = node.input(0);
  Tensor y =
      node.op("BatchMatMul",
              {node.widen(a), node.reshape(weights, node.ints({rows, depth}))},
              {{"adj_x2", node.getBool("transB", true)}});
  return node.give(node.cast(y, a.dtype()));
}

/// Gathers first, so that only the rows in use are decoded.
class BlockGather {
public:
  explicit BlockGather(Node &node) : node(node), data(node.input(0)) {}

  Status convert() {
    constexpr size_t kScales = 2;
    constexpr size_t kZeros = 3;
    OPFORGE_TRY(readAttributes());
    Tensor size = node.sizeOf(data, gatherAxis);
    Tensor given = node.cast(node.input(1), DType::I64);
    given = node.op("SelectV2",
                    {node.op("Less", {given, node.scalar(0)}),
                     node.op("Add", {given, node.squeeze(size, {0})}), given});
    Tensor most = node.squeeze(node.op("Sub", {size, node.ints(1)}), {0});
    indices =
        node.op("Minimum", {node.op("Maximum", {given, node.scalar(0)}), most});

    Tensor y = takeRows(data, indices);
    if (node.hasInput(kZeros))
      y = node.op("Sub", {y, takeParameter(node.input(kZeros), y)});
    else if (data.dtype() == DType::UI8)
      y = node.op("Sub", {y, middleOfField(node, bits)});
    y = node.op("Mul", {y, takeParameter(node.input(kScales), y)});

    // An index that is out of range gives zeros.
    Tensor isInside = node.op("Equal", {given, indices});
    for (int64_t axis = gatherAxis + 1; axis < rank(); ++axis)
      isInside = node.unsqueeze(isInside, {-1});
    y = node.op("SelectV2", {isInside, y, node.scalar(0, DType::F32)});
    return node.give(node.cast(y, node.input(kScales).dtype()));
  }

private:
  int64_t rank() const { return std::ssize(data.shape().dims()); }

  Status readAttributes() {
    OPFORGE_ASSIGN(gatherAxis,
                   node.axisOf(data, node.getInt("gather_axis", 0)));
    OPFORGE_ASSIGN(blockAxis,
                   node.axisOf(data, node.getInt("quantize_axis", 1)));
    OPFORGE_ASSIGN(bits, readFieldBits(node));
    block = node.getInt("block_size", 128);
    if (block < 0)
      return makeError("'block_size' is {}, expected at least 0", block);
    if (block == 0)
      block = Interval().max;
    if (data.dtype() == DType::UI8 && bits < 8 && gatherAxis + 1 == rank())
      return makeError("'gather_axis' is {}, expected another axis than the "
                       "last, which is packed",
                       gatherAxis);
    return {};
  }

  /// In f32.
  Tensor takeRows(const Tensor &table, const Tensor &rows) {
    if (DTypeSet::fourBit().contains(table.dtype()))
      return decodeNibbles(
          node, node.gather(node.op("UnpackNibbles", table), rows, gatherAxis),
          table.dtype());
    Tensor taken = node.gather(table, rows, gatherAxis);
    return table.dtype() == DType::UI8 ? unpackFields(node, taken, bits)
                                       : toReal(node, taken);
  }

  /// The scale or the zero point of each element of `y`.
  Tensor takeParameter(const Tensor &table, const Tensor &y) {
    // An axis of size 1 broadcasts.
    Tensor most = node.squeeze(
        node.op("Sub", {node.sizeOf(table, gatherAxis), node.ints(1)}), {0});
    if (blockAxis == gatherAxis)
      return takeRows(table, node.op("Div", {indices, node.scalar(block)}));
    Tensor rows = takeRows(table, node.op("Minimum", {indices, most}));
    int64_t axis = blockAxis < gatherAxis ? blockAxis : blockAxis - rank();
    return repeatBlocks(node, rows, y, axis, block);
  }

  Node &node;
  Tensor data;
  /// Within the gathered axis.
  Tensor indices;
  int64_t gatherAxis = 0;
  int64_t blockAxis = 0;
  int64_t bits = 0;
  int64_t block = 0;
};

} // namespace

void registerBlockQuantizedConverters(Converters &converters) {
  converters["com.microsoft.GatherBlockQuantized"] = [](Node &node) {
    return BlockGather(node).convert();
  };
  converters["com.microsoft.MatMulBnb4"] = convertMatMulBnb4;
  converters["com.microsoft.MatMulNBits"] = convertMatMulNBits;
}

} // namespace opforge::npu::importer
