// The steps that the attention operators share. Heads are [batch, heads,
// sequence, size], and scores are [batch, heads, queries, keys].

#ifndef OPFORGE_OPS_IMPORT_ONNX_COMMON_HEADS_H
#define OPFORGE_OPS_IMPORT_ONNX_COMMON_HEADS_H

#include "opforge/ops/import/onnx/Node.h"

namespace opforge::npu::importer {

constexpr int64_t kHeadAxis = 1;
constexpr int64_t kSequenceAxis = 2;

/// From [batch, sequence, heads * size], and back.
Tensor splitHeads(Node &node, const Tensor &x, int64_t heads);
Tensor mergeHeads(Node &node, const Tensor &x);

/// `fresh` after the input `past`, if that is given.
Tensor appendToCache(Node &node, size_t past, const Tensor &fresh);

/// q k^T times the attribute `scale`, or over the root of the heads' size, in
/// f32 at least. Neighbouring heads of `q` share one of `k`.
Result<Tensor> scoreHeads(Node &node, const Tensor &q, const Tensor &k);
/// cap * tanh(scores / cap), where the attribute `softcap` is a positive cap.
Tensor capScores(Node &node, const Tensor &scores);
/// Minus infinity where a key is not visible.
Tensor hideScores(Node &node, const Tensor &scores, const Tensor &isVisible);
/// The sums of the values, by these weights, whose type they take.
Tensor weighValues(Node &node, const Tensor &weights, const Tensor &v);

/// A vector of the positions in the sequence of these heads.
inline Tensor positionsOf(Node &node, const Tensor &heads) {
  return node.countTo(node.sizeOf(heads, kSequenceAxis));
}
/// [queries, keys]: whether a key is no later than a query, where `earlier`
/// keys come before the first query.
Tensor causalMask(Node &node, const Tensor &q, const Tensor &k,
                  const Tensor &earlier);
/// A vector with an integer for each sample, as i64 [batch, 1, 1, 1].
Tensor bySample(Node &node, const Tensor &vector);
/// `x`, of a known rank, with its last axis cut or filled up to `size`.
Tensor fitLastAxis(Node &node, const Tensor &x, const Tensor &size,
                   const Tensor &fill);

struct Rotation {
  /// They broadcast to the pairs that turn.
  Tensor cos;
  Tensor sin;
  /// How many pairs turn, as a vector. Later elements stay.
  Tensor pairs;
  /// Whether a pair is two neighbours, and not one of each half.
  bool isInterleaved;
};

/// Turns pairs of elements on the last axis of `x`, which has rank 4.
Tensor rotatePairs(Node &node, const Tensor &x, const Rotation &rotation);
/// The same for heads or [batch, sequence, heads * size], by angles that are
/// [batch, sequence, pairs].
Tensor rotateHeads(Node &node, const Tensor &x, const Tensor &headSize,
                   Rotation rotation);

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_COMMON_HEADS_H
