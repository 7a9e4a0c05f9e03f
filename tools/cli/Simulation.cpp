#include "opforge/tools/cli/Simulation.h"

#include "opforge/ops/ir/Names.h"
#include "opforge/ops/ir/Types.h"
#include "opforge/ops/pto/ir/ChipRules.h"
#include "opforge/ops/pto/ir/DeviceState.h"
#include "opforge/tools/report/Table.h"

using namespace mlir;

namespace opforge::tools {
namespace {

using pto::kPipes;
using pto::Pipe;

TensorDesc describeArgument(Value argument) {
  auto type = cast<MemRefType>(argument.getType());
  return *npu::describeType(
      RankedTensorType::get(type.getShape(), type.getElementType()));
}

int64_t bytesOn(Pipe pipe, ArrayRef<pto::Traffic> cores) {
  int64_t bytes = 0;
  for (const pto::Traffic &core : cores)
    bytes += core[static_cast<size_t>(pipe)];
  return bytes;
}

/// The mean core's loads and stores over the busiest one's.
double balanceOf(ArrayRef<pto::Traffic> cores) {
  auto transfers = [](ArrayRef<pto::Traffic> some) {
    return static_cast<double>(bytesOn(Pipe::MTE2, some) +
                               bytesOn(Pipe::MTE3, some));
  };
  double most = 0;
  for (const pto::Traffic &core : cores)
    most = std::max(most, transfers(core));
  return most == 0
             ? 1
             : transfers(cores) / static_cast<double>(cores.size()) / most;
}

} // namespace

Result<Simulation> Simulation::create(func::FuncOp function,
                                      const Target &target) {
  OPFORGE_TRY(pto::checkRunsTiles(target));
  function.getContext()->loadDialect<pto::PtoDialect>();
  Simulation simulation(target);
  if (pto::isKernel(function)) {
    pto::addResets(function, target.isa);
    if (failed(pto::checkChipRules(function, target)))
      return Error();
    simulation.kernels = {{function}};
  } else {
    simulation.module = ModuleOp::create(function.getLoc());
    auto lowered = pto::lowerLaunches(function, target, *simulation.module);
    if (failed(lowered))
      return Error();
    simulation.kernels = *std::move(lowered);
  }
  simulation.traffic.resize(simulation.kernels.size());
  return simulation;
}

Status Simulation::run(size_t index, ArrayRef<std::byte *> arguments) {
  FailureOr<std::vector<pto::Traffic>> cores =
      pto::simulate(kernels[index].kernel, *target, arguments);
  if (failed(cores))
    return Error();
  traffic[index] = *std::move(cores);
  return {};
}

Status Simulation::runLaunch(size_t index, const KernelArgs &args) {
  auto arguments =
      llvm::map_to_vector(kernels[index].inputs, [&](size_t input) {
        return const_cast<std::byte *>(args.inputs[input]);
      });
  llvm::append_range(arguments, args.outputs);
  if (!run(index, arguments).ok())
    return makeError("its tile program is invalid");
  return {};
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
  func::FuncOp kernel = kernels.front().kernel;
  std::vector<Tensor> outputs;
  SmallVector<std::byte *> arguments;
  for (BlockArgument argument : kernel.getArguments()) {
    if (!pto::isOutput(kernel, argument.getArgNumber())) {
      const TensorView &input = inputs.consume_front();
      if (!conforms(input.desc, describeArgument(argument)))
        return makeError("argument '{}' is {}, expected {}",
                         npu::nameOf(argument), input.desc,
                         describeArgument(argument));
      arguments.push_back(const_cast<std::byte *>(input.data));
      continue;
    }
    TensorDesc desc = describeArgument(argument);
    OPFORGE_ASSIGN(Buffer output, Buffer::allocate(desc.numBytes()));
    std::fill_n(arguments.emplace_back(output.data()), output.size(),
                std::byte{0});
    outputs.push_back(Tensor::owning(std::move(desc), std::move(output)));
  }
  OPFORGE_TRY(run(0, arguments));
  return outputs;
}

void Simulation::print(llvm::raw_ostream &stream) const {
  std::vector<TableRow> rows{
      {"kernel", "cores", "MTE2", "V", "S", "MTE3", "balance"}};
  for (auto [lowered, cores] : llvm::zip_equal(kernels, traffic)) {
    TableRow &row =
        rows.emplace_back(TableRow{func::FuncOp(lowered.kernel).getName().str(),
                                   std::to_string(cores.size())});
    for (Pipe pipe : kPipes)
      row.push_back(formatBytes(bytesOn(pipe, cores)));
    row.push_back(fmt::format("{:.0f}%", 100 * balanceOf(cores)));
  }
  printTable(stream, rows);
}

json::Value Simulation::toJson() const {
  json::Array all;
  for (auto [lowered, cores] : llvm::zip_equal(kernels, traffic)) {
    json::Object bytes;
    for (Pipe pipe : kPipes)
      bytes[stringifyPipe(pipe)] = bytesOn(pipe, cores);
    all.emplace_back(json::Object{
        {"kernel", json::fixUTF8(func::FuncOp(lowered.kernel).getName())},
        {"cores", cores.size()},
        {"bytes", std::move(bytes)},
        {"balance", balanceOf(cores)}});
  }
  return all;
}

} // namespace opforge::tools
