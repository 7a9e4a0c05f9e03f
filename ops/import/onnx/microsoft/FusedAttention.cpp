// onnxruntime's Attention, QAttention, MultiHeadAttention and RotaryEmbedding.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Heads.h"
#include "opforge/ops/import/onnx/common/Operands.h"
#include "opforge/ops/import/onnx/common/Quantized.h"

namespace opforge::npu::importer {
namespace {

struct HeadTriple {
  Tensor q;
  Tensor k;
  Tensor v;
};

/// Where an operator has its optional inputs.
struct MaskInputs {
  size_t padding;
  size_t bias;
};

/// A vector has where each sample's keys end. If it is twice as long as the
/// batch, it then has where they start.
Tensor isWithinEnds(Node &node, const Tensor &mask, const Tensor &k) {
  Tensor batch = node.sizeOf(k, 0);
  Tensor twice = node.op("Mul", {batch, node.ints(2)});
  Tensor bounds = node.cast(mask, DType::I64);
  Tensor ends = sliceBetween(node, bounds, node.ints(0), batch, 0);
  Tensor starts = sliceBetween(
      node, fitLastAxis(node, bounds, twice, node.scalar(0)), batch, twice, 0);
  starts = node.op("SelectV2", {node.op("Equal", {node.shapeOf(mask), twice}),
                                starts, node.scalar(0)});
  Tensor keys = positionsOf(node, k);
  return node.op("LogicalAnd",
                 {node.op("GreaterEqual", {keys, bySample(node, starts)}),
                  node.op("Less", {keys, bySample(node, ends)})});
}

/// Which keys are no padding, ready to broadcast to the scores.
Result<Tensor> readPaddingMask(Node &node, size_t index,
                               const HeadTriple &heads, const Tensor &earlier) {
  OPFORGE_ASSIGN(Tensor mask, inputOfRank(node, index, "mask", {2, 1, 3, 4}));
  if (hasRank(mask, 1))
    return isWithinEnds(node, mask, heads.k);
  if (hasRank(mask, 4)) {
    // It covers the longest sequence, on both axes.
    Tensor total = node.sizeOf(heads.k, kSequenceAxis);
    mask = sliceBetween(node, sliceBetween(node, mask, earlier, total, 2),
                        node.ints(0), total, 3);
  } else {
    mask = node.unsqueeze(mask, hasRank(mask, 2) ? Ints{1, 2} : Ints{1});
  }
  return node.op("Greater", {mask, node.scalar(0, mask.dtype())});
}

/// The result, and the scores before their softmax. `earlier` keys come from a
/// cache.
Result<std::pair<Tensor, Tensor>> attendMasked(Node &node,
                                               const HeadTriple &heads,
                                               const Tensor &earlier,
                                               MaskInputs masks) {
  OPFORGE_ASSIGN(Tensor plain, scoreHeads(node, heads.q, heads.k));
  Tensor scores = addOptional(node, plain, masks.bias);
  double penalty = node.getFloat("mask_filter_value", -10000);
  if (node.hasInput(masks.padding)) {
    OPFORGE_ASSIGN(Tensor isKept,
                   readPaddingMask(node, masks.padding, heads, earlier));
    scores = node.op(
        "Add",
        {scores, node.op("SelectV2", {isKept, node.scalar(0, scores.dtype()),
                                      node.scalar(penalty, scores.dtype())})});
  }
  // Only the masks may have been broadcast.
  scores = node.reshape(scores, node.shapeOf(plain));
  if (node.getBool("unidirectional")) {
    // A single query sees every key, also where those are not its own.
    Tensor isAlone =
        node.op("Equal", {node.sizeOf(heads.q, kSequenceAxis), node.ints(1)});
    Tensor seen = node.op(
        "SelectV2", {isAlone, node.sizeOf(heads.k, kSequenceAxis), earlier});
    scores = hideScores(node, scores, causalMask(node, heads.q, heads.k, seen));
  }
  Tensor y = weighValues(node, node.op("SoftmaxV2", scores), heads.v);
  return std::pair(mergeHeads(node, y), scores);
}

/// The queries, keys and values that lie side by side on the last axis.
Result<HeadTriple> splitProjection(Node &node, const Tensor &projected) {
  OPFORGE_ASSIGN(int64_t count, getCount(node, "num_heads"));
  Ints sizes = node.getInts("qkv_hidden_sizes", Ints());
  if (!sizes.empty() && sizes.size() != 3)
    return makeError("'qkv_hidden_sizes' is {}, expected 3 entries", sizes);
  Tensor axis = node.scalar(2);
  std::vector<Tensor> parts =
      sizes.empty()
          ? node.results("Split", {axis, projected}, {{"num_split", 3}})
          : node.results("SplitV", {projected, node.ints(sizes), axis},
                         {{"num_split", 3}});
  OPFORGE_TRY(node.getStatus());
  return HeadTriple{splitHeads(node, parts[0], count),
                    splitHeads(node, parts[1], count),
                    splitHeads(node, parts[2], count)};
}

/// The cache is [2, batch, heads, sequence, size], with the keys first.
Status attendToSelf(Node &node, const Tensor &projected, DType dtype,
                    size_t past, MaskInputs masks) {
  node.ignore({"rotary_embedding_dim"});
  for (const char *name : {"do_rotary", "past_present_share_buffer"})
    if (node.getBool(name))
      node.cannotRun("'{}' is set, which is not supported", name);
  OPFORGE_ASSIGN(HeadTriple heads, splitProjection(node, projected));
  Tensor earlier = node.ints(0);
  if (node.hasInput(past)) {
    OPFORGE_ASSIGN(Tensor cache, inputOfRank(node, past, "past", {5}));
    earlier = node.sizeOf(cache, kSequenceAxis + 1);
    for (auto [index, fresh] : {std::pair(0, &heads.k), {1, &heads.v}}) {
      Tensor old = node.squeeze(node.slice(cache, index, index + 1), {0});
      *fresh = node.concat({node.widen(old), *fresh}, kSequenceAxis);
    }
  }
  if (node.getBool("past_present_share_buffer")) {
    node.setOutput(1, node.input(past));
    return node.give(
        node.cast(mergeHeads(node, sliceBetween(node, heads.v, earlier,
                                                node.ints(Interval().max),
                                                kSequenceAxis)),
                  dtype));
  }
  if (node.wantsOutput(1))
    node.setOutput(1, node.cast(node.concat({node.unsqueeze(heads.k, {0}),
                                             node.unsqueeze(heads.v, {0})}),
                                dtype));
  OPFORGE_ASSIGN(auto attended, attendMasked(node, heads, earlier, masks));
  return node.give(node.cast(attended.first, dtype));
}

Status convertProjectingAttention(Node &node) {
  OPFORGE_ASSIGN(Tensor x, inputOfRank(node, 0, "input", {3}));
  OPFORGE_ASSIGN(Tensor weights, inputOfRank(node, 1, "weights", {2}));
  Tensor projected = addOptional(
      node, multiplyMatrices(node, node.widen(x), node.widen(weights)), 2);
  return attendToSelf(node, projected, x.dtype(), /*past=*/4,
                      {.padding = 3, .bias = 5});
}

Status convertQAttention(Node &node) {
  OPFORGE_ASSIGN(Tensor x, inputOfRank(node, 0, "input", {3}));
  OPFORGE_ASSIGN(Tensor weights, inputOfRank(node, 1, "weight", {2}));
  Tensor product =
      multiplyQuantized(node, {x, node.input(3), optionalInput(node, 6)},
                        {weights, node.input(4), optionalInput(node, 7)});
  return attendToSelf(node, addOptional(node, product, 2),
                      node.input(2).dtype(), /*past=*/8,
                      {.padding = 5, .bias = node.inputs().size()});
}

/// Part `index` of [batch, sequence, heads, parts, size], as [batch, sequence,
/// heads * size].
Tensor takePackedPart(Node &node, const Tensor &packed, int64_t index) {
  return replaceAxes(node, node.slice(packed, index, index + 1, 3), 2, 3,
                     node.ints(-1));
}

/// Each as [batch, sequence, heads * size], or the keys and values as heads.
Result<HeadTriple> readSeparateOperands(Node &node) {
  if (!node.hasInput(1)) {
    OPFORGE_ASSIGN(Tensor packed, inputOfRank(node, 0, "query", {5}));
    return HeadTriple{takePackedPart(node, packed, 0),
                      takePackedPart(node, packed, 1),
                      takePackedPart(node, packed, 2)};
  }
  OPFORGE_ASSIGN(Tensor q, inputOfRank(node, 0, "query", {3}));
  if (!node.hasInput(2)) {
    OPFORGE_ASSIGN(Tensor packed, inputOfRank(node, 1, "key", {5}));
    return HeadTriple{q, takePackedPart(node, packed, 0),
                      takePackedPart(node, packed, 1)};
  }
  OPFORGE_ASSIGN(Tensor k, inputOfRank(node, 1, "key", {3, 4}));
  OPFORGE_ASSIGN(Tensor v, inputOfRank(node, 2, "value", {k.shape().rank()}));
  return HeadTriple{q, k, v};
}

Status convertMultiHeadAttention(Node &node) {
  constexpr size_t kBias = 3;
  constexpr size_t kPastKey = 6;
  constexpr size_t kPastValue = 7;
  constexpr size_t kPastLength = 8;
  OPFORGE_ASSIGN(int64_t count, getCount(node, "num_heads"));
  OPFORGE_ASSIGN(HeadTriple heads, readSeparateOperands(node));
  Tensor begin = node.ints(0);
  for (Tensor *part : {&heads.q, &heads.k, &heads.v}) {
    // Keys and values that come as heads have their bias already.
    if (hasRank(*part, 4))
      break;
    if (node.hasInput(kBias)) {
      Tensor end = node.op("Add", {begin, node.sizeOf(*part, 2)});
      *part = node.op(
          "Add", {*part, sliceBetween(node, node.input(kBias), begin, end, 0)});
      begin = end;
    }
    *part = splitHeads(node, *part, count);
  }

  Tensor earlier = node.ints(0);
  if (node.hasInput(kPastLength)) {
    node.cannotRun("'past_sequence_length' is given, which is not supported");
    heads.k = node.input(kPastKey);
    heads.v = node.input(kPastValue);
  } else if (node.hasInput(kPastKey) || node.hasInput(kPastValue)) {
    earlier = node.sizeOf(node.input(kPastKey), kSequenceAxis);
    heads.k = node.concat({node.input(kPastKey), heads.k}, kSequenceAxis);
    heads.v = node.concat({node.input(kPastValue), heads.v}, kSequenceAxis);
  }
  // With a shared buffer, the masks are shorter than the cache.
  size_t absent = node.inputs().size();
  MaskInputs masks = node.hasInput(kPastLength) ? MaskInputs{absent, absent}
                                                : MaskInputs{4, 5};
  OPFORGE_ASSIGN(auto attended, attendMasked(node, heads, earlier, masks));
  DType dtype = heads.q.dtype();
  if (node.wantsOutput(3) && !node.hasInput(kPastLength))
    node.setOutput(3, node.cast(attended.second, dtype));
  return node.give({node.cast(attended.first, dtype), heads.k, heads.v});
}

Status convertRotaryByPosition(Node &node) {
  // onnxruntime's kernels do not read it.
  node.ignore({"scale"});
  if (node.getBool("is_packed_batching"))
    node.cannotRun("'is_packed_batching' is set, which is not supported");
  OPFORGE_ASSIGN(Tensor x, inputOfRank(node, 0, "input", {3, 4}));
  OPFORGE_ASSIGN(Tensor positions,
                 inputOfRank(node, 1, "position_ids", {2, 1, 0}));
  OPFORGE_ASSIGN(Tensor cos, inputOfRank(node, 2, "cos_cache", {2}));
  OPFORGE_ASSIGN(Tensor sin, inputOfRank(node, 3, "sin_cache", {2}));
  // A single position is that of the first token.
  if (!hasRank(positions, 2))
    positions = node.op("Add", {node.reshape(positions, node.ints({1, 1})),
                                node.cast(node.countTo(node.sizeOf(x, -2)),
                                          positions.dtype())});
  for (Tensor *table : {&cos, &sin})
    *table = node.op("GatherV2", {*table, positions, node.scalar(0)});

  int64_t turned = node.getInt("rotary_embedding_dim", 0);
  int64_t heads = node.getInt("num_heads", 0);
  Tensor pairs = turned > 0 ? node.ints(turned / 2) : node.sizeOf(cos, 2);
  Tensor headSize = heads > 0
                        ? node.op("Div", {node.sizeOf(x, -1), node.ints(heads)})
                        : node.op("Mul", {pairs, node.ints(2)});
  return node.give(rotateHeads(node, x, headSize,
                               {cos, sin, pairs, node.getBool("interleaved")}));
}

} // namespace

void registerFusedAttentionConverters(Converters &converters) {
  converters["com.microsoft.Attention"] = convertProjectingAttention;
  converters["com.microsoft.MultiHeadAttention"] = convertMultiHeadAttention;
  converters["com.microsoft.QAttention"] = convertQAttention;
  converters["com.microsoft.RotaryEmbedding"] = convertRotaryByPosition;
}

} // namespace opforge::npu::importer
