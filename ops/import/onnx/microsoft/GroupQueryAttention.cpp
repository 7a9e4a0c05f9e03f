// onnxruntime's GroupQueryAttention. Its cache may be longer than what it
// holds, and each sample has a length of its own.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Heads.h"
#include "opforge/ops/import/onnx/common/Operands.h"

namespace opforge::npu::importer {
namespace {

class GroupQueryAttention {
public:
  explicit GroupQueryAttention(Node &node) : node(node) {}

  Status convert() {
    OPFORGE_TRY(readHeads());
    if (hasOtherCache())
      return giveShapes();
    readLengths();
    normalize(q, kQueryNorm, "q_norm_epsilon");
    normalize(k, kKeyNorm, "k_norm_epsilon");
    OPFORGE_TRY(rotate());
    Tensor keys = store(k, kPastKey);
    Tensor values = store(v, kPastValue);

    OPFORGE_ASSIGN(Tensor plain, scoreHeads(node, q, keys));
    Tensor scores = capScores(node, plain);
    if (node.hasInput(kBias)) {
      OPFORGE_ASSIGN(Tensor bias,
                     inputOfRank(node, kBias, "attention_bias", {4}));
      bias = fitLastAxis(node, node.widen(bias), capacity,
                         node.scalar(0, scores.dtype()));
      scores = node.op("Add", {scores, bias});
    }
    // Only the bias and the lengths may have been broadcast.
    scores = node.reshape(hideScores(node, scores, findVisible()),
                          node.shapeOf(plain));
    Tensor weights = softmax(scores);
    if (int64_t stage = node.getInt("qk_output", 0);
        stage != 0 && node.wantsOutput(3))
      node.setOutput(3,
                     node.cast(sliceBetween(node, stage == 1 ? scores : weights,
                                            node.ints(0), longest, 3),
                               q.dtype()));
    Tensor y = node.cast(weighValues(node, weights, values), q.dtype());
    return node.give({mergeHeads(node, y), keys, values});
  }

private:
  enum Input : uint8_t {
    kQuery,
    kKey,
    kValue,
    kPastKey,
    kPastValue,
    kLastPositions,
    kLongest,
    kCos,
    kSin,
    kPositions,
    kBias,
    kSinks,
    kKeyScale,
    kValueScale,
    kQueryNorm,
    kKeyNorm,
    kQueryLengths
  };

  Status readHeads() {
    OPFORGE_ASSIGN(int64_t heads, getCount(node, "num_heads"));
    OPFORGE_ASSIGN(int64_t shared, getCount(node, "kv_num_heads"));
    if (node.hasInput(kPastKey) != node.hasInput(kPastValue))
      return makeError("has one of 'past_key' and 'past_value', expected both "
                       "or neither");
    OPFORGE_ASSIGN(Tensor query, inputOfRank(node, kQuery, "query", {3}));
    if (!node.hasInput(kKey)) {
      Tensor all = splitHeads(node, query, heads + 2 * shared);
      q = node.slice(all, 0, heads, kHeadAxis);
      k = node.slice(all, heads, heads + shared, kHeadAxis);
      v = node.slice(all, heads + shared, heads + 2 * shared, kHeadAxis);
      return {};
    }
    OPFORGE_ASSIGN(Tensor key, inputOfRank(node, kKey, "key", {3}));
    OPFORGE_ASSIGN(Tensor value, inputOfRank(node, kValue, "value", {3}));
    q = splitHeads(node, query, heads);
    k = splitHeads(node, key, shared);
    v = splitHeads(node, value, shared);
    return {};
  }

  /// Whether the cache is quantized, or holds only a window.
  bool hasOtherCache() {
    node.ignore({"kv_cache_bit_width"});
    for (const char *name : {"k_quant_type", "v_quant_type"})
      if (std::string kind = node.getString(name, "NONE"); kind != "NONE")
        node.cannotRun("'{}' is '{}', which is not supported", name, kind);
    if (node.getBool("sliding_window_cache"))
      node.cannotRun("'sliding_window_cache' is set, which is not supported");
    return !node.getReasonNotToRun().empty();
  }

  Status giveShapes() {
    for (const auto &[name, attribute] : node.getAttributes())
      node.ignore({name});
    readLengths();
    for (size_t index : {kPastKey, kPastValue}) {
      Tensor cache = node.input(index);
      Tensor sizes = node.shapeOf(cache);
      if (!node.getBool("sliding_window_cache"))
        cache = node.op("Fill", {node.concat({node.slice(sizes, 0, 2), capacity,
                                              node.slice(sizes, 3, 4)}),
                                 node.scalar(0, cache.dtype())});
      node.setOutput(1 + index - kPastKey, cache);
    }
    return node.give(mergeHeads(node, q));
  }

  void readLengths() {
    longest =
        node.reshape(node.cast(node.input(kLongest), DType::I64), node.ints(1));
    capacity = node.hasInput(kPastKey)
                   ? node.op("Maximum",
                             {node.sizeOf(node.input(kPastKey), kSequenceAxis),
                              longest})
                   : longest;
    last = bySample(node, node.input(kLastPositions));
    Tensor added = node.hasInput(kQueryLengths)
                       ? bySample(node, node.input(kQueryLengths))
                       : node.sizeOf(q, kSequenceAxis);
    // A sample that is shorter than its queries is a prompt, padded at its end.
    Tensor held = node.op("Add", {last, node.scalar(1)});
    earlier =
        node.op("Maximum", {node.op("Sub", {held, added}), node.scalar(0)});
  }

  void normalize(Tensor &heads, size_t weight, const char *epsilonName) {
    double epsilon =
        node.getFloat(epsilonName, node.getFloat("qk_norm_epsilon", 1e-6F));
    if (node.hasInput(weight))
      heads = node.op("RmsNorm", {heads, node.input(weight)},
                      {{"epsilon", epsilon}});
  }

  /// [batch, 1, queries, 1]
  Tensor queryPositions() {
    return node.op("Add", {earlier, node.unsqueeze(positionsOf(node, q), {1})});
  }

  Status rotate() {
    bool isInterleaved = node.getBool("rotary_interleaved");
    if (!node.getBool("do_rotary"))
      return {};
    OPFORGE_ASSIGN(Tensor cos, inputOfRank(node, kCos, "cos_cache", {2}));
    OPFORGE_ASSIGN(Tensor sin, inputOfRank(node, kSin, "sin_cache", {2}));
    Tensor positions = node.hasInput(kPositions)
                           ? node.unsqueeze(node.input(kPositions), {kHeadAxis})
                           : node.squeeze(queryPositions(), {3});
    auto lookUp = [&](const Tensor &table) {
      return node.op("GatherV2", {table, positions, node.scalar(0)});
    };
    Rotation rotation{lookUp(cos), lookUp(sin), node.sizeOf(cos, 1),
                      isInterleaved};
    q = rotatePairs(node, q, rotation);
    k = rotatePairs(node, k, rotation);
    return {};
  }

  /// The cache with each sample's earlier entries, its fresh ones, and zeros.
  /// They are gathered from the fresh ones, a zero and the old cache. That is
  /// last, so that a length beyond it is an index out of range.
  Tensor store(const Tensor &fresh, size_t past) {
    Tensor count = node.sizeOf(fresh, kSequenceAxis);
    Tensor pool = node.op("Pad", {fresh, node.ints({0, 0, 0, 0, 0, 1, 0, 0})});
    if (node.hasInput(past))
      pool = node.concat({pool, node.input(past)}, kSequenceAxis);
    Tensor slots = node.countTo(capacity);
    Tensor ofFresh = node.op("Sub", {slots, node.squeeze(earlier, {1, 2})});
    Tensor ofPast =
        node.op("Add", {slots, node.op("Add", {count, node.scalar(1)})});
    Tensor rows =
        node.op("SelectV2", {node.op("Less", {ofFresh, node.scalar(0)}), ofPast,
                             node.op("Minimum", {ofFresh, count})});
    return node.op("GatherV2", {pool, rows, node.scalar(kSequenceAxis)},
                   {{"batch_dims", 1}});
  }

  /// [batch, 1, queries, keys]
  Tensor findVisible() {
    Tensor keys = node.countTo(capacity);
    Tensor own = node.op("Minimum", {queryPositions(), last});
    Tensor isVisible =
        node.op("LessEqual", {keys, node.getBool("causal", true) ? own : last});
    int64_t window = node.getInt("local_window_size", -1);
    if (window <= 0)
      return isVisible;
    Tensor before = node.op("Sub", {own, node.scalar(window)});
    return node.op("LogicalAnd",
                   {isVisible, node.op("Greater", {keys, before})});
  }

  /// A sink is one more score in each row, whose weight is dropped.
  Tensor softmax(const Tensor &scores) {
    if (node.getInt("smooth_softmax", 0) != 1 && !node.hasInput(kSinks))
      return node.op("SoftmaxV2", scores);
    Tensor sinks = node.hasInput(kSinks)
                       ? node.unsqueeze(node.widen(node.input(kSinks)), {1, 2})
                       : node.scalar(0, scores.dtype());
    Tensor column = node.op(
        "BroadcastTo",
        {sinks,
         node.concat({node.slice(node.shapeOf(scores), 0, 3), node.ints(1)})});
    return node.slice(node.op("SoftmaxV2", node.concat({column, scores}, 3)), 1,
                      Interval().max, 3);
  }

  Node &node;
  /// The fresh heads.
  Tensor q;
  Tensor k;
  Tensor v;
  /// The length of the longest sample and of the new cache, as vectors.
  Tensor longest;
  Tensor capacity;
  /// By sample: the position of its last key, and how many come from the cache.
  Tensor last;
  Tensor earlier;
};

} // namespace

void registerGroupQueryAttentionConverters(Converters &converters) {
  converters["com.microsoft.GroupQueryAttention"] = [](Node &node) {
    return GroupQueryAttention(node).convert();
  };
}

} // namespace opforge::npu::importer
