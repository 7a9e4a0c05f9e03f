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

Result<Simulation> Simulation::create(func::FuncOp function,
                                      const Target &target, bool traces) {
  OPFORGE_TRY(pto::checkRunsTiles(target));
  Simulation simulation(target, traces);
  if (pto::isKernel(function)) {
    pto::addResets(function, target.isa);
    if (failed(pto::checkChipRules(function, target)))
      return Error();
    if (pto::hasOpenSizes(function))
      return makeError("@{} has an argument of open size, expected static ones "
                       "in a kernel that runs alone",
                       function.getName().str());
    simulation.handwritten = function;
    return simulation;
  }
  simulation.programs = std::make_unique<pto::TilePrograms>(function, target);
  const pto::TilePrograms &programs = *simulation.programs;
  if (failed(programs.checkRules()))
    return Error();
  for (Operation *op : programs.getForeignOps())
    simulation.runs.onHost.push_back({npu::nameOf(op->getResult(0)),
                                      op->getName().getStringRef().str(),
                                      "it is no npu operator"});
  simulation.numForeignOps = simulation.runs.onHost.size();
  for (const pto::LoweredLaunch &launch : programs.getLaunches()) {
    npu::LaunchOp op = launch.op;
    std::string name = npu::nameOf(op.getResult(0));
    simulation.launches.push_back({name.empty() ? launch.name : name,
                                   op.getOperatorName().str(), launch.reason});
  }
  return simulation;
}

void Simulation::forgetRuns() {
  runs.kernels.clear();
  runs.onHost.resize(numForeignOps);
}

Result<KernelRun *> Simulation::run(std::string kernel,
                                    pto::Simulator &simulator,
                                    const pto::Invocation &call) {
  KernelRun &record = runs.kernels.emplace_back(std::move(kernel));
  FailureOr<pto::Outcome> outcome =
      simulator.run(call, traces ? &record.trace : nullptr);
  if (failed(outcome))
    return Error();
  record.outcome = *std::move(outcome);
  return &record;
}

Result<bool> Simulation::runSchedule(size_t index,
                                     const chip::Schedule &schedule,
                                     const KernelArgs &args) {
  const pto::LoweredLaunch &launch = programs->getLaunches()[index];
  auto data = llvm::map_to_vector(args.inputs, [](const std::byte *input) {
    return const_cast<std::byte *>(input);
  });
  llvm::append_range(data, args.outputs);
  std::vector<Buffer> workspace;
  for (const chip::Operand &tensor :
       llvm::drop_begin(schedule.tensors, data.size())) {
    OPFORGE_ASSIGN(
        workspace.emplace_back(),
        Buffer::allocate(storageBytes(tensor.dtype, tensor.elements)));
    data.push_back(workspace.back().data());
  }
  for (auto [number, call] : llvm::enumerate(schedule.calls)) {
    pto::Kernel &kernel = launch.kernelOf(schedule, number);
    Result<KernelRun *> record =
        run(launch.nameOf(kernel), kernel.getSimulator(),
            kernel.bind(call, schedule, data));
    if (!record.ok())
      return makeError("its tile program is invalid");
    if ((*record)->outcome.trapped)
      return false;
    (*record)->launch = launches[index].name;
    (*record)->tensors = call.tensors;
    if (traces && call.kernel.sizes == chip::Sizes::Open)
      (*record)->block = call.block;
  }
  return true;
}

Status Simulation::runLaunch(size_t index, const PreparedOp &op,
                             std::span<const TensorDesc> inputs,
                             const KernelArgs &args) {
  const pto::LoweredLaunch &launch = programs->getLaunches()[index];
  HostRun onHost = launches[index];
  if (launch.unit != pto::LoweredLaunch::Unit::Host) {
    Result<chip::Schedule> schedule =
        launch.isFixed
            ? *launch.schedule
            : programs->schedule(
                  launch, launch.at(op.getPlan(), inputs, op.getOutputs()));
    if (schedule.ok()) {
      OPFORGE_ASSIGN(bool finished, runSchedule(index, *schedule, args));
      // The host's kernel says what is wrong with the data.
      return finished ? Status() : op.run(args);
    }
    onHost.reason = schedule.error().message;
  }
  bool writesNothing =
      llvm::all_of(op.getOutputs(), [](const TensorDesc &output) {
        return output.numStored() == 0;
      });
  if (!launch.computesShape && !writesNothing &&
      !llvm::is_contained(runs.onHost, onHost))
    runs.onHost.push_back(std::move(onHost));
  return op.run(args);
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
  pto::Simulator simulator(handwritten, *target);
  OPFORGE_ASSIGN(KernelRun * record,
                 run(handwritten.getName().str(), simulator, call));
  if (record->outcome.trapped)
    return makeError("@{} traps, expected data that meets each 'pto.require'",
                     record->kernel);
  return outputs;
}

} // namespace opforge::tools
