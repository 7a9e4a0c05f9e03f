// The layers that stand in for attention in models with a fixed-size state, and
// the products of a mixture of experts.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Term.h"

namespace opforge::npu::importer {
namespace {

/// A loop over the tokens. Each head has a state of [key size, value size].
class LinearAttention {
public:
  explicit LinearAttention(Node &node) : node(node) {}

  Status convert() {
    node.ignore({"chunk_size"});
    OPFORGE_TRY(readRule());
    OPFORGE_TRY(readHeads());
    Tensor batch = node.sizeOf(q, 0);
    Tensor tokens = node.sizeOf(q, 1);
    stateShape = node.concat(
        {batch, node.ints(heads), node.sizeOf(k, 3), node.sizeOf(v, 3)});
    Tensor state =
        node.hasInput(kPastState)
            ? node.reshape(node.widen(node.input(kPastState)), stateShape)
            : node.op("Fill", {stateShape, node.scalar(0, DType::F32)});
    OPFORGE_ASSIGN(
        std::vector<Tensor> results,
        node.repeat(tokens, state,
                    [&](const Tensor &token, llvm::ArrayRef<Tensor> carried) {
                      return step(token, {node, carried.front()});
                    }));

    auto batchFirst = [&](const Tensor &stack, const Tensor &layerShape) {
      return node.transpose(
          node.reshape(stack, node.concat({tokens, layerShape})),
          {1, 0, 2, 3, 4});
    };
    DType stateType =
        node.input(node.hasInput(kPastState) ? kPastState : kQuery).dtype();
    node.setOutput(1, node.cast(results[0], stateType));
    if (node.wantsOutput(2))
      node.setOutput(2,
                     node.cast(batchFirst(results[2], stateShape), stateType));
    Tensor y = batchFirst(results[1],
                          node.concat({batch, node.ints(heads),
                                       node.sizeOf(q, 3), node.sizeOf(v, 3)}));
    return node.give(node.cast(replaceAxes(node, y, 2, 3, node.ints(-1)),
                               node.input(kQuery).dtype()));
  }

private:
  enum Input : uint8_t { kQuery, kKey, kValue, kPastState, kDecay, kRate };

  Status readRule() {
    std::string rule = node.getString("update_rule", "gated_delta");
    bool isGated = rule == "gated" || rule == "gated_delta";
    bool isDelta = rule == "delta" || rule == "gated_delta";
    if (!isGated && !isDelta && rule != "linear")
      return makeError(R"('update_rule' is {:?}, expected "linear", "gated", )"
                       R"("delta" or "gated_delta")",
                       rule);
    for (auto [index, name, isNeeded] :
         {std::tuple(kDecay, "decay", isGated), {kRate, "beta", isDelta}})
      if (node.hasInput(index) != isNeeded)
        return makeError("has {} '{}', expected {} for the rule {:?}",
                         isNeeded ? "no" : "a", name, isNeeded ? "one" : "none",
                         rule);
    return {};
  }

  /// As f32 [batch, tokens, count, size].
  Result<Tensor> split(Input index, std::string_view name, int64_t count) {
    OPFORGE_ASSIGN(Tensor x, inputOfRank(node, index, name, {3}));
    Tensor leading = node.slice(node.shapeOf(node.input(kQuery)), 0, 2);
    x = node.reshape(x, node.concat({leading, node.sizeOf(x, 2)}));
    return replaceAxes(node, node.widen(x), 2, 1, node.ints({count, -1}));
  }

  Status readHeads() {
    OPFORGE_ASSIGN(int64_t queryHeads, getCount(node, "q_num_heads"));
    OPFORGE_ASSIGN(int64_t keyHeads, getCount(node, "kv_num_heads"));
    int64_t valueHeads = node.getInt("v_num_heads", 0);
    bool fits = valueHeads == 0 ? queryHeads % keyHeads == 0
                                : valueHeads > 0 && queryHeads == keyHeads &&
                                      valueHeads % keyHeads == 0;
    if (!fits)
      return makeError("has {} query, {} key and {} value heads, expected the "
                       "query's or else the value's to be a multiple of the "
                       "key's",
                       queryHeads, keyHeads, valueHeads);
    heads = std::max(keyHeads, valueHeads);
    OPFORGE_ASSIGN(q, split(kQuery, "query", queryHeads));
    OPFORGE_ASSIGN(k, split(kKey, "key", keyHeads));
    OPFORGE_ASSIGN(v, split(kValue, "value", heads));
    if (heads > keyHeads) {
      Tensor shared =
          Term(node, node.countTo(node.scalar(heads))) / (heads / keyHeads);
      q = node.gather(q, shared, 2);
      k = node.gather(k, shared, 2);
    }
    double scale = node.getFloat("scale", 0);
    Term keySize = Term(node, node.sizeOf(k, 3)).to(DType::F32);
    q = Term(node, replaceAxes(node, q, 2, 1, node.ints({heads, -1}))) *
        (scale == 0 ? keySize.apply("Rsqrt") : keySize.like(scale));
    if (node.hasInput(kDecay)) {
      OPFORGE_ASSIGN(decay, split(kDecay, "decay", heads));
      decay = node.op("Exp", decay);
    }
    if (node.hasInput(kRate)) {
      OPFORGE_ASSIGN(rate, split(kRate, "beta", 1));
    }
    return node.getStatus();
  }

  /// S = decay * S, and then S += k^T (beta * (v - k S)). It gives S and q S.
  std::vector<Tensor> step(const Tensor &token, Term state) {
    auto at = [&](const Tensor &x) {
      return Term(node, node.gather(x, token, 1));
    };
    if (decay.value)
      state = state * at(decay).unsqueeze({3});
    Term key = at(k);
    Term update = at(v).unsqueeze({2});
    if (rate.value)
      update = (update - multiplyMatrices(node, key.unsqueeze({2}), state)) *
               node.unsqueeze(node.squeeze(at(rate), {1}), {2, 3});
    Tensor next = node.reshape(state + key.unsqueeze({3}) * update, stateShape);
    std::vector results{next, multiplyMatrices(node, at(q), next)};
    if (node.wantsOutput(2))
      results.push_back(next);
    return results;
  }

  Node &node;
  /// Of the state.
  int64_t heads = 0;
  Tensor stateShape;
  /// [batch, tokens, heads, the queries that share a head, key size], scaled.
  Tensor q;
  Tensor k;
  Tensor v;
  /// These two may be null.
  Tensor decay;
  Tensor rate;
};

/// A sum of shifted copies of the input, which follows its history.
Status convertCausalConv(Node &node) {
  constexpr size_t kBias = 2;
  constexpr size_t kHistory = 3;
  constexpr int64_t kMostTaps = 256;
  std::string activation = node.getString("activation", "none");
  if (activation != "none" && activation != "silu" && activation != "swish")
    return makeError(
        R"('activation' is {:?}, expected "none", "silu" or "swish")",
        activation);
  OPFORGE_ASSIGN(int64_t dilation, getCount(node, "dilation", 1));
  OPFORGE_ASSIGN(Tensor x, inputOfRank(node, 0, "input", {3}));
  OPFORGE_ASSIGN(Tensor filter, inputOfRank(node, 1, "weight", {3}));
  Dim taps = filter.shape()[2];
  if (taps.is(0))
    return makeError("'weight' is {}, expected at least 1 tap", filter.desc);
  bool isUnrolled = taps.isConstant() && taps.value() <= kMostTaps;
  if (!isUnrolled)
    node.cannotRun("the length of 'weight' is {}, and only a constant up to {} "
                   "is supported",
                   taps, kMostTaps);

  Tensor channels = node.sizeOf(x, 1);
  Term length(node, node.sizeOf(x, 2));
  Term reach = (Term(node, node.sizeOf(filter, 2)) - 1) * dilation;
  Tensor historyShape = node.concat({node.sizeOf(x, 0), channels, reach});
  Tensor history =
      node.hasInput(kHistory)
          ? node.reshape(node.input(kHistory), historyShape)
          : node.op("Fill", {historyShape, node.scalar(0, x.dtype())});
  Tensor all = node.concat({history, x}, 2);
  node.setOutput(1, sliceBetween(node, all, length, length + reach, 2));
  if (!isUnrolled)
    return node.give(x);

  auto byChannel = [&](const Tensor &vector) {
    return node.reshape(node.widen(vector),
                        node.concat({channels, node.ints(1)}));
  };
  Tensor y;
  for (int64_t tap = 0; tap < taps.value(); ++tap) {
    Tensor shifted = sliceBetween(node, all, node.ints(tap * dilation),
                                  length + tap * dilation, 2);
    Term term = Term(node, node.widen(shifted)) *
                byChannel(node.slice(filter, tap, tap + 1, 2));
    y = tap == 0 ? term : term + y;
  }
  if (node.hasInput(kBias))
    y = node.op("Add", {y, byChannel(node.input(kBias))});
  if (activation != "none")
    y = node.op("Swish", y);
  return node.give(node.cast(y, x.dtype()));
}

/// A loop over the groups, each of which multiplies the rows that chose it.
Status convertGroupedMatMul(Node &node) {
  constexpr size_t kBias = 3;
  OPFORGE_ASSIGN(Tensor x, inputOfRank(node, 0, "input", {2}));
  OPFORGE_ASSIGN(Tensor weights, inputOfRank(node, 1, "weights", {3}));
  OPFORGE_ASSIGN(Tensor given, inputOfRank(node, 2, "group_indices", {2}));
  bool isTransposed = node.getBool("transB");
  Term picks(node, node.sizeOf(given, 1));
  Tensor columns = node.sizeOf(weights, isTransposed ? 1 : 2);
  Tensor groups = node.sizeOf(weights, 0);
  Term count = picks * node.sizeOf(x, 0);
  // Gathering refuses an index that names no group.
  Term chosen(
      node, node.op("GatherV2", {node.countTo(groups),
                                 node.reshape(given, count), node.scalar(0)}));
  Tensor zeros = node.op("Fill", {node.concat({count, columns}),
                                  node.scalar(0, accumulatorOf(x.dtype()))});
  auto step = [&](const Tensor &group, llvm::ArrayRef<Tensor> carried) {
    Tensor places = node.op("NonZero", Tensor(chosen.equals(group)));
    Tensor rows = node.gather(x, Term(node, node.squeeze(places, {1})) /
                                     picks.apply("Maximum", 1));
    Tensor matrix = node.widen(node.gather(weights, group));
    Tensor y = multiplyMatrices(node, node.widen(rows),
                                isTransposed ? node.transpose(matrix, {1, 0})
                                             : matrix);
    if (node.hasInput(kBias))
      y = node.op("Add",
                  {y, node.widen(node.gather(node.input(kBias), group))});
    return std::vector{
        node.op("TensorScatterUpdate", {carried.front(), places, y})};
  };
  OPFORGE_ASSIGN(std::vector<Tensor> results, node.repeat(groups, zeros, step));
  Tensor shape = node.concat({node.sizeOf(x, 0), picks, columns});
  return node.give(node.cast(node.reshape(results.front(), shape), x.dtype()));
}

} // namespace

void registerLinearAttentionConverters(Converters &converters) {
  converters["CausalConvWithState"] = convertCausalConv;
  converters["GroupedMatMul"] = convertGroupedMatMul;
  converters["LinearAttention"] = [](Node &node) {
    return LinearAttention(node).convert();
  };
}

} // namespace opforge::npu::importer
