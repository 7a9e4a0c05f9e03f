#include "opforge/ops/driver/NamedTensors.h"

#include "opforge/ops/analysis/Origins.h"
#include "opforge/ops/ir/Types.h"
#include "opforge/ops/transforms/Refine.h"

#include <llvm/ADT/StringSet.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::driver {
namespace {

constexpr StringLiteral kCalleeAttr = "opforge.callee";

/// Inlining would leave a call's results with only the names that the callee
/// gave them.
void keepCallResults(ModuleOp module) {
  module.walk([](func::CallOp call) {
    call.getContext()->getOrLoadDialect<tensor::TensorDialect>();
    OpBuilder builder(call->getNextNode());
    for (Value result : call.getResults()) {
      if (!isa<TensorType>(result.getType()))
        continue;
      auto name = NameLoc::get(builder.getStringAttr(npu::nameOf(result)),
                               call.getLoc());
      auto copy =
          tensor::CastOp::create(builder, name, result.getType(), result);
      copy->setDiscardableAttr(kCalleeAttr, call.getCalleeAttr().getAttr());
      result.replaceAllUsesExcept(copy, copy);
    }
  });
}

std::string describeProducer(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op)
    return "argument";
  auto callee = op->getAttrOfType<StringAttr>(kCalleeAttr);
  return callee ? "call @" + callee.str() : npu::describeOp(op);
}

Status flattenCalls(Graph &graph) {
  // Import has inlined a model's, and a pass would disturb its list of tensors.
  if (graph.getModel())
    return {};
  keepCallResults(graph.getModule());
  return graph.inlineCalls();
}

std::vector<NamedTensor> listTensors(Graph &graph,
                                     const npu::FunctionShapes &shapes) {
  std::vector<NamedTensor> tensors;
  llvm::StringMap<int64_t> timesUsed;
  auto add = [&](std::string name, std::string maker, Value value,
                 bool hasType) {
    std::optional<TensorDesc> desc =
        isa<TensorType>(value.getType()) ? shapes.find(value) : std::nullopt;
    if (!desc)
      return;
    if (name.empty())
      name = std::to_string(tensors.size());
    int64_t times = ++timesUsed[name];
    // The analysis stands f32 in for a type that no operator takes.
    tensors.push_back(
        {times > 1 ? fmt::format("{}~{}", name, times) : name, std::move(maker),
         value, *desc,
         hasType
             ? npu::printed(cast<TensorType>(value.getType()).getElementType())
             : ""});
  };
  if (const npu::importer::Model *model = graph.getModel()) {
    // A name that a body uses too belongs to the main graph's tensor.
    llvm::StringSet<> outermost;
    for (const npu::importer::ModelTensor &tensor : model->tensors)
      if (tensor.graph == "")
        outermost.insert(tensor.name);
    for (const npu::importer::ModelTensor &tensor : model->tensors) {
      bool isHidden = tensor.graph != "" && outermost.contains(tensor.name);
      add(isHidden ? tensor.name + "~inner" : tensor.name, tensor.maker,
          tensor.value, !tensor.isTypeGuessed);
    }
    return tensors;
  }
  auto addAll = [&](ValueRange values) {
    for (Value value : values)
      add(npu::nameOf(value), describeProducer(value), value, true);
  };
  graph.getEntry()->walk([&](Operation *op, const WalkStage &stage) {
    if (stage.isAfterAllRegions())
      return addAll(op->getResults());
    for (Block &block : op->getRegion(stage.getNextRegion()))
      addAll(block.getArguments());
  });
  return tensors;
}

} // namespace

Result<std::unique_ptr<GraphShapes>> GraphShapes::infer(Graph &graph) {
  OPFORGE_TRY(flattenCalls(graph));
  auto shapes = std::make_unique<GraphShapes>(graph.getModule());
  shapes->entry = npu::FunctionShapes::infer(
      graph.getEntry(), shapes->state,
      {.isEntry = true, .mayAssume = true, .mayBoundLoosely = true});
  OPFORGE_TRY(graph.check(npu::reportFailures(*shapes->entry)));
  shapes->tensors = listTensors(graph, *shapes->entry);
  return shapes;
}

npu::importer::Annotations listAnnotations(const npu::importer::Model &model,
                                           const npu::FunctionShapes &shapes) {
  npu::importer::Annotations annotations;
  for (const npu::importer::ModelTensor &tensor : model.tensors) {
    if (!tensor.graph || tensor.isTypeGuessed || tensor.maker == "input" ||
        tensor.maker == "initializer")
      continue;
    TensorDesc desc = *shapes.find(tensor.value);
    npu::importer::Annotation &annotation =
        annotations[*tensor.graph].emplace_back(
            npu::importer::Annotation{tensor.name, desc.dtype});
    if (!desc.shape.hasRank())
      continue;
    annotation.dims.emplace();
    for (Dim dim : desc.shape.dims()) {
      if (dim.isConstant()) {
        annotation.dims->emplace_back(dim.value());
        continue;
      }
      std::string text = dim.isSymbolic() ? toString(dim) : "";
      auto original = model.dimNames.find(text);
      annotation.dims->emplace_back(
          original == model.dimNames.end() ? text : original->second);
    }
  }
  return annotations;
}

} // namespace opforge::driver
