#include "opforge/kernels/PreparedOp.h"

#include "opforge/infershape/Infer.h"
#include "opforge/kernels/Engines.h"
#include "opforge/tiling/Tiling.h"

namespace opforge {

PreparedOp::PreparedOp(std::vector<TensorDesc> results, Plan chosen,
                       const KernelFactory &makeKernel)
    : outputs(std::move(results)),
      plan(std::make_unique<Plan>(std::move(chosen))),
      kernel(makeKernel(*plan)),
      // A plan for a chip may spread over cores work that is too small for a
      // thread.
      usefulThreads(static_cast<int>(std::clamp<int64_t>(
          plan->bytesMoved() / kMinBytesPerThread, 1, kMaxCores))) {
  const TensorDesc &output = outputs.front();
  if (storageBits(output.dtype) < 8 && output.numStored() % 2 != 0)
    halfUsedByte = output.numBytes() - 1;
}

Result<PreparedOp> PreparedOp::prepare(const OpContext &op,
                                       const Target &target) {
  OPFORGE_ASSIGN(std::vector<TensorDesc> outputs, inferShapes(op));
  if (!canPlan(op))
    return makeError(
        "cannot run as {}, expected every shape and needed value to be known",
        toString(op));
  OPFORGE_ASSIGN(Plan plan, planOp(op, outputs, target));
  KernelFactory makeKernel = std::holds_alternative<StridedMap>(plan.loops)
                                 ? makeMoveKernel
                                 : op.getDef().getKernelFactory();
  if (!makeKernel)
    return makeError("has no kernel");
  return PreparedOp(std::move(outputs), std::move(plan), makeKernel);
}

Result<PreparedOp> PreparedOp::prepareMove(StridedMap map, TensorDesc output,
                                           const Target &target) {
  OPFORGE_ASSIGN(Plan plan, planMove(std::move(map), target));
  return PreparedOp({std::move(output)}, std::move(plan), makeMoveKernel);
}

void PreparedOp::run(KernelArgs args) const {
  if (halfUsedByte)
    args.outputs[0][*halfUsedByte] = std::byte{0};
  args.threads = std::min(args.threads, usefulThreads);
  kernel->run(args);
}

std::optional<std::vector<Dim>> readValues(const TensorDesc &tensor,
                                           const std::byte *data) {
  int64_t count = tensor.shape.numElements().value();
  if (tensor.blocking || !DTypeSet::indices().contains(tensor.dtype) ||
      count > kMaxTrackedValues)
    return std::nullopt;
  std::vector<Dim> values;
  values.reserve(count);
  for (int64_t index = 0; index < count; ++index)
    values.emplace_back(std::get<int64_t>(
        decodeScalar(loadElement(data, index, tensor.dtype), tensor.dtype)));
  return values;
}

} // namespace opforge
