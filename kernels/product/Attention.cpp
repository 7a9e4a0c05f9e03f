// Attention, a block of queries at a time: their scores are made, weighed and
// used while they are in the cache, and never reach memory.

#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/product/PlainMatrices.h"
#include "opforge/kernels/product/ProductKernel.h"
#include "opforge/kernels/product/Tuning.h"
#include "opforge/tiling/fusion/Fusion.h"

namespace opforge {
namespace {

class AttentionKernel : public ProductKernel {
public:
  AttentionKernel(const Plan &plan, const AttentionLoops &loops)
      : ProductKernel(
            {plan, plan, {loops.queries, loops.keys}}, /*hasBias=*/false, 1,
            {{{product(loops.scoring.batch)}, {loops.scoring.rows}, {1}}}),
        loops(loops), numKeys(loops.scoring.columns),
        blockRows(alignUp(
            std::max(product_tuning::kScoreBlockBytes / kFloatBytes / numKeys,
                     product_tuning::kLeastScoreRows),
            product_tuning::kTileRows)),
        scoring(loops.scoring, blockRows), mixing(loops.mixing, blockRows),
        program(map_reduce::BlockProgram::compileForRanges(loops.weighing,
                                                           numKeys)),
        programAt(reserve(program.scratchBytes)),
        keysAt(reserve(scoring.packedBytes(numKeys))),
        valuesAt(reserve(mixing.packedBytes(loops.mixing.columns))),
        scoresAt(reserve(std::min(blockRows, loops.scoring.rows) * numKeys *
                         kFloatBytes)) {}

private:
  bool runPart(const Part &part) const override {
    std::byte *scores = part.scratch + scoresAt;
    KernelArgs onScores{part.args.inputs, {&scores, 1}};
    map_reduce::BlockRunner weigher(program, onScores,
                                    part.scratch + programAt);
    int64_t width = loops.mixing.columns;
    for (int64_t head = part.box[0].begin; head < part.box[0].end; ++head) {
      Strips<const std::byte> keys = scoring.stripsOf(
          part.right, head, {0, numKeys}, part.scratch + keysAt);
      Strips<const std::byte> values =
          mixing.stripsOf(part.args.inputs[loops.values], head, {0, width},
                          part.scratch + valuesAt);
      forEachBlock(
          part.box[1], blockRows, product_tuning::kTileRows, [&](Range rows) {
            int64_t first = head * loops.scoring.rows + rows.begin;
            scoring.multiply(scoring.rowsOf(part.left, head, rows), keys,
                             numKeys, scores);
            weigher.startOutputAt(first * numKeys * kFloatBytes);
            weigher.runRange(
                {first * numKeys, (first + rows.size()) * numKeys});
            mixing.multiply(mixing.rowsAt(scores, rows.size()), values, width,
                            part.out + first * width * kFloatBytes);
          });
    }
    return true;
  }

  const AttentionLoops &loops;
  int64_t numKeys;
  int64_t blockRows;
  PlainMatrices scoring;
  PlainMatrices mixing;
  map_reduce::BlockProgram program;
  /// In the scratch memory.
  int64_t programAt;
  int64_t keysAt;
  int64_t valuesAt;
  int64_t scoresAt;
};

} // namespace

std::unique_ptr<Kernel> makeAttentionKernel(const Plan &plan) {
  return std::make_unique<AttentionKernel>(plan,
                                           plan.loops.get<AttentionLoops>());
}

} // namespace opforge
