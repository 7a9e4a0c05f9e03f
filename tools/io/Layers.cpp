#include "opforge/tools/io/Layers.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SetVector.h>

namespace opforge::tools {
namespace {

/// Which layers each slot's tensor is, or was last made from.
class SlotSources {
public:
  explicit SlotSources(const Program &program)
      : names(program.slots.size()), earlier(program.slots.size()) {
    for (const Program::Move &move : program.moves)
      for (auto [input, output] : llvm::zip_equal(move.inputs, move.outputs))
        earlier[output].push_back(input);
    for (const Program::Call &call : program.calls)
      for (size_t output : call.outputs)
        earlier[output] = call.inputs;
  }

  void setName(size_t slot, const std::string &name) { names[slot] = name; }

  /// Looks through what is no launch, and so makes no layer.
  std::vector<std::string> layersOf(llvm::ArrayRef<size_t> slots) const {
    std::vector<std::string> layers;
    llvm::SetVector<size_t> reached(slots.begin(), slots.end());
    for (size_t next = 0; next < reached.size(); ++next) {
      size_t slot = reached[next];
      if (names[slot].empty())
        reached.insert_range(earlier[slot]);
      else
        layers.push_back(names[slot]);
    }
    return layers;
  }

private:
  std::vector<std::string> names;
  std::vector<std::vector<size_t>> earlier;
};

} // namespace

std::string Layer::label() const {
  if (!name.empty())
    return name;
  return output == 0 ? node : fmt::format("{}:{}", node, output);
}

std::string NameCounter::use(const std::string &name) {
  int64_t times = ++timesUsed[name];
  return times == 1 ? name : fmt::format("{}~{}", name, times);
}

LayerRunner::LayerRunner(driver::Graph &graph) : graph(graph) {
  for (const std::string &name : graph.argumentNames())
    inputs.push_back({.name = name,
                      .op = std::string(kInputOp),
                      .reads = std::vector<std::string>()});
  if (const npu::importer::Model *model = graph.getModel())
    for (const npu::importer::ModelTensor &tensor : model->tensors)
      nodes.try_emplace(tensor.name, tensor.node, tensor.output);
}

Status LayerRunner::run(llvm::ArrayRef<TensorView> arguments,
                        const Visitor &visit) const {
  Executor &executor = graph.getExecutor();
  SlotSources sources(executor.getProgram());
  NameCounter names;
  for (auto [slot, input] :
       llvm::zip_equal(executor.getProgram().arguments, inputs))
    sources.setName(slot, names.use(input.name));
  executor.setObserver(
      [&](const Program::Launch &launch, size_t output, TensorView &tensor) {
        const std::string &given = launch.names[output];
        auto [node, nodeOutput] = nodes.lookup(given);
        Layer layer{names.use(given.empty() ? launch.op : given), launch.op,
                    node, nodeOutput, sources.layersOf(launch.inputs)};
        sources.setName(launch.outputs[output], layer.name);
        return visit(layer, tensor);
      });
  llvm::scope_exit stop([&] { executor.setObserver(nullptr); });
  return executor.run(arguments);
}

} // namespace opforge::tools
