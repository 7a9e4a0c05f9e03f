#include "opforge/kernels/launch/PreparedOp.h"

#include "opforge/infershape/Infer.h"
#include "opforge/infershape/common/DataDependent.h"
#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/launch/Workspace.h"
#include "opforge/registry/support/Guarded.h"
#include "opforge/tiling/Tiling.h"
#include "opforge/tiling/common/Host.h"

#include <utility>

namespace opforge {

PreparedOp::PreparedOp(std::vector<TensorDesc> results, Plan chosen,
                       const KernelFactory &makeKernel)
    : outputs(std::move(results)),
      hasDataDependentDim(opforge::dependsOnData(outputs)),
      plan(std::make_unique<Plan>(std::move(chosen))),
      kernel(makeKernel ? makeKernel(*plan) : nullptr),
      // A plan for a chip may spread over cores work that is too small for a
      // thread.
      usefulThreads(static_cast<int>(std::clamp<int64_t>(
          plan->bytesMoved() / kMinBytesPerThread, 1, kMaxCores))) {
  if (const auto *view = plan->loops.find<View>())
    viewedInput = view->input;
  if (const auto *sized = dynamic_cast<const SizesOwnWorkspace *>(kernel.get()))
    plan->workspaceBytes = sized->workspaceBytes();
  for (size_t index = 0; index < outputs.size(); ++index)
    if (storageBits(outputs[index].dtype) < 8 &&
        outputs[index].numStored() % 2 != 0)
      halfByteOutputs.push_back(index);
}

Result<PreparedOp> PreparedOp::prepare(const OpContext &op,
                                       const Target &target) {
  OPFORGE_ASSIGN(std::vector<TensorDesc> outputs, inferShapes(op));
  if (!canPlan(op))
    return makeError(
        "cannot run as {}, expected every shape and needed value to be known",
        toString(op));
  OPFORGE_ASSIGN(Plan plan, planOp(op, outputs, target));
  return fromPlan(op.getDef(), std::move(outputs), std::move(plan));
}

Result<PreparedOp> PreparedOp::fromPlan(const OpDef &def,
                                        std::vector<TensorDesc> outputs,
                                        Plan plan) {
  if (opforge::dependsOnData(outputs)) {
    OPFORGE_ASSIGN(outputs, atBounds(def, outputs));
  }
  if (plan.loops.find<View>())
    return PreparedOp(std::move(outputs), std::move(plan), nullptr);
  bool usesOwnKernel = def.getKernelFactory() && !plan.loops.find<StridedMap>();
  KernelFactory makeKernel =
      usesOwnKernel ? def.getKernelFactory() : findKernelFactory(plan.loops);
  if (!makeKernel)
    return makeError("has no kernel, expected one for a plan that is not a "
                     "strided map or a view");
  return guarded("kernel factory", [&]() -> Result<PreparedOp> {
    PreparedOp prepared(std::move(outputs), std::move(plan), makeKernel);
    if (!prepared.kernel)
      return makeError("its kernel factory gave null, expected a kernel");
    return prepared;
  });
}

Result<PreparedOp> PreparedOp::prepareMove(StridedMap map, TensorDesc output,
                                           const Target &target) {
  OPFORGE_ASSIGN(Plan plan, planMove(std::move(map), target));
  return PreparedOp({std::move(output)}, std::move(plan), makeMoveKernel);
}

Status PreparedOp::run(KernelArgs args) const {
  for (size_t output : halfByteOutputs)
    args.outputs[output][outputs[output].numBytes() - 1] = std::byte{0};
  if (viewedInput) {
    std::copy_n(args.inputs[*viewedInput], outputs.front().numBytes(),
                args.outputs[0]);
    return {};
  }
  args.threads = std::min(args.threads, usefulThreads);
  // A map that only fills still names input 0.
  static constexpr const std::byte *kNoInput = nullptr;
  if (args.inputs.empty() && plan->loops.find<StridedMap>())
    args.inputs = {&kNoInput, 1};
  return guarded("kernel", [&] {
    return hasDataDependentDim ? runAndCheckSizes(args) : kernel->run(args);
  });
}

Status PreparedOp::runAndCheckSizes(const KernelArgs &args) const {
  std::span<int64_t> sizes = args.dataDependentSizes;
  if (sizes.size() != outputs.size())
    return makeError(
        "has a data-dependent dim, expected a caller that takes its size");
  constexpr int64_t kUnset = std::numeric_limits<int64_t>::min();
  std::ranges::fill(sizes, kUnset);
  OPFORGE_TRY(kernel->run(args));
  for (size_t index = 0; index < outputs.size(); ++index) {
    const std::optional<DataDependentDim> &dim = outputs[index].dataDependent;
    if (dim && (sizes[index] < 0 || sizes[index] > dim->most.value()))
      return makeError("its kernel gave axis {} of output {} {}, expected 0 to "
                       "{} (its bound)",
                       dim->axis, index,
                       sizes[index] == kUnset
                           ? "no size"
                           : fmt::format("the size {}", sizes[index]),
                       dim->most);
  }
  return {};
}

void readValues(TensorDesc &tensor, const std::byte *data) {
  tensor.values.reset();
  tensor.floatValues.reset();
  int64_t count = tensor.shape.numElements().value();
  if (tensor.blocking || tensor.dtype == DType::ComplexF32 ||
      count > kMaxTrackedValues)
    return;
  bool isFloat = kindOf(tensor.dtype) == DTypeKind::Float;
  if (isFloat)
    tensor.floatValues.emplace().reserve(count);
  else
    tensor.values.emplace().reserve(count);
  for (int64_t index = 0; index < count; ++index) {
    Scalar number =
        decodeScalar(loadElement(data, index, tensor.dtype), tensor.dtype);
    if (isFloat)
      tensor.floatValues->push_back(toDouble(number));
    else if (const auto *integer = std::get_if<int64_t>(&number))
      tensor.values->emplace_back(*integer);
    else if (uint64_t large = std::get<uint64_t>(number);
             std::in_range<int64_t>(large))
      tensor.values->emplace_back(static_cast<int64_t>(large));
    else
      tensor.values->push_back(Dim::unknown());
  }
}

} // namespace opforge
