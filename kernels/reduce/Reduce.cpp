// Runs reduce loops: each strip of outputs is folded in accumulators, and
// rounded once.

#include "opforge/tiling/ops/math/Reduce.h"

#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/reduce/Accumulation.h"
#include "opforge/kernels/reduce/Tuning.h"

#include <cstring>

namespace opforge {
namespace {

using StripBuffer = std::array<std::byte, reduce_tuning::kStripBytes>;

class ReduceKernel : public Kernel {
public:
  explicit ReduceKernel(const Plan &plan)
      : Kernel(plan), nest(plan.loops.get<ReduceLoops>()),
        loops(selectFoldLoops(nest.reduction, nest.dtype)),
        width(storageBytes(nest.dtype, 1)),
        accumulatorWidth(accumulatorBytes(nest.reduction, nest.dtype)),
        joinedRows(countJoinedRows()) {
    for (const ReduceLoops::Axis &axis : nest.kept)
      numOutputs *= axis.size;
    for (const ReduceLoops::Axis &axis : nest.reduced)
      numTerms *= axis.size;
  }

  Status run(const KernelArgs &args) const override {
    forEachTile(args, [&](size_t, const Box &box) {
      for (int64_t part = box[0].begin; part < box[0].end; ++part)
        reduceKept(args, box, part, 0, 0, args.inputs[0]);
    });
    if (nest.parts == 1)
      return {};
    int64_t partBytes = numOutputs * accumulatorWidth;
    loops.merge(args.workspace, {args.workspace + partBytes, numOutputs,
                                 nest.parts - 1, partBytes});
    loops.finish(args.outputs[0], args.workspace, numOutputs, numTerms,
                 loops.flip);
    return {};
  }

private:
  /// Where many short rows are folded column by column, this many are read as
  /// one, so that they fill several whole vectors.
  int64_t countJoinedRows() const {
    constexpr int64_t kVectorBytes = 32;
    auto [count, length] = nest.reduced.back();
    int64_t rowBytes = length * accumulatorWidth;
    if (length == 1 || rowBytes >= reduce_tuning::kLongRowBytes)
      return 1;
    int64_t joined = kVectorBytes / std::gcd(rowBytes, kVectorBytes);
    while (joined * rowBytes < reduce_tuning::kLongRowBytes &&
           count >= 16 * joined)
      joined *= 2;
    return count >= 4 * joined ? joined : 1;
  }

  /// `row` is the output's index over the kept axes before `axis`.
  void reduceKept(const KernelArgs &args, const Box &box, int64_t part,
                  size_t axis, int64_t row, const std::byte *in) const {
    auto [size, stride] = nest.kept[axis];
    Range range = box[axis + 1];
    if (axis + 1 < nest.kept.size()) {
      for (int64_t index = range.begin; index < range.end; ++index)
        reduceKept(args, box, part, axis + 1, row * size + index,
                   in + index * stride * width);
      return;
    }
    int64_t terms = nest.reduced.front().size;
    Range share = nest.parts == 1 ? Range{0, terms}
                                  : Range{terms * part / nest.parts,
                                          terms * (part + 1) / nest.parts};
    alignas(64) StripBuffer accumulators;
    for (int64_t first = range.begin; first < range.end; first += stripLength) {
      int64_t length = std::min(stripLength, range.end - first);
      const std::byte *results = accumulators.data();
      if (joinedRows > 1) {
        // Whole rows, however the tile cuts them: the order must not change.
        foldJoinedRows(share, accumulators.data(), in);
        results += first * accumulatorWidth;
      } else {
        loops.start(accumulators.data(), length);
        foldTerms(0, share, accumulators.data(), length,
                  in + first * stride * width);
      }
      int64_t output = row * size + first;
      if (nest.parts == 1)
        loops.finish(args.outputs[0] + output * width, results, length,
                     numTerms, loops.flip);
      else
        std::memcpy(args.workspace +
                        (part * numOutputs + output) * accumulatorWidth,
                    results, length * accumulatorWidth);
    }
  }

  void foldJoinedRows(Range share, std::byte *accumulators,
                      const std::byte *in) const {
    int64_t length = nest.kept.back().size;
    int64_t rowBytes = length * accumulatorWidth;
    loops.start(accumulators, joinedRows * length);
    foldTerms(0, share, accumulators, length, in);
    loops.merge(accumulators,
                {accumulators + rowBytes, length, joinedRows - 1, rowBytes});
  }

  /// Folds `range` of the reduced `axis`, and all of those after it, for
  /// `length` outputs.
  void foldTerms(size_t axis, Range range, std::byte *accumulators,
                 int64_t length, const std::byte *in) const {
    int64_t stride = nest.reduced[axis].inputStride * width;
    if (axis + 1 < nest.reduced.size()) {
      for (int64_t index = range.begin; index < range.end; ++index)
        foldTerms(axis + 1, {0, nest.reduced[axis + 1].size}, accumulators,
                  length, in + index * stride);
      return;
    }
    in += range.begin * stride;
    if (stride == width)
      return loops.rows(accumulators,
                        {in, range.size(), length,
                         nest.kept.back().inputStride * width, loops.flip});
    if (joinedRows == 1)
      return loops.columns(accumulators,
                           {in, length, range.size(), stride, loops.flip});
    int64_t whole = range.size() / joinedRows;
    loops.columns(accumulators, {in, joinedRows * length, whole,
                                 joinedRows * stride, loops.flip});
    loops.columns(accumulators,
                  {in + whole * joinedRows * stride,
                   range.size() % joinedRows * length, 1, 0, loops.flip});
  }

  const ReduceLoops &nest;
  FoldLoops loops;
  int64_t width;
  int64_t accumulatorWidth;
  int64_t joinedRows;
  int64_t stripLength = reduce_tuning::kStripBytes / accumulatorWidth;
  int64_t numOutputs = 1;
  int64_t numTerms = 1;
};

} // namespace

std::unique_ptr<Kernel> makeReduceKernel(const Plan &plan) {
  return std::make_unique<ReduceKernel>(plan);
}

} // namespace opforge
