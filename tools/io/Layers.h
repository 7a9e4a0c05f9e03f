// The tensors of a run, under the names that dumps know them by.

#ifndef OPFORGE_TOOLS_IO_LAYERS_H
#define OPFORGE_TOOLS_IO_LAYERS_H

#include "opforge/ops/driver/Graph.h"

#include <llvm/ADT/StringMap.h>

namespace opforge::tools {

/// One input of a graph, or one output of an op.
struct Layer {
  /// Its name, or else "node" or "node:1".
  std::string label() const;

  /// The tensor's, with "~2" the second time that it is made. CANN does not
  /// know it.
  std::string name;
  std::string op;
  /// The model's name for the op, if it has one, and which output this is.
  std::string node;
  size_t output = 0;
  /// The labels of the layers that it is made from, where they are known.
  std::optional<std::vector<std::string>> reads;
};

constexpr std::string_view kInputOp = "input";

/// Gives each name back, with "~2" and so on from its second use.
class NameCounter {
public:
  std::string use(const std::string &name);

private:
  llvm::StringMap<int64_t> timesUsed;
};

/// Runs a graph, and shows each layer as it is made.
class LayerRunner {
public:
  /// For a graph that has not been lowered to calls, but will be before `run`.
  explicit LayerRunner(driver::Graph &graph);

  const std::vector<Layer> &getInputs() const { return inputs; }

  /// As the executor's observer, it may put other data in the tensor's place.
  using Visitor = std::function<Status(const Layer &, TensorView &)>;
  Status run(llvm::ArrayRef<TensorView> arguments, const Visitor &visit) const;

private:
  driver::Graph &graph;
  std::vector<Layer> inputs;
  /// The node and the output, by the name of the tensor.
  llvm::StringMap<std::pair<std::string, size_t>> nodes;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_IO_LAYERS_H
