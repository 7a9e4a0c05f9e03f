#include "opforge/ops/import/onnx/Functions.h"

#include "opforge/ops/import/onnx/ModelFile.h"

#include <google/protobuf/unknown_field_set.h>

namespace opforge::npu::importer {
namespace {

constexpr int64_t kMaxNodes = 2'000'000;

// Debian's classes predate these fields, and keep them as unknown ones.
constexpr int kNodeOverloadField = 8;
constexpr int kFunctionDefaultField = 11;
constexpr int kFunctionOverloadField = 13;

std::vector<std::string>
readField(const google::protobuf::UnknownFieldSet &fields, int number) {
  std::vector<std::string> values;
  for (int index = 0; index < fields.field_count(); ++index)
    if (const google::protobuf::UnknownField &field = fields.field(index);
        field.number() == number &&
        field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      values.push_back(field.length_delimited());
  return values;
}

template <typename Proto>
std::array<std::string, 3> keyOf(const Proto &proto, const std::string &name,
                                 int overloadField) {
  std::vector<std::string> overloads =
      readField(proto.unknown_fields(), overloadField);
  return {isOnnxDomain(proto.domain()) ? "" : proto.domain(), name,
          overloads.empty() ? "" : overloads.back()};
}

} // namespace

Result<Functions> Functions::read(onnx::ModelProto &model) {
  Functions all;
  for (onnx::FunctionProto &proto : *model.mutable_functions()) {
    Function function{&proto};
    for (const std::string &bytes :
         readField(proto.unknown_fields(), kFunctionDefaultField))
      if (!function.defaults.emplace_back().ParseFromString(bytes))
        return makeError(
            "the function '{}' has a damaged default, expected an attribute",
            proto.name());
    if (!all.functions
             .try_emplace(keyOf(proto, proto.name(), kFunctionOverloadField),
                          std::move(function))
             .second)
      return makeError("the function '{}' is defined twice, expected once",
                       proto.name());
  }
  Sizes sizes;
  OPFORGE_TRY(all.measure(model.graph().node(), sizes, 0));
  return all;
}

Function *Functions::find(const onnx::NodeProto &node) {
  if (functions.empty())
    return nullptr;
  auto found = functions.find(keyOf(node, node.op_type(), kNodeOverloadField));
  return found == functions.end() ? nullptr : &found->second;
}

Result<Functions::Size> Functions::measure(const Function &function,
                                           Sizes &sizes, int depth) {
  auto [entry, isNew] = sizes.try_emplace(&function);
  if (isNew) {
    OPFORGE_ASSIGN(entry->second,
                   measure(function.proto->node(), sizes, depth));
  }
  if (!entry->second)
    return makeError("the function '{}' calls itself, expected no recursion",
                     function.proto->name());
  return *entry->second;
}

Result<Functions::Size> Functions::measure(const Nodes &nodes, Sizes &sizes,
                                           int depth) {
  if (depth > kMaxDepth)
    return tooDeep();
  Size total{nodes.size()};
  auto add = [&](const Result<Size> &inner) -> Status {
    OPFORGE_TRY(inner);
    total = {total.nodes + inner->nodes,
             std::max(total.depth, inner->depth + 1)};
    return {};
  };
  for (const onnx::NodeProto &node : nodes) {
    if (const Function *callee = find(node))
      OPFORGE_TRY(add(measure(*callee, sizes, depth + 1)));
    for (const onnx::AttributeProto &attribute : node.attribute())
      if (attribute.has_g())
        OPFORGE_TRY(add(measure(attribute.g().node(), sizes, depth + 1)));
  }
  if (total.nodes > kMaxNodes)
    return makeError("it has {} nodes or more with its functions inlined, "
                     "expected at most {}",
                     total.nodes, kMaxNodes);
  return total.depth > kMaxDepth ? tooDeep() : Result<Size>(total);
}

} // namespace opforge::npu::importer
