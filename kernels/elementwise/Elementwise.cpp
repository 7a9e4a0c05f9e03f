// The kernels of one elementwise operator, and of a chain of them.

#include "opforge/kernels/elementwise/Strips.h"
#include "opforge/kernels/launch/Engines.h"
#include "opforge/tiling/fusion/Fusion.h"

#include <atomic>

namespace opforge {
namespace {

class ElementwiseKernel : public Kernel {
public:
  ElementwiseKernel(const Plan &plan, const StripStages &stages)
      : Kernel(plan), nest(plan.loops.get<ElementwiseLoops>()),
        grid(plan.grids.front(), stages.widest(), stages.converts()),
        runner(nest, grid), outWidth(storageBytes(nest.outputType, 1)) {}

  Status run(const KernelArgs &args) const override {
    std::atomic<bool> dividedByZero = false;
    auto runCores = [&](int64_t begin, int64_t end) {
      StripRunner::Scratch scratch;
      auto runStrip = [&](const StripGrid::Position &at, int64_t count) {
        StripRunner::Pointers inputs{};
        for (size_t input = 0; input < args.inputs.size(); ++input)
          inputs[input] = args.inputs[input] + runner.inputOffset(input, at);
        std::byte *out =
            args.outputs[0] + grid.offsetOf(at, grid.outStrides) * outWidth;
        if (!runner.run(count, out, inputs, scratch))
          dividedByZero = true;
      };
      getPlan().forEachTile({begin, end}, [&](size_t, const Box &tile) {
        grid.forEachStrip(tile, runStrip);
      });
    };
    parallelFor(getPlan().blockDim(), args.threads, runCores);
    if (!dividedByZero)
      return {};
    if (nest.op == "Pow")
      return makeError(
          "raises 0 to a negative power, expected no integer division by zero");
    return makeError(
        "'x2' has an element that is 0, expected no integer division by zero");
  }

private:
  const ElementwiseLoops &nest;
  StripGrid grid;
  StripRunner runner;
  int64_t outWidth;
};

class ChainKernel : public Kernel {
public:
  explicit ChainKernel(const Plan &plan)
      : Kernel(plan), chain(plan.loops.get<ChainLoops>()),
        grid(plan.grids.front(), widestOf(chain), /*isBuffered=*/true),
        outWidth(storageBytes(chain.steps.back().loops.outputType, 1)),
        firstBuffered(chain.numInputs - (chain.isInPlace ? 1 : 0)) {
    runners.reserve(chain.steps.size());
    for (const ChainLoops::Step &step : chain.steps)
      runners.emplace_back(step.loops, grid);
  }

  Status run(const KernelArgs &args) const override {
    auto runCores = [&](int64_t begin, int64_t end) {
      Scratch scratch;
      getPlan().forEachTile({begin, end}, [&](size_t, const Box &tile) {
        grid.forEachStrip(tile,
                          [&](const StripGrid::Position &at, int64_t count) {
                            runStrip(args, at, count, scratch);
                          });
      });
    };
    parallelFor(getPlan().blockDim(), args.threads, runCores);
    return {};
  }

private:
  struct Scratch {
    /// The values from `firstBuffered` on.
    std::array<StripBuffer, kMaxFusedSteps> values;
    std::array<StripRunner::Scratch, kMaxFusedSteps> steps;
  };

  static int64_t widestOf(const ChainLoops &chain) {
    int64_t widest = 1;
    for (const ChainLoops::Step &step : chain.steps)
      widest = std::max(widest, StripStages::choose(step.loops).widest());
    return widest;
  }

  void runStrip(const KernelArgs &args, const StripGrid::Position &at,
                int64_t count, Scratch &scratch) const {
    auto bufferOf = [&](size_t value) {
      return scratch.values[value - firstBuffered].bytes.data();
    };
    std::byte *out =
        args.outputs[0] + grid.offsetOf(at, grid.outStrides) * outWidth;
    // A loop may do the end of its row twice, so it cannot write what it reads.
    if (chain.isInPlace)
      std::copy_n(out, count * grid.outStrides[grid.cutAxis] * outWidth,
                  bufferOf(firstBuffered));

    for (size_t step = 0; step < runners.size(); ++step) {
      const std::vector<size_t> &values = chain.steps[step].inputs;
      StripRunner::Pointers inputs{};
      for (size_t input = 0; input < values.size(); ++input) {
        if (values[input] < firstBuffered) {
          inputs[input] =
              args.inputs[values[input]] + runners[step].inputOffset(input, at);
        } else {
          inputs[input] = bufferOf(values[input]);
          scratch.steps[step].inputs[input].source = nullptr;
        }
      }
      // No step that can fail is ever chained.
      runners[step].run(
          count,
          step + 1 == runners.size() ? out : bufferOf(chain.numInputs + step),
          inputs, scratch.steps[step]);
    }
  }

  const ChainLoops &chain;
  StripGrid grid;
  int64_t outWidth;
  size_t firstBuffered;
  std::vector<StripRunner> runners;
};

} // namespace

std::unique_ptr<Kernel> makeElementwiseKernel(const Plan &plan) {
  return std::make_unique<ElementwiseKernel>(
      plan, StripStages::choose(plan.loops.get<ElementwiseLoops>()));
}

std::unique_ptr<Kernel> makeChainKernel(const Plan &plan) {
  return std::make_unique<ChainKernel>(plan);
}

} // namespace opforge
