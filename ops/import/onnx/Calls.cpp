// Calls of the model's functions, which are inlined.

#include "opforge/ops/import/onnx/Importer.h"
#include "opforge/registry/support/Text.h"

using namespace mlir;

namespace opforge::npu::importer {

FailureOr<Importer::Tensors> Importer::importCall(const NodeSite &site,
                                                  const NodeParts &parts,
                                                  Function &callee) {
  onnx::FunctionProto &proto = *callee.proto;
  if (site.proto.input_size() > proto.input_size() ||
      site.proto.output_size() > proto.output_size())
    return fail(
        site.place,
        makeError("calls '{}' with {} and {}, expected at most {} and {}",
                  proto.name(), countOf(site.proto.input_size(), "input"),
                  countOf(site.proto.output_size(), "output"),
                  proto.input_size(), proto.output_size()));
  Result<int64_t> opset = readOpset(proto.opset_import(), site.scope.opset);
  if (!opset.ok())
    return fail(locate("function '" + proto.name() + "'"), opset.error());
  AttributeProtos arguments = site.attributes;
  for (onnx::AttributeProto &fallback : callee.defaults)
    arguments.try_emplace(fallback.name(), &fallback);
  std::string call = site.proto.name().empty() && !parts.outputs.empty()
                         ? parts.outputs[0]
                         : site.proto.name();
  Scope scope{.opset = *opset,
              .arguments = &arguments,
              .prefix = site.scope.prefix + call + "/",
              .mayNotRun = site.scope.mayNotRun};
  for (auto [index, name] : llvm::enumerate(proto.input()))
    scope.tensors[name] =
        index < parts.inputs.size() ? parts.inputs[index] : Tensor();
  if (failed(importNodes(*proto.mutable_node(), scope)))
    return failure();

  Tensors outputs;
  for (auto [given, name] : llvm::zip(parts.outputs, proto.output())) {
    outputs.push_back(scope.tensors.lookup(name));
    if (!given.empty() && !outputs.back().value)
      return fail(
          locate("function '" + proto.name() + "'"),
          makeError("nothing defines its output '{}', expected a node's output",
                    name));
  }
  return outputs;
}

} // namespace opforge::npu::importer
