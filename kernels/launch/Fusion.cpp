#include "opforge/kernels/launch/Fusion.h"

#include "opforge/infershape/Infer.h"
#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/launch/PreparedOp.h"
#include "opforge/kernels/launch/Workspace.h"
#include "opforge/kernels/move/Rows.h"
#include "opforge/tiling/fusion/Fusion.h"

namespace opforge {
namespace {

/// A step that runs its own kernel.
class StepKernel {
public:
  explicit StepKernel(const PlannedStep &planned)
      : step(*planned.step),
        prepared(PreparedOp::fromPlan(*planned.def, {planned.output},
                                      planned.plan)) {}

  int64_t workspaceBytes() const {
    return prepared.ok() ? prepared->getPlan().workspaceBytes : 0;
  }

  /// `dataOf` gives a value's bytes by its number.
  template <typename Function>
  Status run(const Function &dataOf, std::byte *output, std::byte *workspace,
             int threads) const {
    // A kernel is shared by threads, and a repeated call allocates nothing.
    thread_local std::vector<const std::byte *> inputs;
    inputs.clear();
    for (size_t value : step.inputs)
      inputs.push_back(dataOf(value));
    Status status =
        prepared.ok()
            ? prepared->run({inputs, {&output, 1}, workspace, threads})
            : prepared.error();
    return status.ok() ? status : step.explain(status.error());
  }

private:
  const FusedStep &step;
  Result<PreparedOp> prepared;
};

class EpilogueKernel : public Kernel, public SizesOwnWorkspace {
public:
  EpilogueKernel(const Plan &plan, const EpilogueLoops &loops)
      : Kernel(plan), head(loops.head), chain(makeChainKernel(loops.chain)) {}

  int64_t workspaceBytes() const override { return head.workspaceBytes(); }

  Status run(const KernelArgs &args) const override {
    OPFORGE_TRY(head.run([&](size_t value) { return args.inputs[value]; },
                         args.outputs[0], args.workspace, args.threads));
    return chain->run(args);
  }

private:
  StepKernel head;
  std::unique_ptr<Kernel> chain;
};

class SequenceKernel : public Kernel, public SizesOwnWorkspace {
public:
  SequenceKernel(const Plan &plan, const SequenceLoops &loops) : Kernel(plan) {
    for (const PlannedStep &step : loops.steps) {
      stepBytes =
          std::max(stepBytes, steps.emplace_back(step).workspaceBytes());
      if (&step != &loops.steps.back())
        offsets.push_back(offsets.back() +
                          alignUp(step.output.numBytes(), kLineBytes));
    }
  }

  int64_t workspaceBytes() const override { return offsets.back() + stepBytes; }

  Status run(const KernelArgs &args) const override {
    auto dataOf = [&](size_t value) -> const std::byte * {
      return value < args.inputs.size()
                 ? args.inputs[value]
                 : args.workspace + offsets[value - args.inputs.size()];
    };
    for (size_t index = 0; index < steps.size(); ++index)
      OPFORGE_TRY(steps[index].run(
          dataOf,
          index + 1 == steps.size() ? args.outputs[0]
                                    : args.workspace + offsets[index],
          args.workspace + offsets.back(), args.threads));
    return {};
  }

private:
  std::vector<StepKernel> steps;
  /// In the workspace: each intermediate, and then the steps' own.
  Ints offsets{0};
  int64_t stepBytes = 0;
};

std::unique_ptr<Kernel> makeFusedKernel(const Plan &plan) {
  if (const auto *loops = plan.loops.find<EpilogueLoops>())
    return std::make_unique<EpilogueKernel>(plan, *loops);
  if (const auto *loops = plan.loops.find<SequenceLoops>())
    return std::make_unique<SequenceKernel>(plan, *loops);
  return makeChainKernel(plan);
}

} // namespace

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
       ctx.addOutput(std::move(values.back()));
       return {};
     })
      .tiling([fusion](const TilingContext &ctx) {
        return planFusion(*fusion, ctx);
      })
      .kernel(makeFusedKernel);
  return def;
}

} // namespace opforge
