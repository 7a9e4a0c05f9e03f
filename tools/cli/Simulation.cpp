#include "opforge/tools/cli/Simulation.h"

#include "opforge/ops/ir/Names.h"
#include "opforge/ops/ir/Types.h"
#include "opforge/ops/pto/ir/ChipRules.h"
#include "opforge/ops/pto/ir/DeviceState.h"

using namespace mlir;

namespace opforge::tools {

static TensorDesc describeArgument(Value argument) {
  auto type = cast<MemRefType>(argument.getType());
  return *npu::describeType(
      RankedTensorType::get(type.getShape(), type.getElementType()));
}

Result<std::unique_ptr<Simulation>>
Simulation::create(func::FuncOp function, const Target &target, bool traces) {
  OPFORGE_TRY(pto::checkRunsTiles(target));
  std::unique_ptr<Simulation> simulation(new Simulation(target, traces));
  if (pto::isKernel(function)) {
    pto::addResets(function, target.isa);
    if (failed(pto::checkChipRules(function, target)))
      return Error();
    if (pto::hasOpenSizes(function))
      return makeError("@{} has an argument of open size, expected static ones "
                       "in a kernel that runs alone",
                       function.getName().str());
    simulation->handwritten = function;
    return simulation;
  }
  simulation->chip = driver::SimulatedChip::create(function, target);
  if (!simulation->chip)
    return Error();
  const pto::TilePrograms &programs = simulation->chip->getPrograms();
  for (Operation *op : programs.getForeignOps())
    simulation->runs.onHost.push_back({npu::nameOf(op->getResult(0)),
                                       op->getName().getStringRef().str(),
                                       "it is no npu operator"});
  simulation->numForeignOps = simulation->runs.onHost.size();
  for (const pto::LoweredLaunch &launch : programs.getLaunches()) {
    npu::LaunchOp op = launch.op;
    std::string name = npu::nameOf(op.getResult(0));
    simulation->launches.push_back({name.empty() ? launch.name : name,
                                    op.getOperatorName().str(), launch.reason});
  }
  return simulation;
}

void Simulation::forgetRuns() {
  runs.kernels.clear();
  runs.onHost.resize(numForeignOps);
}

Status Simulation::attachTo(Executor &executor) {
  executor.setHostObserver(std::bind_front(&Simulation::noteHostLaunch, this));
  return chip->attachTo(executor,
                        std::bind_front(&Simulation::noteKernel, this), traces);
}

void Simulation::noteKernel(const OpforgeKernelCall &call, pto::Outcome outcome,
                            std::vector<pto::TraceEvent> trace) {
  const pto::TilePrograms &programs = chip->getPrograms();
  const pto::LoweredLaunch &launch = programs.getLaunches()[call.launch];
  runs.kernels.push_back({launch.nameOf(*programs.getKernels()[call.kernel]),
                          std::move(outcome), launches[call.launch].name,
                          std::move(trace)});
  progress.show("simulating launch", call.launch + 1, std::ssize(launches));
}

void Simulation::noteHostLaunch(size_t index, const std::string &reason) {
  HostRun onHost = launches[index];
  if (!reason.empty())
    onHost.reason = reason;
  else if (onHost.reason.empty())
    onHost.reason = "it was expected to be a view, and has no kernel";
  if (!chip->getPrograms().getLaunches()[index].computesShape &&
      !llvm::is_contained(runs.onHost, onHost))
    runs.onHost.push_back(std::move(onHost));
}

std::vector<Parameter> Simulation::parametersOf(func::FuncOp kernel) {
  std::vector<Parameter> parameters;
  for (BlockArgument argument : kernel.getArguments())
    if (!pto::isOutput(kernel, argument.getArgNumber()))
      parameters.push_back({npu::nameOf(argument), describeArgument(argument)});
  return parameters;
}

std::vector<std::string> Simulation::resultNamesOf(func::FuncOp kernel) {
  std::vector<std::string> names;
  for (BlockArgument argument : kernel.getArguments())
    if (pto::isOutput(kernel, argument.getArgNumber()))
      names.push_back(npu::nameOf(argument));
  return names;
}

Result<std::vector<Tensor>> Simulation::runKernel(ArrayRef<TensorView> inputs) {
  std::vector<Tensor> outputs;
  pto::Invocation call = pto::Invocation::of(handwritten);
  for (auto [argument, memory] :
       llvm::zip_equal(handwritten.getArguments(), call.arguments)) {
    TensorDesc desc = describeArgument(argument);
    if (!pto::isOutput(handwritten, argument.getArgNumber())) {
      const TensorView &input = inputs.consume_front();
      if (!conforms(input.desc, desc))
        return makeError("argument '{}' is {}, expected {}",
                         npu::nameOf(argument), input.desc, desc);
      memory.data = const_cast<std::byte *>(input.data);
      continue;
    }
    OPFORGE_ASSIGN(Buffer output, Buffer::allocate(desc.numBytes()));
    memory.data = output.data();
    std::fill_n(output.data(), output.size(), std::byte{0});
    outputs.push_back(Tensor::owning(std::move(desc), std::move(output)));
  }
  KernelRun &record = runs.kernels.emplace_back(handwritten.getName().str());
  FailureOr<pto::Outcome> outcome =
      pto::Simulator(handwritten, *target)
          .run(call, traces ? &record.trace : nullptr);
  if (failed(outcome))
    return Error();
  record.outcome = *std::move(outcome);
  if (record.outcome.trapped)
    return makeError("@{} traps, expected data that meets each 'pto.require'",
                     record.kernel);
  return outputs;
}

} // namespace opforge::tools
