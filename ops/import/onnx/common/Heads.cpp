#include "opforge/ops/import/onnx/common/Heads.h"

#include "opforge/infershape/ops/nn/MatMul.h"
#include "opforge/ops/import/onnx/common/Operands.h"

namespace opforge::npu::importer {
namespace {

Dim countHeads(const Tensor &x) {
  return hasRank(x, 4) ? x.shape()[kHeadAxis] : Dim::unknown();
}

/// Multiplies each head of `left` by the head of `right` that its group shares,
/// without repeating those.
Tensor multiplyHeads(Node &node, const Tensor &left, Tensor right,
                     bool transposesRight) {
  bool isGrouped = !(countHeads(left) == countHeads(right)).isProven();
  Tensor rows = left;
  if (isGrouped) {
    rows = replaceAxes(
        node, left, kHeadAxis, 1,
        node.concat({node.sizeOf(right, kHeadAxis), node.ints(-1)}));
    right = node.unsqueeze(right, {kHeadAxis + 1});
  }
  Tensor y;
  if (kProductTypes.contains(left.dtype())) {
    y = node.op("BatchMatMul", {rows, right}, {{"adj_x2", transposesRight}});
  } else {
    Ints order = isGrouped ? Ints{0, 1, 2, 4, 3} : Ints{0, 1, 3, 2};
    y = multiplyMatrices(
        node, rows, transposesRight ? node.transpose(right, order) : right);
  }
  return isGrouped
             ? replaceAxes(node, y, kHeadAxis, 2, node.sizeOf(left, kHeadAxis))
             : y;
}

} // namespace

Tensor splitHeads(Node &node, const Tensor &x, int64_t heads) {
  return node.transpose(replaceAxes(node, x, 2, 1, node.ints({heads, -1})),
                        {0, 2, 1, 3});
}

Tensor mergeHeads(Node &node, const Tensor &x) {
  return replaceAxes(node, node.transpose(x, {0, 2, 1, 3}), 2, 2,
                     node.ints(-1));
}

Tensor appendToCache(Node &node, size_t past, const Tensor &fresh) {
  return node.hasInput(past)
             ? node.concat({node.input(past), fresh}, kSequenceAxis)
             : fresh;
}

Result<Tensor> scoreHeads(Node &node, const Tensor &q, const Tensor &k) {
  OPFORGE_TRY(node.getStatus());
  if (countHeads(k).isConstant() &&
      (mod(countHeads(q), countHeads(k)) == 0).isRefuted())
    return makeError(
        "the query has {} heads, expected a multiple of {} (those of the key)",
        countHeads(q), countHeads(k));
  Dim size = hasRank(q, 4) ? q.shape()[3] : Dim::unknown();
  if (hasRank(k, 4) && (k.shape()[3] == size).isRefuted())
    return makeError(
        "the key has heads of size {}, expected {} (as the query has)",
        k.shape()[3], size);

  Tensor wide = node.widen(q);
  double given = node.getFloat("scale", 0);
  Tensor scale;
  if (given != 0)
    scale = node.scalar(given, wide.dtype());
  else if (size.isConstant() && !size.is(0))
    scale = node.scalar(1 / std::sqrt(size.value()), wide.dtype());
  else
    scale = node.op("Rsqrt", node.cast(node.sizeOf(q, 3), wide.dtype()));
  return multiplyHeads(node, node.op("Mul", {wide, scale}), node.widen(k),
                       /*transposesRight=*/true);
}

Tensor capScores(Node &node, const Tensor &scores) {
  double given = node.getFloat("softcap", 0);
  if (!(given > 0))
    return scores;
  Tensor cap = node.scalar(given, scores.dtype());
  return node.op("Mul", {node.op("Tanh", node.op("Div", {scores, cap})), cap});
}

Tensor hideScores(Node &node, const Tensor &scores, const Tensor &isVisible) {
  return node.op(
      "SelectV2",
      {isVisible, scores,
       node.scalar(-std::numeric_limits<double>::infinity(), scores.dtype())});
}

Tensor weighValues(Node &node, const Tensor &weights, const Tensor &v) {
  return multiplyHeads(node, weights, node.cast(v, weights.dtype()),
                       /*transposesRight=*/false);
}

Tensor causalMask(Node &node, const Tensor &q, const Tensor &k,
                  const Tensor &earlier) {
  Tensor queries = node.unsqueeze(positionsOf(node, q), {1});
  return node.op("LessEqual",
                 {positionsOf(node, k), node.op("Add", {queries, earlier})});
}

Tensor bySample(Node &node, const Tensor &vector) {
  return node.reshape(node.cast(vector, DType::I64), node.ints({-1, 1, 1, 1}));
}

Tensor fitLastAxis(Node &node, const Tensor &x, const Tensor &size,
                   const Tensor &fill) {
  Tensor missing = node.op("Sub", {size, node.sizeOf(x, -1)});
  if (!x.shape().hasRank() || missing.constants() == Ints{0})
    return x;
  Tensor untouched = node.ints(Ints(2 * x.shape().rank() - 1, 0));
  return node.op("PadV3", {x, node.concat({untouched, missing}), fill});
}

Tensor rotatePairs(Node &node, const Tensor &x, const Rotation &rotation) {
  Tensor wide = node.widen(x);
  Tensor cos = node.cast(rotation.cos, wide.dtype());
  Tensor sin = node.cast(rotation.sin, wide.dtype());
  Tensor end = node.op("Mul", {rotation.pairs, node.ints(2)});
  // Side by side, the two of a pair are on an axis of their own.
  int64_t side = rotation.isInterleaved ? 4 : 3;
  Tensor turning = replaceAxes(
      node, sliceBetween(node, wide, node.ints(0), end, 3), 3, 1,
      rotation.isInterleaved ? node.concat({rotation.pairs, node.ints(2)})
                             : node.concat({node.ints(2), rotation.pairs}));
  Tensor a = node.squeeze(node.slice(turning, 0, 1, side), {side});
  Tensor b = node.squeeze(node.slice(turning, 1, 2, side), {side});
  auto mix = [&](const char *sum, const Tensor &ofA, const Tensor &ofB) {
    return node.unsqueeze(
        node.op(sum, {node.op("Mul", {a, ofA}), node.op("Mul", {b, ofB})}),
        {side});
  };
  Tensor y = replaceAxes(
      node, node.concat({mix("Sub", cos, sin), mix("Add", sin, cos)}, side), 3,
      2, end);
  Tensor size = node.sizeOf(x, 3);
  const Tensor &unrotated = end;
  if (!end.constants() || end.constants() != size.constants())
    y = node.concat({y, sliceBetween(node, wide, unrotated, size, 3)}, 3);
  // Only the angles may have been broadcast.
  return node.cast(node.reshape(y, node.shapeOf(x)), x.dtype());
}

Tensor rotateHeads(Node &node, const Tensor &x, const Tensor &headSize,
                   Rotation rotation) {
  bool isSplit = hasRank(x, 4);
  for (Tensor *angles : {&rotation.cos, &rotation.sin})
    *angles = node.unsqueeze(replaceAxes(node, *angles, 2, 1, rotation.pairs),
                             {isSplit ? kHeadAxis : 2});
  if (isSplit)
    return rotatePairs(node, x, rotation);
  Tensor heads =
      replaceAxes(node, x, 2, 1, node.concat({node.ints(-1), headSize}));
  return node.reshape(rotatePairs(node, heads, rotation), node.shapeOf(x));
}

} // namespace opforge::npu::importer
