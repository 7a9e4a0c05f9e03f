#include "opforge/ops/import/onnx/ModelFile.h"

#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/wire_format_lite.h>
#include <llvm/Support/MemoryBuffer.h>

#include <fstream>

namespace opforge::npu::importer {
namespace {

using google::protobuf::internal::WireFormatLite;

/// The size that the file would need to hold the last field that it starts.
/// Nothing unless it begins like a model.
std::optional<uint64_t> findNeededSize(llvm::StringRef contents) {
  google::protobuf::io::CodedInputStream stream(
      contents.bytes_begin(), static_cast<int>(contents.size()));
  uint32_t tag = stream.ReadTag();
  if (WireFormatLite::GetTagFieldNumber(tag) !=
      onnx::ModelProto::kIrVersionFieldNumber)
    return std::nullopt;
  for (; tag != 0; tag = stream.ReadTag()) {
    uint64_t length = 0;
    if (WireFormatLite::GetTagWireType(tag) !=
        WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
      if (std::cmp_equal(stream.CurrentPosition(), contents.size()))
        return contents.size() + 1;
      if (!WireFormatLite::SkipField(&stream, tag))
        return std::nullopt;
    } else if (!stream.ReadVarint64(&length)) {
      return contents.size() + 1;
    } else if (uint64_t end = stream.CurrentPosition() + length;
               !std::in_range<int>(length) ||
               !stream.Skip(static_cast<int>(length))) {
      return end;
    }
  }
  return std::nullopt;
}

Error explain(llvm::StringRef contents, bool wasParsed) {
  if (contents.empty())
    return makeError("is empty, expected an ONNX model");
  if (isLfsPointer(contents))
    return {std::string(kLfsComplaint)};
  if (!std::in_range<int>(contents.size()))
    return makeError("has {} bytes, expected less than 2 GiB: save the weights "
                     "as external data",
                     contents.size());
  if (std::optional<uint64_t> needed = findNeededSize(contents))
    return makeError("is truncated: it has {} bytes, expected at least {}",
                     contents.size(), *needed);
  if (wasParsed)
    return makeError("has no graph or no opset, expected both: it is "
                     "truncated, or not an ONNX model");
  constexpr size_t kShown = 16;
  return makeError("is damaged or not an ONNX model: it starts with {:?}, "
                   "expected a protobuf",
                   contents.take_front(kShown).str());
}

/// A subgraph is a message in an attribute in a node. The rest is for the
/// innermost graph's own types and tensors.
constexpr int kMaxMessageDepth = 3 * kMaxDepth + 100;

int subgraphDepth(
    const google::protobuf::RepeatedPtrField<onnx::NodeProto> &nodes) {
  int depth = 0;
  for (const onnx::NodeProto &node : nodes)
    for (const onnx::AttributeProto &attribute : node.attribute())
      if (attribute.has_g())
        depth = std::max(depth, 1 + subgraphDepth(attribute.g().node()));
  return depth;
}

/// Protobuf does not say why it stopped, but keeps what it had read.
bool stoppedTooDeep(const onnx::ModelProto &partial) {
  return subgraphDepth(partial.graph().node()) > kMaxDepth ||
         llvm::any_of(partial.functions(),
                      [](const onnx::FunctionProto &function) {
                        return subgraphDepth(function.node()) > kMaxDepth;
                      });
}

bool parse(google::protobuf::io::ZeroCopyInputStream &bytes,
           onnx::ModelProto &model) {
  google::protobuf::LogSilencer silencer;
  google::protobuf::io::CodedInputStream stream(&bytes);
  stream.SetRecursionLimit(kMaxMessageDepth);
  return model.ParseFromCodedStream(&stream) && stream.ConsumedEntireMessage();
}

bool parseFile(const std::string &path, onnx::ModelProto &model) {
  // A mapped file would hold every weight a second time.
  std::ifstream file(path, std::ios::binary);
  google::protobuf::io::IstreamInputStream bytes(&file, /*block_size=*/1 << 17);
  return file.is_open() && parse(bytes, model) && file.eof();
}

bool parseBytes(std::string_view contents, onnx::ModelProto &model) {
  if (!std::in_range<int>(contents.size()))
    return false;
  google::protobuf::io::ArrayInputStream bytes(
      contents.data(), static_cast<int>(contents.size()));
  return parse(bytes, model);
}

} // namespace

Error tooDeep() {
  return makeError("its functions and subgraphs nest more than {} deep, "
                   "expected at most that",
                   kMaxDepth);
}

bool isLfsPointer(llvm::StringRef contents) {
  return contents.starts_with("version https://git-lfs");
}

Result<onnx::ModelProto> readModelFile(const ModelSource &source) {
  onnx::ModelProto model;
  bool wasParsed = source.contents ? parseBytes(*source.contents, model)
                                   : parseFile(source.path, model);
  if (!wasParsed && stoppedTooDeep(model))
    return tooDeep();
  if (wasParsed && model.has_graph() && !model.opset_import().empty())
    return model;
  if (source.contents)
    return explain(*source.contents, wasParsed);
  auto file = llvm::MemoryBuffer::getFile(source.path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file)
    return makeError("cannot be read: {}", file.getError().message());
  return explain((*file)->getBuffer(), wasParsed);
}

} // namespace opforge::npu::importer
