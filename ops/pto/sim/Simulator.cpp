#include "opforge/ops/pto/sim/Simulator.h"

#include "opforge/ops/pto/ir/ChipRules.h"
#include "opforge/ops/pto/sim/Interpreter.h"

using namespace mlir;

namespace opforge::pto {

/// Adds one more core.
static void include(Estimate &estimate, const Interpreter &interpreter,
                    const Target &target) {
  const Timeline &core = interpreter.getTimeline();
  estimate.transfers.add(core.getCounts());
  double seconds = core.end() / (target.speeds.gigahertz * 1e9);
  if (seconds > estimate.seconds) {
    estimate.seconds = seconds;
    estimate.bound = core.busiestPipe(interpreter.getUnit());
  }
}

void Estimate::append(const Estimate &next) {
  if (next.seconds > seconds)
    bound = next.bound;
  seconds += next.seconds;
  transfers.add(next.transfers);
}

Invocation Invocation::of(func::FuncOp kernel) {
  Invocation call{.cores = coresOf(kernel)};
  for (Type type : kernel.getArgumentTypes())
    call.arguments.push_back(
        {nullptr, cast<MemRefType>(type).getNumElements()});
  return call;
}

Simulator::Simulator(func::FuncOp kernel, const Target &target)
    : kernel(kernel), target(target),
      interpreter(std::make_unique<Interpreter>(kernel, target)) {}
Simulator::Simulator(Simulator &&) noexcept = default;
Simulator::~Simulator() = default;

FailureOr<Outcome> Simulator::run(const Invocation &call,
                                  std::vector<TraceEvent> *trace) {
  Outcome outcome{.unit = interpreter->getUnit()};
  interpreter->start(call, /*skipsTrips=*/false, trace);
  for (int64_t core = 0; core < call.cores && !outcome.trapped; ++core) {
    if (failed(interpreter->runCore(core, Depth::Values)))
      return failure();
    include(outcome.estimate, *interpreter, target);
    outcome.traffic.push_back(interpreter->getTraffic());
    outcome.trapped = interpreter->hasTrapped();
  }
  if (!outcome.trapped && failed(interpreter->checkAllStored()))
    return failure();
  return outcome;
}

FailureOr<Estimate> Simulator::estimate(const Invocation &call) {
  Estimate result;
  interpreter->start(call, /*skipsTrips=*/true);
  for (int64_t core = 0; core < call.cores; ++core) {
    if (failed(interpreter->runCore(core, Depth::Operands)))
      return failure();
    include(result, *interpreter, target);
  }
  return result;
}

LogicalResult Simulator::verify(const Invocation &call) {
  constexpr int64_t kFewElements = 1 << 16;
  int64_t elements = 0;
  int64_t outputBytes = 0;
  for (auto [argument, memory] :
       llvm::zip_equal(kernel.getArguments(), call.arguments)) {
    elements = std::max(elements, memory.elements);
    if (isOutput(kernel, argument.getArgNumber()))
      outputBytes +=
          memory.elements *
          cast<MemRefType>(argument.getType()).getElementTypeBitWidth() / 8;
  }
  if (elements <= kFewElements || !interpreter->hasUniformLoop())
    return run(call);

  // Every core's transfers are checked, and each path through the buffer once.
  TransferCounts transfers;
  DenseSet<llvm::hash_code> paths;
  interpreter->start(call, /*skipsTrips=*/true);
  for (int64_t core = 0; core < call.cores; ++core) {
    if (failed(interpreter->runCore(core, Depth::Operands)))
      return failure();
    transfers.add(interpreter->getTimeline().getCounts());
    if (paths.insert(interpreter->getPath()).second &&
        failed(interpreter->runCore(core, Depth::Accesses)))
      return failure();
  }
  if (transfers.storeBytes != outputBytes)
    return kernel.emitOpError("stores ")
           << transfers.storeBytes << " bytes, expected " << outputBytes
           << " (those of its outputs)";
  return success();
}

LogicalResult verifyKernel(func::FuncOp kernel, const Target &target) {
  if (failed(checkChipRules(kernel, target)))
    return failure();
  return hasOpenSizes(kernel)
             ? success()
             : Simulator(kernel, target).verify(Invocation::of(kernel));
}

} // namespace opforge::pto
