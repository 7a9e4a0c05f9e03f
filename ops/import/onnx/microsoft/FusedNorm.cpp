// onnxruntime's normalizations, with the sums and the embeddings before them.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Operands.h"

namespace opforge::npu::importer {
namespace {

/// Over the last axis: the result, the mean and the inverse deviation.
std::vector<Tensor> standardizeRows(Node &node, const Tensor &x,
                                    const Tensor &gamma, const Tensor &beta) {
  return node.results(
      "LayerNormV3",
      {x, node.widen(gamma),
       beta.value ? node.widen(beta) : node.scalar(0, x.dtype())},
      {{"begin_norm_axis", -1}, {"epsilon", node.getFloat("epsilon", 1e-12F)}});
}

/// The outputs are the result, the mean, the inverse deviation and the sum.
Status convertSkipNorm(Node &node) {
  bool isSimplified = node.type() == "SkipSimplifiedLayerNormalization";
  DType dtype = node.input(0).dtype();
  Tensor sum = addOptional(
      node,
      node.op("Add", {node.widen(node.input(0)), node.widen(node.input(1))}),
      isSimplified ? 3 : 4);
  std::vector<Tensor> results =
      isSimplified
          ? node.results("RmsNorm", {sum, node.widen(node.input(2))},
                         {{"begin_norm_axis", -1},
                          {"epsilon", node.getFloat("epsilon", 1e-12F)}})
          : standardizeRows(node, sum, node.input(2), optionalInput(node, 3));
  OPFORGE_TRY(node.getStatus());
  if (node.wantsOutput(1))
    node.setOutput(1, isSimplified
                          ? node.op("Fill", {node.shapeOf(results.back()),
                                             node.scalar(0, DType::F32)})
                          : node.cast(results[1], DType::F32));
  if (node.wantsOutput(2))
    node.setOutput(2, node.cast(results.back(), DType::F32));
  if (node.wantsOutput(3))
    node.setOutput(3, node.cast(sum, dtype));
  return node.give(node.cast(results.front(), dtype));
}

/// The result has the type of the scale.
Status convertSimplifiedNorm(Node &node) {
  DType stashType = node.getDType("stash_type", DType::F32);
  Tensor x = node.widen(node.input(0));
  std::vector<Tensor> results =
      node.results("RmsNorm", {x, node.cast(node.input(1), x.dtype())},
                   {{"begin_norm_axis", node.getInt("axis", -1)},
                    {"epsilon", node.getFloat("epsilon", 1e-5F)}});
  OPFORGE_TRY(node.getStatus());
  if (node.wantsOutput(1))
    node.setOutput(1, node.cast(results.back(), stashType));
  return node.give(node.cast(results.front(), node.input(1).dtype()));
}

/// The outputs are the result, each sample's length by its mask, and the sum.
Status convertEmbedNorm(Node &node) {
  enum Input : uint8_t {
    kWordIds,
    kSegmentIds,
    kWords,
    kPlaces,
    kSegments,
    kGamma,
    kBeta,
    kMask,
    kPlaceIds
  };
  node.ignore({"mask_index_type"});
  OPFORGE_ASSIGN(Tensor ids, inputOfRank(node, kWordIds, "input_ids", {2}));
  auto embed = [&](size_t table, const Tensor &rows) {
    return node.widen(
        node.op("GatherV2", {node.input(table), rows, node.scalar(0)}));
  };
  Tensor places = node.hasInput(kPlaceIds) ? node.input(kPlaceIds)
                                           : node.countTo(node.sizeOf(ids, 1));
  Tensor sum = node.op("Add", {embed(kWords, ids), embed(kPlaces, places)});
  if (node.hasInput(kSegmentIds))
    sum = node.op("Add", {sum, embed(kSegments, node.input(kSegmentIds))});
  std::vector<Tensor> results =
      standardizeRows(node, sum, node.input(kGamma), node.input(kBeta));
  OPFORGE_TRY(node.getStatus());

  if (node.wantsOutput(1) && node.hasInput(kMask)) {
    const Tensor &mask = node.input(kMask);
    Tensor isWord = node.op("Equal", {mask, node.scalar(1, mask.dtype())});
    node.setOutput(
        1, node.op("ReduceSum", {node.cast(isWord, DType::I32), node.ints(1)}));
  } else if (node.wantsOutput(1)) {
    node.setOutput(
        1, node.op("Fill", {node.sizeOf(ids, 0), node.scalar(0, DType::I32)}));
  }
  DType dtype = node.input(kWords).dtype();
  if (node.wantsOutput(2))
    node.setOutput(2, node.cast(sum, dtype));
  return node.give(node.cast(results.front(), dtype));
}

/// SkipGroupNorm's outputs are the result and the sum.
Status convertActivatedGroupNorm(Node &node) {
  constexpr size_t kSkip = 3;
  constexpr size_t kBias = 4;
  OPFORGE_ASSIGN(Tensor x, inputOfRank(node, 0, "X", {4}));
  int64_t channelAxis = node.getBool("channels_last", true) ? 3 : 1;
  Tensor sum = node.widen(x);
  if (node.hasInput(kSkip)) {
    Tensor skip = node.widen(node.input(kSkip));
    if (hasRank(skip, 2))
      skip = node.unsqueeze(skip, channelAxis == 1 ? Ints{2, 3} : Ints{1, 2});
    sum = node.op("Add", {sum, skip});
  }
  if (node.hasInput(kBias))
    sum = node.op("Add", {sum, node.alongAxis(node.widen(node.input(kBias)), x,
                                              channelAxis)});
  Tensor y = node.op("GroupNorm",
                     {moveAxis(node, sum, channelAxis, 1),
                      node.widen(node.input(1)), node.widen(node.input(2))},
                     {{"num_groups", node.getInt("groups")},
                      {"eps", node.getFloat("epsilon", 1e-5F)}});
  if (node.getBool("activation"))
    y = node.op("Swish", y);
  if (node.wantsOutput(1))
    node.setOutput(1, node.cast(sum, x.dtype()));
  return node.give(node.cast(moveAxis(node, y, 1, channelAxis), x.dtype()));
}

} // namespace

void registerFusedNormConverters(Converters &converters) {
  converters["com.microsoft.EmbedLayerNormalization"] = convertEmbedNorm;
  converters["com.microsoft.GroupNorm"] = convertActivatedGroupNorm;
  converters["com.microsoft.SkipGroupNorm"] = convertActivatedGroupNorm;
  converters["com.microsoft.SkipLayerNormalization"] = convertSkipNorm;
  converters["com.microsoft.SkipSimplifiedLayerNormalization"] =
      convertSkipNorm;
  // onnxruntime defines this one in ONNX's own domain.
  converters["SimplifiedLayerNormalization"] = convertSimplifiedNorm;
}

} // namespace opforge::npu::importer
