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
  converters["com.microsoft.MatMulNBits"] = convertMatMulNBits;
}

} // namespace opforge::npu::importer
