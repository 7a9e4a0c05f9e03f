#include "opforge/ops/import/onnx/ExternalFiles.h"

#include <filesystem>

namespace opforge::npu::importer {
namespace {

/// Visits every place where a model can hold a tensor.
struct LocationFinder {
  template <typename Message>
  void visit(const google::protobuf::RepeatedPtrField<Message> &messages) {
    for (const Message &message : messages)
      visit(message);
  }
  void visit(const onnx::TensorProto &tensor) {
    for (const onnx::StringStringEntryProto &entry : tensor.external_data())
      if (entry.key() == "location")
        files.insert(folder / entry.value());
  }
  void visit(const onnx::SparseTensorProto &sparse) {
    visit(sparse.values());
    visit(sparse.indices());
  }
  void visit(const onnx::AttributeProto &attribute) {
    visit(attribute.t());
    visit(attribute.tensors());
    visit(attribute.sparse_tensor());
    visit(attribute.sparse_tensors());
    visit(attribute.g());
    visit(attribute.graphs());
  }
  void visit(const onnx::NodeProto &node) { visit(node.attribute()); }
  void visit(const onnx::FunctionProto &function) { visit(function.node()); }
  void visit(const onnx::GraphProto &graph) {
    visit(graph.initializer());
    visit(graph.sparse_initializer());
    visit(graph.node());
  }

  std::filesystem::path folder;
  std::set<std::string> files;
};

} // namespace

std::set<std::string> listExternalFiles(const onnx::ModelProto &model,
                                        const std::string &path) {
  LocationFinder finder{std::filesystem::path(path).parent_path()};
  finder.visit(model.graph());
  finder.visit(model.functions());
  return finder.files;
}

} // namespace opforge::npu::importer
