// Importing one node: its parts, its converter, and the names of its outputs.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/Importer.h"
#include "opforge/ops/ir/Adapter.h"
#include "opforge/ops/ir/Names.h"
#include "opforge/registry/support/Guarded.h"

using namespace mlir;

namespace opforge::npu::importer {
namespace {

constexpr int64_t kMostNodesImported = 4'000'000;

Result<NodeAttr> readAttribute(onnx::AttributeProto &attribute,
                               TensorReader &reader) {
  switch (attribute.type()) {
  case onnx::AttributeProto::INT:
    return attribute.i();
  case onnx::AttributeProto::FLOAT:
    return double{attribute.f()};
  case onnx::AttributeProto::STRING:
    return attribute.s();
  case onnx::AttributeProto::INTS:
    return Ints(attribute.ints().begin(), attribute.ints().end());
  case onnx::AttributeProto::FLOATS:
    return Floats(attribute.floats().begin(), attribute.floats().end());
  case onnx::AttributeProto::STRINGS:
    return Strings(attribute.strings().begin(), attribute.strings().end());
  case onnx::AttributeProto::TENSOR: {
    OPFORGE_ASSIGN(ElementsAttr elements, reader.read(*attribute.mutable_t()));
    return elements ? NodeAttr(elements) : NodeAttr();
  }
  default:
    return NodeAttr();
  }
}

/// One that refers to an attribute that the call lacks is left out.
AttributeProtos resolveAttributes(onnx::NodeProto &node, const Scope &scope) {
  AttributeProtos resolved;
  for (onnx::AttributeProto &attribute : *node.mutable_attribute()) {
    if (attribute.ref_attr_name().empty())
      resolved[attribute.name()] = &attribute;
    else if (scope.arguments &&
             scope.arguments->contains(attribute.ref_attr_name()))
      resolved[attribute.name()] =
          scope.arguments->at(attribute.ref_attr_name());
  }
  return resolved;
}

std::string firstOutput(const onnx::NodeProto &node) {
  return node.output().empty() ? "" : node.output(0);
}

} // namespace

Importer::Analysis::Analysis(func::FuncOp function)
    : callees(function), state(callees),
      shapes(FunctionShapes::inferArguments(
          function, state, {.isEntry = true, .mayAssume = true})) {}

Result<NodeParts> Importer::readParts(const NodeSite &site) {
  NodeParts parts{site.proto.op_type(), site.scope.opset};
  for (const std::string &name : site.proto.input()) {
    const Tensor *input = site.scope.find(name);
    if (!input && !name.empty())
      return makeError("reads '{}', which nothing defines; expected an input, "
                       "an initializer or a node's output",
                       name);
    parts.inputs.push_back(name.empty() ? Tensor() : *input);
  }
  parts.iterations = iterations;
  parts.outputs.assign(site.proto.output().begin(), site.proto.output().end());
  for (const auto &[name, proto] : site.attributes) {
    // ONNX's checker leaves these to tools, for notes of their own.
    if (name.starts_with("__"))
      continue;
    Result<NodeAttr> attribute = readAttribute(*proto, reader);
    if (!attribute.ok())
      return makeError("has a tensor '{}' that {}", name,
                       attribute.error().message);
    parts.attributes[name] = *std::move(attribute);
  }
  return parts;
}

FailureOr<Importer::Tensors> Importer::convert(const NodeSite &site,
                                               const NodeParts &parts) {
  bool isStandard = isOnnxDomain(site.proto.domain());
  if (std::optional<FailureOr<Tensors>> outputs =
          isStandard ? convertFlow(site, parts) : std::nullopt)
    return *outputs;
  const Converter *converter = findConverter(site.proto);
  bool hasConverter = converter != nullptr;
  if (Function *callee = hasConverter ? nullptr : functions.find(site.proto))
    return importCall(site, parts, *callee);
  const OpDef *rule =
      hasConverter
          ? nullptr
          : getRegistry(builder.getContext()).find(registryNameOf(site.proto));
  if (!hasConverter && !rule)
    return importUnknown(site, parts, "no converter or plugin knows it");

  for (auto [index, input] : llvm::enumerate(parts.inputs))
    if (bundles.contains(input.value) && parts.type != "Identity")
      return fail(site.place,
                  makeError("{}: input {} is {}, expected a tensor", parts.type,
                            index, describe(unwrap(input))));

  Operation *before = lastOp();
  Node node(builderAt(site.place, site.scope, firstOutput(site.proto)), parts,
            repeaterFor(site, parts));
  Status status = node.finish(guarded("converter", [&] {
    return hasConverter ? (*converter)(node) : convertByRule(node, *rule);
  }));
  if (status.ok())
    return node.getReasonNotToRun().empty() ? node.getOutputs()
                                            : importShapes(site, node);

  // An error that follows from a guess, or from what an unknown operator left
  // open, is not the model's.
  bool followsUnknown =
      llvm::any_of(parts.inputs, std::mem_fn(&Tensor::isTypeGuessed));
  if (!node.wasUnsupported() && !followsUnknown)
    return node.getFailedOp()
               ? report(node.getFailedOp(), status.error())
               : fail(site.place,
                      makeError("{}: {}", parts.type, status.error().message));
  while (lastOp() != before) {
    if (analysis && analysis->reached == lastOp())
      analysis.reset();
    lastOp()->erase();
  }
  auto isUnranked = [](const Tensor &input) {
    return input.value && !input.shape().hasRank();
  };
  followsUnknown |= hasUnknownOps && llvm::any_of(parts.inputs, isUnranked);
  return importUnknown(site, parts,
                       followsUnknown ? "" : status.error().message);
}

/// Where only symbols show a rank, as after a branch on a size, the converters
/// that follow still need it. A cast claims it, so a run checks it.
void Importer::recoverRanks(const NodeSite &site, Tensors &outputs) {
  for (Tensor &output : outputs) {
    if (!output.value || output.shape().hasRank() || output.isTypeGuessed ||
        !openDrafts.empty())
      continue;
    if (std::optional<TensorDesc> known = inferSoFar().find(output.value);
        known && known->shape.hasRank())
      output = builderAt(site.place, site.scope, firstOutput(site.proto))
                   .withShape(output, Shape::ofRank(known->shape.rank()));
  }
}

/// The node's own ops take the names of the outputs that they give.
void Importer::nameResults(const NodeSite &site, ArrayRef<Tensor> outputs,
                           Operation *before) {
  DenseMap<Value, std::string> names;
  for (auto [name, output] : llvm::zip(site.proto.output(), outputs))
    if (!name.empty())
      names.try_emplace(output.value, site.scope.prefix + name);
  for (Operation *op = lastOp(); op != before; op = op->getPrevNode()) {
    if (llvm::none_of(op->getResults(),
                      [&](Value result) { return names.contains(result); }))
      continue;
    op->setLoc(withResultNames(
        site.place, llvm::map_to_vector(op->getResults(), [&](Value result) {
          return names.contains(result) ? names[result] : nameOf(result);
        })));
  }
}

LogicalResult Importer::importNode(onnx::NodeProto &proto, int index,
                                   Scope &scope) {
  NodeSite site{
      proto, index, scope,
      locate("node '" + scope.prefix +
             (proto.name().empty() ? firstOutput(proto) : proto.name()) + "'"),
      resolveAttributes(proto, scope)};
  if (++nodesImported > kMostNodesImported)
    return fail(site.place,
                makeError("import has read {} nodes with the bodies that it "
                          "repeats, expected at most {}",
                          nodesImported, kMostNodesImported));
  Result<NodeParts> parts = readParts(site);
  if (!parts.ok())
    return fail(site.place,
                makeError("{} {}", proto.op_type(), parts.error().message));
  size_t tensorsBefore = model.tensors.size();
  Operation *before = lastOp();
  FailureOr<Tensors> outputs = convert(site, *parts);
  if (failed(outputs))
    return failure();
  // The ops of an inlined body have names of their own.
  if (model.tensors.size() > tensorsBefore)
    before = lastOp();
  recoverRanks(site, *outputs);
  nameResults(site, *outputs, before);
  for (auto [number, name, output] :
       llvm::zip(llvm::seq(outputs->size()), proto.output(), *outputs)) {
    if (name.empty())
      continue;
    size_t known = model.tensors.size();
    if (failed(define(scope, name, output, proto.op_type(), site.place)))
      return failure();
    for (ModelTensor &tensor : llvm::drop_begin(model.tensors, known)) {
      tensor.node = proto.name();
      tensor.output = number;
    }
  }
  return success();
}

LogicalResult Importer::importNodes(Nodes &nodes, Scope &scope) {
  Result<std::vector<int>> order = sortNodes(nodes);
  if (!order.ok())
    return fail(locate(), order.error());
  scope.nodes = &nodes;
  scope.pending = *order;
  return success(llvm::all_of(*order, [&](int index) {
    scope.pending = scope.pending.drop_front();
    return succeeded(importNode(nodes[index], index, scope));
  }));
}

} // namespace opforge::npu::importer
