// Nodes that have no converter: a plugin's rule takes them, or nothing does.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/Importer.h"
#include "opforge/ops/import/onnx/TypeCodes.h"
#include "opforge/ops/ir/Adapter.h"
#include "opforge/ops/ir/CreateOperator.h"
#include "opforge/ops/ir/Locations.h"
#include "opforge/ops/ir/Names.h"
#include "opforge/registry/support/Text.h"
#include "opforge/tiling/Plan.h"

#include <llvm/ADT/MapVector.h>

using namespace mlir;

namespace opforge::npu::importer {
namespace {

/// ONNX has no bools or types among its attributes, so the rule's declaration
/// decides.
std::optional<AttrValue> toAttrValue(const NodeAttr &attribute,
                                     const AttrDef *declared) {
  if (const auto *integer = std::get_if<int64_t>(&attribute);
      integer && declared) {
    if (declared->kind == AttrKind::Bool)
      return *integer != 0;
    if (declared->kind == AttrKind::Type)
      return fromTypeCode(*integer);
  }
  return std::visit(
      [](const auto &value) -> std::optional<AttrValue> {
        if constexpr (llvm::is_one_of<std::decay_t<decltype(value)>, int64_t,
                                      double, std::string, Ints, Floats>::value)
          return value;
        else
          return std::nullopt;
      },
      attribute);
}

/// Whether import made the op of a node that has no kernel.
bool isUnrunnable(Operation *op) {
  const OpDef *def = findDef(op);
  bool isFromModel = !op->getLoc()->findInstanceOf<FileLineColLoc>();
  return op->hasAttr(kReasonAttr) ||
         (def && !def->getTilingRule() && isFromModel);
}

void eraseUnusedUnrunnable(Block &block) {
  // An op with regions goes or stays as a whole.
  DenseSet<Operation *> doomed;
  for (Operation &op : block.without_terminator()) {
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        eraseUnusedUnrunnable(inner);
    op.walk([&](Operation *part) {
      auto isDoomed = [&](Value operand) {
        return doomed.contains(operand.getDefiningOp());
      };
      if (isUnrunnable(part) || llvm::any_of(part->getOperands(), isDoomed))
        doomed.insert(&op);
    });
  }
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (doomed.contains(&op) && isOpTriviallyDead(&op))
      op.erase();
}

} // namespace

void eraseUnusedUnrunnable(ModuleOp module) {
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    for (Block &block : function.getBody())
      eraseUnusedUnrunnable(block);
}

std::string Importer::registryNameOf(const onnx::NodeProto &proto) const {
  std::string qualified =
      (isOnnxDomain(proto.domain()) ? "ai.onnx" : proto.domain()) + "." +
      proto.op_type();
  const Registry &registry = getRegistry(builder.getContext());
  // A built-in operator that shares the name need not share the meaning.
  return registry.find(qualified) || isBuiltinOperator(proto.op_type())
             ? qualified
             : proto.op_type();
}

const Converter *Importer::findConverter(const onnx::NodeProto &proto) {
  std::string name = proto.op_type();
  if (!isOnnxDomain(proto.domain())) {
    name = proto.domain() + "." + name;
    if (functions.find(proto) ||
        getRegistry(builder.getContext()).find(registryNameOf(proto)))
      return nullptr;
  }
  auto found = getConverters().find(name);
  return found == getConverters().end() ? nullptr : &found->second;
}

Status Importer::convertByRule(Node &node, const OpDef &def) {
  Attributes attributes;
  std::string unread;
  for (const auto &[name, attribute] : node.getAttributes()) {
    if (std::optional<AttrValue> value =
            toAttrValue(attribute, def.findAttr(name)))
      attributes.set(name, *std::move(value));
    else if (def.findAttr(kUnreadAttrsAttr))
      unread += name + ",";
    else
      return node.unsupported("a rule cannot take its attribute '{}'", name);
    node.ignore({name});
  }
  if (!unread.empty())
    attributes.set(kUnreadAttrsAttr.str(), unread);

  Tensors inputs(node.inputs().begin(), node.inputs().end());
  while (!inputs.empty() && !inputs.back().value)
    inputs.pop_back();
  Ints omitted;
  for (auto [index, input] : llvm::enumerate(inputs)) {
    if (!input.value && def.findAttr(kOmittedInputsAttr)) {
      omitted.push_back(static_cast<int64_t>(index));
      input = node.ints({});
    }
  }
  if (!omitted.empty())
    attributes.set(kOmittedInputsAttr.str(), omitted);
  return node.give(node.results(def.getName(), inputs, attributes));
}

Operation *Importer::createUnknown(Location loc, StringRef name,
                                   ValueRange inputs, ArrayRef<Tensor> outputs,
                                   StringRef reason) {
  hasUnknownOps = true;
  OperationState state(loc, "npu.custom");
  state.addOperands(inputs);
  for (const Tensor &output : outputs)
    state.addTypes(toTensorType(output.desc, builder.getContext()));
  // No rule may be handed a node that it has refused.
  bool isTaken = getRegistry(builder.getContext()).find(name);
  state.addAttribute(
      "operator_name",
      builder.getStringAttr((isTaken ? "unconverted." : "") + name));
  state.addAttribute(kReasonAttr, builder.getStringAttr(reason));
  return builder.create(state);
}

Importer::Tensors Importer::importUnknown(const NodeSite &site,
                                          const NodeParts &parts,
                                          StringRef reason) {
  auto given =
      llvm::filter_to_vector<4>(parts.inputs, std::mem_fn(&Tensor::value));
  // An annotation's type is believed, but never its shape: nothing could check
  // it.
  Tensors outputs;
  for (const std::string &name : parts.outputs) {
    const onnx::TypeProto::Tensor *type = site.scope.annotations.lookup(name);
    std::optional<DType> stated =
        type ? fromTypeCode(type->elem_type()) : std::nullopt;
    outputs.push_back(
        {nullptr,
         {stated.value_or(given.empty() ? DType::F32 : given[0].dtype()),
          Shape::unranked()},
         !stated});
  }
  Operation *op = createUnknown(
      withResultNames(site.place, site.scope.prefix + parts.type),
      registryNameOf(site.proto),
      llvm::map_to_vector(given, std::mem_fn(&Tensor::value)), outputs, reason);
  for (const auto &[name, attribute] : parts.attributes)
    if (std::optional<AttrValue> value = toAttrValue(attribute, nullptr);
        value && !name.empty() && !op->hasAttr(name) &&
        name.find('.') == std::string::npos)
      op->setDiscardableAttr(
          name, toDictionary({{name, *value}}, op->getContext()).get(name));
  for (auto [output, value] : llvm::zip_equal(outputs, op->getResults()))
    output.value = value;
  return outputs;
}

Importer::Tensors Importer::importShapes(const NodeSite &site,
                                         const Node &node) {
  Tensors outputs = node.getOutputs();
  Tensors unknown;
  for (const Tensor &output : outputs)
    unknown.push_back({nullptr,
                       {output.dtype(), Shape::unranked()},
                       output.isTypeGuessed || node.hasForeignType()});
  SmallVector<Value> inputs;
  for (const Tensor &input : node.inputs())
    if (input.value)
      inputs.push_back(input.value);
  Operation *op = createUnknown(
      withResultNames(site.place, site.scope.prefix + node.type()),
      registryNameOf(site.proto), inputs, unknown, node.getReasonNotToRun());
  op->setDiscardableAttr(kHasShapesAttr, builder.getUnitAttr());
  Builder shaper = builderAt(site.place, site.scope, node.type());
  for (auto [output, result, value] :
       llvm::zip_equal(outputs, unknown, op->getResults())) {
    result.value = value;
    if (output.value)
      output = shaper.reshape(result, shaper.shapeOf(output));
  }
  return outputs;
}

LogicalResult checkRunnable(ModuleOp module) {
  struct Uses {
    Operation *first;
    int64_t count = 0;
  };
  llvm::MapVector<std::pair<StringRef, StringRef>, Uses> missing;
  module.walk([&](OperatorInterface op) {
    auto reason = op->getAttrOfType<StringAttr>(kReasonAttr);
    const OpDef *def =
        getRegistry(module.getContext()).find(op.getOperatorName());
    // Tiling reports what was written by hand, at its source line.
    if (op->getLoc()->findInstanceOf<FileLineColLoc>() && !reason)
      return;
    if (def ? !def->getTilingRule() : reason && !reason.empty())
      ++missing
            .try_emplace(
                {op.getOperatorName(),
                 def ? "only its shapes are known" : reason.getValue()},
                Uses{op})
            .first->second.count;
  });
  if (missing.empty())
    return success();
  std::string list;
  for (const auto &[key, uses] : missing)
    list += fmt::format("\n  {}: {} ({}, the first at {})", key.first.str(),
                        key.second.str(), countOf(uses.count, "use"),
                        describePlace(uses.first->getLoc()));
  return emitError(
      module.getLoc(),
      fmt::format("has {} that cannot run, expected a kernel for each:{}",
                  countOf(missing.size(), "operator"), list));
}

} // namespace opforge::npu::importer
