// Runs a map-reduce plan, one block at a time.

#include "opforge/kernels/elementwise/BlockRunner.h"
#include "opforge/kernels/elementwise/Tuning.h"
#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/launch/Workspace.h"
#include "opforge/kernels/move/Rows.h"

#include <atomic>

namespace opforge {
namespace map_reduce {
namespace {

class MapReduceKernel : public Kernel, public SizesOwnWorkspace {
public:
  explicit MapReduceKernel(const Plan &plan)
      : Kernel(plan),
        program(BlockProgram::compile(plan.loops.get<MapReduceLoops>(),
                                      plan.grids.front())) {}

  int64_t workspaceBytes() const override {
    return fitsStack()
               ? 0
               : getPlan().blockDim() * program.scratchBytes + kLineBytes;
  }

  Status run(const KernelArgs &args) const override {
    std::atomic<const std::string *> fault = nullptr;
    parallelFor(
        getPlan().blockDim(), args.threads, [&](int64_t begin, int64_t end) {
          alignas(kLineBytes) std::array<std::byte, kStackScratchBytes> stack;
          BlockRunner runner(program, args,
                             fitsStack() ? stack.data()
                                         : scratchOf(begin, args.workspace));
          getPlan().forEachTile({begin, end}, [&](size_t, const Box &tile) {
            runner.runTile(tile);
          });
          if (runner.getFault())
            fault = runner.getFault();
        });
    return fault ? Error{*fault} : Status();
  }

private:
  bool fitsStack() const { return program.scratchBytes <= kStackScratchBytes; }

  std::byte *scratchOf(int64_t core, std::byte *workspace) const {
    return alignToLine(workspace) + core * program.scratchBytes;
  }

  BlockProgram program;
};

} // namespace
} // namespace map_reduce

std::unique_ptr<Kernel> makeMapReduceKernel(const Plan &plan) {
  if (plan.loops.get<MapReduceLoops>().hasStridedRows())
    return makeStridedRowsKernel(plan);
  return std::make_unique<map_reduce::MapReduceKernel>(plan);
}

} // namespace opforge
