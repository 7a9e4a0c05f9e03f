// Attention, and the operators that prepare its heads and its cache.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Heads.h"
#include "opforge/ops/import/onnx/common/Operands.h"

namespace opforge::npu::importer {
namespace {

constexpr size_t kAttentionMask = 3;
constexpr size_t kAttentionPastKey = 4;
constexpr size_t kAttentionPastValue = 5;
constexpr size_t kAttentionLengths = 6;
constexpr double kHiddenScore = -std::numeric_limits<double>::infinity();

/// Input `index` as heads. If it has rank 3, `count` names their number.
Result<Tensor> readAttentionHeads(Node &node, size_t index, size_t rank,
                                  std::string_view count) {
  constexpr std::array kNames{"Q", "K", "V"};
  OPFORGE_ASSIGN(Tensor x, inputOfRank(node, index, kNames[index], {rank}));
  if (rank == 4)
    return x;
  OPFORGE_ASSIGN(int64_t heads, getCount(node, count));
  if ((mod(x.shape()[2], heads) == 0).isRefuted())
    return makeError(
        "axis 2 of '{}' has size {}, expected a multiple of {} ('{}')",
        kNames[index], x.shape()[2], heads, count);
  return splitHeads(node, x, heads);
}

/// -1 if the window is open on that side.
Result<int64_t> readWindowSide(Node &node, std::string_view name) {
  int64_t size = node.getInt(name, -1);
  if (size < -1)
    return makeError("'{}' is {}, expected -1 or more", name, size);
  return std::min(size, int64_t{1} << kMaxElementsLog2);
}

/// What the masks add to the scores, or null.
Result<Tensor> readAttentionBias(Node &node, const Tensor &q, const Tensor &k) {
  DType dtype = accumulatorOf(q.dtype());
  Tensor bias;
  auto showOnly = [&](const Tensor &isVisible) {
    bias =
        hideScores(node, bias.value ? bias : node.scalar(0, dtype), isVisible);
  };
  if (node.hasInput(kAttentionMask)) {
    OPFORGE_ASSIGN(Tensor mask, inputOfRank(node, kAttentionMask, "attn_mask",
                                            {4, 3, 2, 1, 0}));
    if (mask.dtype() == DType::I1)
      showOnly(mask);
    else
      bias = node.cast(mask, dtype);
    // From opset 24, a short mask hides the later keys.
    if (node.opset() >= 24 && !hasRank(mask, 0))
      bias = fitLastAxis(node, bias,
                         node.op("Maximum", {node.sizeOf(k, kSequenceAxis),
                                             node.sizeOf(mask, -1)}),
                         node.scalar(kHiddenScore, dtype));
  }
  Tensor earlier =
      node.hasInput(kAttentionPastKey)
          ? node.sizeOf(node.input(kAttentionPastKey), kSequenceAxis)
          : node.scalar(0);
  if (node.hasInput(kAttentionLengths)) {
    Tensor lengths = bySample(node, node.input(kAttentionLengths));
    showOnly(node.op("Less", {positionsOf(node, k), lengths}));
    // The queries are the last of the keys that count.
    earlier = node.op("Sub", {lengths, node.sizeOf(q, kSequenceAxis)});
  }
  if (node.getBool("is_causal"))
    showOnly(causalMask(node, q, k, earlier));
  auto shifted = [&](int64_t by) {
    return node.op("Add", {earlier, node.scalar(by)});
  };
  OPFORGE_ASSIGN(int64_t right, readWindowSide(node, "right_window_size"));
  if (right >= 0)
    showOnly(causalMask(node, q, k, shifted(right)));
  OPFORGE_ASSIGN(int64_t left, readWindowSide(node, "left_window_size"));
  if (left >= 0)
    showOnly(node.op("LogicalNot", causalMask(node, q, k, shifted(-left - 1))));
  return bias;
}

/// The stages that `qk_matmul_output_mode` chooses among: the scores, capped,
/// with the bias, and their softmax.
std::array<Tensor, 4> weighScores(Node &node, const Tensor &scores,
                                  const Tensor &bias) {
  Tensor capped = capScores(node, scores);
  Tensor biased = bias.value ? node.op("Add", {capped, bias}) : capped;
  Tensor weights = node.op("SoftmaxV2", biased);
  // A query that sees no key has no weights, rather than NaNs.
  bool mayHideAll = node.hasInput(kAttentionMask) ||
                    node.hasInput(kAttentionLengths) ||
                    node.hasAttr("left_window_size");
  if (bias.value && !hasRank(bias, 0) && mayHideAll) {
    Tensor best =
        node.op("ReduceMax", {bias, node.ints(-1)}, {{"keep_dims", true}});
    Tensor seesAny =
        node.op("NotEqual", {best, node.scalar(kHiddenScore, best.dtype())});
    weights =
        node.op("SelectV2", {seesAny, weights, node.scalar(0, scores.dtype())});
  }
  return {scores, capped, biased, weights};
}

Result<size_t> readAttentionRank(Node &node) {
  if (node.hasInput(kAttentionPastKey) != node.hasInput(kAttentionPastValue))
    return makeError("has one of 'past_key' and 'past_value', expected both or "
                     "neither");
  for (size_t index : {0, 1, 2})
    if (node.input(index).shape().hasRank())
      return hasRank(node.input(index), 3) ? 3 : 4;
  return node.hasAttr("q_num_heads") ? 3 : 4;
}

Status convertAttention(Node &node) {
  // The softmax is in f32 at least.
  node.ignore({"softmax_precision", "q_num_heads", "kv_num_heads"});
  int64_t stage = node.getInt("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > 3)
    return makeError("'qk_matmul_output_mode' is {}, expected 0 to 3", stage);
  OPFORGE_ASSIGN(size_t rank, readAttentionRank(node));
  OPFORGE_ASSIGN(Tensor q, readAttentionHeads(node, 0, rank, "q_num_heads"));
  OPFORGE_ASSIGN(Tensor k, readAttentionHeads(node, 1, rank, "kv_num_heads"));
  OPFORGE_ASSIGN(Tensor v, readAttentionHeads(node, 2, rank, "kv_num_heads"));
  k = appendToCache(node, kAttentionPastKey, k);
  v = appendToCache(node, kAttentionPastValue, v);
  OPFORGE_ASSIGN(Tensor scores, scoreHeads(node, q, k));
  OPFORGE_ASSIGN(Tensor bias, readAttentionBias(node, q, k));
  std::array<Tensor, 4> stages = weighScores(node, scores, bias);
  // Only the mask may have been broadcast.
  auto asScores = [&](const Tensor &x) {
    return node.hasInput(kAttentionMask) || node.hasInput(kAttentionLengths)
               ? node.reshape(x, node.shapeOf(scores))
               : x;
  };
  Tensor y =
      node.cast(weighValues(node, asScores(stages.back()), v), q.dtype());
  if (node.wantsOutput(3))
    node.setOutput(3, node.cast(asScores(stages[stage]), q.dtype()));
  return node.give({rank == 3 ? mergeHeads(node, y) : y, k, v});
}

Status convertRotaryEmbedding(Node &node) {
  constexpr size_t kPositions = 3;
  OPFORGE_ASSIGN(Tensor x, inputOfRank(node, 0, "X", {4, 3}));
  Tensor headSize = node.sizeOf(x, -1);
  node.ignore({"num_heads"});
  if (hasRank(x, 3)) {
    OPFORGE_ASSIGN(int64_t heads, getCount(node, "num_heads"));
    headSize =
        node.sizeOf(replaceAxes(node, x, 2, 1, node.ints({heads, -1})), -1);
  }
  int64_t turned = node.getInt("rotary_embedding_dim", 0);
  if (turned < 0 || turned % 2 != 0)
    return makeError("'rotary_embedding_dim' is {}, expected an even number "
                     "of at least 0",
                     turned);
  size_t rank = node.hasInput(kPositions) ? 2 : 3;
  OPFORGE_ASSIGN(Tensor cos, inputOfRank(node, 1, "cos_cache", {rank}));
  OPFORGE_ASSIGN(Tensor sin, inputOfRank(node, 2, "sin_cache", {rank}));
  if (node.hasInput(kPositions)) {
    OPFORGE_ASSIGN(Tensor positions,
                   inputOfRank(node, kPositions, "position_ids", {2}));
    for (Tensor *table : {&cos, &sin})
      *table = node.op("GatherV2", {*table, positions, node.scalar(0)});
  }
  Tensor pairs = turned > 0 ? node.ints(turned / 2)
                            : node.op("FloorDiv", {headSize, node.ints(2)});
  return node.give(rotateHeads(node, x, headSize,
                               {cos, sin, pairs, node.getBool("interleaved")}));
}

/// Writes each sample's update from a position of its own.
Status convertTensorScatter(Node &node) {
  std::string mode = node.getString("mode", "linear");
  if (mode != "linear" && mode != "circular")
    return makeError(R"('mode' is {:?}, expected "linear" or "circular")",
                     mode);
  const Tensor &cache = node.input(0);
  OPFORGE_ASSIGN(int64_t axis, node.axisOf(cache, node.getInt("axis", -2)));
  if (axis == 0)
    return makeError("'axis' is the batch axis, expected a later one");
  OPFORGE_ASSIGN(Tensor update,
                 inputOfRank(node, 1, "update", {cache.shape().rank()}));
  Tensor count = node.sizeOf(update, axis);
  Tensor slots = node.alongAxis(node.countTo(count), cache, axis);
  if (node.hasInput(2)) {
    Tensor starts = node.alongAxis(node.input(2), cache, 0);
    // ScatterElements would count a negative index from the end.
    if (mode == "linear")
      starts = node.op("SelectV2", {node.op("Less", {starts, node.scalar(0)}),
                                    node.sizeOf(cache, axis), starts});
    slots = node.op("Add", {slots, starts});
  }
  if (mode == "circular")
    slots = node.op("FloorMod", {slots, node.sizeOf(cache, axis)});
  Tensor sizes = node.shapeOf(cache);
  Tensor expected = node.concat({node.slice(sizes, 0, axis), count,
                                 node.slice(sizes, axis + 1, kMaxRank)});
  return node.give(
      node.op("ScatterElements",
              {cache, node.op("BroadcastTo", {slots, expected}), update},
              {{"axis", axis}}));
}

} // namespace

void registerAttentionConverters(Converters &converters) {
  converters["Attention"] = convertAttention;
  converters["RotaryEmbedding"] = convertRotaryEmbedding;
  converters["TensorScatter"] = convertTensorScatter;
}

} // namespace opforge::npu::importer
