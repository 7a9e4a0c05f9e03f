#include "opforge/kernels/launch/Fusion.h"

#include "opforge/infershape/Infer.h"
#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/launch/PreparedOp.h"
#include "opforge/kernels/launch/Workspace.h"
#include "opforge/kernels/move/Rows.h"
#include "opforge/kernels/product/ProductKernel.h"
#include "opforge/tiling/fusion/Fusion.h"
#include "opforge/tiling/ops/index/Gather.h"

#include <memory_resource>
#include <ranges>

namespace opforge {
namespace {

/// A step that runs its own kernel.
class StepKernel {
public:
  StepKernel(const PlannedSteps &planned, size_t index)
      : step(planned.fusion->getSteps()[index]),
        firstValue(planned.fusion->firstValueOf(index)),
        prepared(PreparedOp::fromPlan(
            planned.fusion->defOf(index),
            {planned.resultsOf(index).begin(), planned.resultsOf(index).end()},
            planned.plans[index])) {}

  int64_t workspaceBytes() const {
    return prepared.ok() ? prepared->getPlan().workspaceBytes : 0;
  }

  /// The two functions give a value's bytes by its number.
  Status run(const auto &toRead, const auto &toWrite, std::byte *workspace,
             int threads) const {
    // A repeated call allocates nothing, unless a step has very many tensors.
    std::array<std::byte, 512> room;
    std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
    std::pmr::vector<const std::byte *> inputs(step.inputs.size(), &memory);
    std::pmr::vector<std::byte *> outputs(step.results.size(), &memory);
    std::ranges::transform(step.inputs, inputs.begin(), toRead);
    for (size_t result = 0; result < outputs.size(); ++result)
      outputs[result] = toWrite(firstValue + result);
    Status status = prepared.ok()
                        ? prepared->run({inputs, outputs, workspace, threads})
                        : prepared.error();
    return status.ok() ? status : step.explain(status.error());
  }

private:
  const FusedStep &step;
  size_t firstValue;
  Result<PreparedOp> prepared;
};

/// For a first step whose kernel applies no epilogue itself.
class EpilogueKernel : public Kernel, public SizesOwnWorkspace {
public:
  EpilogueKernel(const Plan &plan, const EpilogueLoops &loops)
      : Kernel(plan), head(loops.steps, 0),
        epilogue(makeMapReduceKernel(loops.epilogue)) {}

  int64_t workspaceBytes() const override {
    return std::max(
        head.workspaceBytes(),
        dynamic_cast<const SizesOwnWorkspace &>(*epilogue).workspaceBytes());
  }

  Status run(const KernelArgs &args) const override {
    OPFORGE_TRY(head.run([&](size_t value) { return args.inputs[value]; },
                         [&](size_t) { return args.outputs[0]; },
                         args.workspace, args.threads));
    return epilogue->run(args);
  }

private:
  StepKernel head;
  std::unique_ptr<Kernel> epilogue;
};

class SequenceKernel : public Kernel, public SizesOwnWorkspace {
public:
  SequenceKernel(const Plan &plan, const PlannedSteps &planned) : Kernel(plan) {
    const std::vector<FusedStep> &all = planned.fusion->getSteps();
    for (size_t index = 0; index < all.size(); ++index) {
      if (all[index].isConstant()) {
        homes.push_back(
            {.constant = bytesOfConstant(planned.resultsOf(index).front())});
        continue;
      }
      stepBytes = std::max(stepBytes,
                           steps.emplace_back(planned, index).workspaceBytes());
      for (size_t result = 0; result < all[index].results.size(); ++result) {
        homes.push_back({all[index].results[result].output, valueBytes});
        if (!homes.back().output)
          valueBytes +=
              alignUp(planned.resultsOf(index)[result].numBytes(), kLineBytes);
      }
    }
  }

  int64_t workspaceBytes() const override { return valueBytes + stepBytes; }

  Status run(const KernelArgs &args) const override {
    size_t numInputs = args.inputs.size();
    auto toWrite = [&](size_t value) {
      const Home &home = homes[value - numInputs];
      return home.output ? args.outputs[*home.output]
                         : args.workspace + home.offset;
    };
    auto toRead = [&](size_t value) -> const std::byte * {
      if (value < numInputs)
        return args.inputs[value];
      const std::vector<std::byte> &constant =
          homes[value - numInputs].constant;
      return constant.empty() ? toWrite(value) : constant.data();
    };
    for (const StepKernel &step : steps)
      OPFORGE_TRY(
          step.run(toRead, toWrite, args.workspace + valueBytes, args.threads));
    return {};
  }

private:
  /// A step's result is an output, a constant, or else in the workspace.
  struct Home {
    std::optional<size_t> output;
    int64_t offset = 0;
    std::vector<std::byte> constant;
  };

  std::vector<StepKernel> steps;
  std::vector<Home> homes;
  /// The workspace has the values, and then what any one step needs.
  int64_t valueBytes = 0;
  int64_t stepBytes = 0;
};

} // namespace

std::unique_ptr<Kernel> makeEpilogueKernel(const Plan &plan) {
  const auto &loops = plan.loops.get<EpilogueLoops>();
  // Rows would have to be whole, and the kernels below end blocks anywhere.
  if (loops.epilogue.loops.get<MapReduceLoops>().hasRows())
    return std::make_unique<EpilogueKernel>(plan, loops);
  if (loops.steps.plans.front().loops.find<IndexLoops>())
    return makeGatherEpilogueKernel(plan);
  ProductLaunch launch{.plan = plan,
                       .product = loops.steps.plans.front(),
                       .epilogue = &loops.epilogue};
  std::ranges::copy(loops.steps.fusion->getSteps().front().inputs |
                        std::views::take(launch.inputs.size()),
                    launch.inputs.begin());
  if (std::unique_ptr<Kernel> product = findProductKernel(launch))
    return product;
  return std::make_unique<EpilogueKernel>(plan, loops);
}

std::unique_ptr<Kernel> makeSequenceKernel(const Plan &plan) {
  return std::make_unique<SequenceKernel>(
      plan, plan.loops.get<SequenceLoops>().steps);
}

Result<std::shared_ptr<const OpDef>>
fuseOperators(const Registry &registry, size_t numInputs,
              std::vector<FusedStep> steps) {
  OPFORGE_ASSIGN(Fusion created,
                 Fusion::create(registry, numInputs, std::move(steps)));
  auto fusion = std::make_shared<const Fusion>(std::move(created));
  auto def = std::make_shared<OpDef>(fusion->declare());
  def->inferShape([fusion](InferContext &ctx) -> Status {
       OPFORGE_ASSIGN(std::vector<TensorDesc> values,
                      fusion->inferValues(ctx.getInputs()));
       for (size_t value : fusion->getOutputs())
         ctx.addOutput(std::move(values[value]));
       return {};
     })
      .tiling([fusion](const TilingContext &ctx) {
        return planFusion(fusion, ctx);
      });
  return def;
}

} // namespace opforge
