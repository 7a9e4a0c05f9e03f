// A gather of rows with elementwise steps after it, as an embedding has. They
// run on a few rows at a time, while those are in the cache.

#include "opforge/kernels/elementwise/BlockRunner.h"
#include "opforge/kernels/index/Gather.h"
#include "opforge/kernels/index/Tuning.h"
#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/launch/Workspace.h"
#include "opforge/kernels/move/Rows.h"
#include "opforge/tiling/fusion/Fusion.h"
#include "opforge/tiling/ops/index/Gather.h"

#include <atomic>

namespace opforge {
namespace {

class GatherEpilogueKernel : public Kernel, public SizesOwnWorkspace {
public:
  explicit GatherEpilogueKernel(const Plan &plan) : Kernel(plan) {}

  int64_t workspaceBytes() const override {
    return kLineBytes + head.blockDim() * program.scratchBytes;
  }

  Status run(const KernelArgs &args) const override {
    std::array inputs{args.inputs[step.inputs[0]], args.inputs[step.inputs[1]]};
    KernelArgs own{inputs, args.outputs};
    std::atomic<bool> areValid = true;
    parallelFor(head.blockDim(), args.threads, [&](int64_t begin, int64_t end) {
      map_reduce::BlockRunner rest(program, args,
                                   alignToLine(args.workspace) +
                                       begin * program.scratchBytes);
      head.forEachTile({begin, end}, [&](size_t, const Box &tile) {
        if (!runTile(own, tile, rest))
          areValid = false;
      });
    });
    // The gather alone says which index it was.
    return areValid ? Status() : step.explain(gather->run(own).error());
  }

private:
  bool runTile(const KernelArgs &args, const Box &tile,
               map_reduce::BlockRunner &rest) const {
    int64_t together =
        divideCeil(index_tuning::kEpilogueElements, tile[2].size());
    Box box = tile;
    for (int64_t row = tile[0].begin; row < tile[0].end; ++row)
      for (int64_t first = tile[1].begin; first < tile[1].end;
           first += together) {
        box[0] = {row, row + 1};
        box[1] = tile[1].intersect({first, first + together});
        if (!boxes.gatherTile(args, box))
          return false;
        rest.runRanges((row * sizes.count + first) * sizes.inner +
                           tile[2].begin,
                       tile[2].size(), sizes.inner, box[1].size());
      }
    return true;
  }

  const EpilogueLoops &loops = getPlan().loops.get<EpilogueLoops>();
  const FusedStep &step = loops.steps.fusion->getSteps().front();
  const Plan &head = loops.steps.plans.front();
  const GatherSizes &sizes = head.loops.get<IndexLoops>().sizes;
  std::unique_ptr<Kernel> gather = makeGatherKernel(head);
  const GathersBoxes &boxes = dynamic_cast<const GathersBoxes &>(*gather);
  map_reduce::BlockProgram program = map_reduce::BlockProgram::compileForRanges(
      loops.epilogue.loops.get<MapReduceLoops>(), /*granule=*/1);
};

} // namespace

std::unique_ptr<Kernel> makeGatherEpilogueKernel(const Plan &plan) {
  return std::make_unique<GatherEpilogueKernel>(plan);
}

} // namespace opforge
