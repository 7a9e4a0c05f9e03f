#include "opforge/ops/pto/lowering/Samples.h"

#include "opforge/infershape/Infer.h"
#include "opforge/tiling/Tiling.h"

namespace opforge::pto {

/// Values that most operators take: zeros for paddings and offsets, a count
/// from 0 for axes, and ones for sizes and steps.
constexpr std::array<std::pair<int64_t, int64_t>, 4> kFirstsAndSteps{
    {{0, 0}, {0, 1}, {1, 0}, {2, 0}}};

static void fixShape(TensorDesc &tensor) {
  if (!tensor.shape.hasRank())
    tensor.shape = Shape::ofRank(2);
  for (size_t axis = 0; axis < tensor.shape.rank(); ++axis)
    if (!tensor.shape[axis].isConstant())
      tensor.shape[axis] = npu::kDefaultSize;
  tensor.mayBeBlocked = false;
}

static void growOpenDims(TensorDesc &tensor, mlir::Type type) {
  auto declared = dyn_cast<mlir::RankedTensorType>(type);
  if (tensor.blocking)
    return;
  for (size_t axis = 0; axis < tensor.shape.rank(); ++axis) {
    Dim &size = tensor.shape[axis];
    if (declared && !declared.isDynamicDim(axis))
      continue;
    size = size.is(0) ? npu::kDefaultSize : size + 1;
    tensor.values.reset();
    tensor.floatValues.reset();
  }
}

static void makeUpValues(TensorDesc &tensor, int64_t first, int64_t step) {
  int64_t count = std::min(tensor.numStored(), kMaxTrackedValues);
  if (kindOf(tensor.dtype) == DTypeKind::Float) {
    // The scales of a Resize, which 1 would make a view.
    tensor.floatValues.emplace(count, 2);
    return;
  }
  tensor.values.emplace();
  for (int64_t index = 0; index < count; ++index)
    tensor.values->emplace_back(first + index * step);
}

Result<SamplePlan> planAsGiven(const OpContext &op, const Target &target) {
  OPFORGE_ASSIGN(std::vector<TensorDesc> outputs,
                 inferShapes(op, LogLevel::Trace));
  OPFORGE_ASSIGN(Plan plan, planOp(op, outputs, target, LogLevel::Trace));
  return SamplePlan{std::move(plan),
                    {op.getInputs().begin(), op.getInputs().end()},
                    std::move(outputs)};
}

std::vector<SamplePlan> planSamples(npu::LaunchOp launch,
                                    const npu::CostShapes &shapes,
                                    llvm::ArrayRef<size_t> madeUp,
                                    const Target &target) {
  std::vector<SamplePlan> samples;
  Result<npu::OperatorUse> use = shapes.useOf(launch);
  if (!use.ok())
    return samples;
  auto add = [&] {
    if (!canPlan(use->getContext()))
      return;
    if (Result<SamplePlan> sample = planAsGiven(use->getContext(), target);
        sample.ok())
      samples.push_back(*std::move(sample));
  };
  for (size_t input = 0; input < launch->getNumOperands(); ++input)
    fixShape(use->getInput(input));
  add();

  // A size may happen to be one at which the operator does nothing, as the
  // length of x[n:] is.
  auto isEmpty = [](const TensorDesc &tensor) {
    return tensor.numStored() == 0;
  };
  bool isIdle =
      !samples.empty() && (samples.front().plan.loops.find<View>() ||
                           llvm::any_of(samples.front().inputs, isEmpty));
  if (isIdle) {
    for (auto [input, type] : llvm::enumerate(launch->getOperandTypes()))
      growOpenDims(use->getInput(input), type);
    add();
  }
  for (auto [first, step] : kFirstsAndSteps) {
    for (size_t input : madeUp)
      makeUpValues(use->getInput(input), first, step);
    if (!madeUp.empty())
      add();
  }
  return samples;
}

} // namespace opforge::pto
