#include "opforge/ops/import/onnx/Order.h"

#include <fmt/ranges.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringSet.h>

namespace opforge::npu::importer {
namespace {

using Names = std::vector<llvm::StringRef>;

/// Its inputs, and what its subgraphs take from around them.
Names namesRead(const onnx::NodeProto &node) {
  Names names(node.input().begin(), node.input().end());
  for (const onnx::AttributeProto &attribute : node.attribute()) {
    const onnx::GraphProto &graph = attribute.g();
    llvm::StringSet<> own;
    Names inner;
    for (const onnx::ValueInfoProto &input : graph.input())
      own.insert(input.name());
    for (const onnx::TensorProto &initializer : graph.initializer())
      own.insert(initializer.name());
    for (const onnx::NodeProto &nested : graph.node()) {
      own.insert_range(nested.output());
      llvm::append_range(inner, namesRead(nested));
    }
    for (const onnx::ValueInfoProto &output : graph.output())
      inner.emplace_back(output.name());
    llvm::copy_if(inner, std::back_inserter(names),
                  [&](llvm::StringRef name) { return !own.contains(name); });
  }
  return names;
}

struct Visit {
  int node;
  /// The output by which it was reached.
  llvm::StringRef name;
  /// Last first.
  Names unvisited;
};

Error describeCycle(llvm::ArrayRef<Visit> path, int node,
                    llvm::StringRef name) {
  constexpr size_t kMostShown = 8;
  llvm::ArrayRef<Visit> cycle =
      path.drop_until([&](const Visit &visit) { return visit.node == node; })
          .drop_front();
  std::string text = fmt::format("'{}'", name.str());
  for (const Visit &visit : cycle.take_front(kMostShown))
    text += fmt::format(" needs '{}', which", visit.name.str());
  return makeError("the graph has a cycle: {} {}needs '{}'; expected no tensor "
                   "to depend on itself",
                   text, cycle.size() > kMostShown ? "in the end " : "",
                   name.str());
}

} // namespace

Result<std::vector<int>> sortNodes(const Nodes &nodes) {
  llvm::StringMap<int> makers;
  for (int node = 0; node < nodes.size(); ++node)
    for (const std::string &output : nodes[node].output())
      makers.try_emplace(output, node);
  makers.erase("");

  enum class State : uint8_t { New, Open, Placed };
  std::vector<State> states(nodes.size(), State::New);
  std::vector<Visit> path;
  auto enter = [&](int node, llvm::StringRef name) {
    states[node] = State::Open;
    path.push_back({node, name, namesRead(nodes[node])});
    std::ranges::reverse(path.back().unvisited);
  };
  std::vector<int> order;
  for (int root = 0; root < nodes.size(); ++root) {
    if (states[root] == State::New)
      enter(root, "");
    while (!path.empty()) {
      Visit &visit = path.back();
      if (visit.unvisited.empty()) {
        states[visit.node] = State::Placed;
        order.push_back(visit.node);
        path.pop_back();
        continue;
      }
      auto maker = makers.find(visit.unvisited.back());
      visit.unvisited.pop_back();
      if (maker == makers.end() || states[maker->second] == State::Placed)
        continue;
      if (states[maker->second] == State::Open)
        return describeCycle(path, maker->second, maker->first());
      enter(maker->second, maker->first());
    }
  }
  return order;
}

} // namespace opforge::npu::importer
