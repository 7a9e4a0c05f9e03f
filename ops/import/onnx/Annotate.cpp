// Writing shapes back into a model.

#include "opforge/ops/import/onnx/Model.h"
#include "opforge/ops/import/onnx/ModelFile.h"
#include "opforge/ops/import/onnx/TypeCodes.h"

#include <llvm/Support/raw_ostream.h>

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

namespace opforge::npu::importer {
namespace {

/// What the model states stays wherever we know nothing.
void setType(onnx::TypeProto::Tensor &type, const Annotation &annotation) {
  type.set_elem_type(toTypeCode(annotation.dtype));
  if (!annotation.dims)
    return;
  // A dim that stays keeps its denotation.
  auto &dims = *type.mutable_shape()->mutable_dim();
  if (std::cmp_not_equal(dims.size(), annotation.dims->size()))
    dims.Clear();
  for (int axis = 0; const auto &known : *annotation.dims) {
    onnx::TensorShapeProto::Dimension &dim =
        axis < dims.size() ? dims[axis] : *dims.Add();
    ++axis;
    if (const auto *size = std::get_if<int64_t>(&known))
      dim.set_dim_value(*size);
    else if (!std::get<std::string>(known).empty())
      dim.set_dim_param(std::get<std::string>(known));
  }
}

/// Returns whether the graph has external data.
bool annotate(onnx::GraphProto &graph, const GraphPath &path,
              const Annotations &annotations) {
  if (auto own = annotations.find(path); own != annotations.end()) {
    llvm::StringMap<llvm::SmallVector<onnx::ValueInfoProto *, 1>> entries;
    for (onnx::ValueInfoProto &info : *graph.mutable_value_info())
      entries[info.name()].push_back(&info);
    for (const Annotation &annotation : own->second) {
      auto &infos = entries[annotation.name];
      if (infos.empty())
        infos.emplace_back(graph.add_value_info())->set_name(annotation.name);
      for (onnx::ValueInfoProto *info : infos)
        setType(*info->mutable_type()->mutable_tensor_type(), annotation);
    }
  }
  bool hasExternalData =
      llvm::any_of(graph.initializer(), [](const onnx::TensorProto &tensor) {
        return tensor.data_location() == onnx::TensorProto::EXTERNAL;
      });
  for (auto [index, node] : llvm::enumerate(*graph.mutable_node()))
    for (onnx::AttributeProto &attribute : *node.mutable_attribute())
      if (attribute.has_g())
        hasExternalData |=
            annotate(*attribute.mutable_g(),
                     fmt::format("{}{}/{}/", path, index, attribute.name()),
                     annotations);
  return hasExternalData;
}

struct StreamWriter : google::protobuf::io::CopyingOutputStream {
  explicit StreamWriter(llvm::raw_ostream &stream) : stream(stream) {}

  bool Write(const void *data, int size) override {
    stream.write(static_cast<const char *>(data), size);
    return true;
  }

  llvm::raw_ostream &stream;
};

} // namespace

Result<AnnotatedModel> annotateModel(const ModelSource &source,
                                     const Annotations &annotations) {
  const std::string &path = source.path;
  Result<onnx::ModelProto> read = readModelFile(source);
  if (!read.ok())
    return makeError("'{}' {}", path, read.error().message);
  auto model = std::make_shared<onnx::ModelProto>(*std::move(read));
  bool hasExternalData = annotate(*model->mutable_graph(), "", annotations);
  if (size_t bytes = model->ByteSizeLong(); !std::in_range<int>(bytes))
    return makeError(
        "'{}' would have {} bytes with its shapes, expected less than 2 GiB",
        path, bytes);
  auto write = [model](llvm::raw_ostream &stream) {
    StreamWriter writer(stream);
    google::protobuf::io::CopyingOutputStreamAdaptor adaptor(&writer);
    model->SerializeToZeroCopyStream(&adaptor);
  };
  return AnnotatedModel{write, hasExternalData};
}

} // namespace opforge::npu::importer
