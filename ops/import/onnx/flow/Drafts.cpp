// What branches and loops share: bodies that are built apart and may be thrown
// away, and symbolic inference of what has been built so far.

#include "opforge/ops/import/onnx/Importer.h"
#include "opforge/ops/ir/Names.h"
#include "opforge/ops/ir/Types.h"
#include "opforge/registry/support/Text.h"

#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::npu::importer {

Builder Importer::builderAt(const NodeSite &site) {
  return builderAt(site.place, site.scope,
                   site.proto.output().empty() ? "" : site.proto.output(0));
}

Location Importer::locateFlow(const NodeSite &site) {
  return withResultNames(site.place, site.scope.prefix + site.proto.output(0) +
                                         ":" + site.proto.op_type());
}

FailureOr<onnx::GraphProto *> Importer::findBody(const NodeSite &site,
                                                 StringRef name) {
  const std::string &type = site.proto.op_type();
  auto attribute = site.attributes.find(std::string_view(name));
  if (attribute == site.attributes.end() || !attribute->second->has_g())
    return fail(site.place, makeError("{} has no '{}', expected a graph", type,
                                      name.str()));
  // A graph that is passed to a function would see the names around the call.
  if (llvm::none_of(site.proto.attribute(),
                    [&](const onnx::AttributeProto &own) {
                      return &own == attribute->second;
                    }))
    return fail(site.place, makeError("{} takes '{}' from its function's call, "
                                      "expected a graph of its own",
                                      type, name.str()));
  return attribute->second->mutable_g();
}

FailureOr<Importer::Tensors> Importer::importBody(const NodeSite &site,
                                                  const BodyUse &use,
                                                  ArrayRef<Tensor> inputs) {
  FailureOr<onnx::GraphProto *> found = findBody(site, use.name);
  if (failed(found))
    return failure();
  onnx::GraphProto &graph = **found;
  auto refuse = [&](const std::string &has, size_t expected) {
    return fail(site.place,
                makeError("{} has a '{}' with {}, expected {}",
                          site.proto.op_type(), use.name, has, expected));
  };
  if (std::cmp_not_equal(graph.output_size(), use.numOutputs))
    return refuse(countOf(graph.output_size(), "output"), use.numOutputs);
  if (!inputs.empty() && std::cmp_not_equal(graph.input_size(), inputs.size()))
    return refuse(countOf(graph.input_size(), "input"), inputs.size());

  const Scope &outer = site.scope;
  Scope scope{&outer, outer.opset, outer.arguments, outer.prefix};
  scope.mayNotRun = use.mayNotRun || outer.mayNotRun;
  if (outer.path && !use.isOneOfMany)
    scope.path = fmt::format("{}{}/{}/", *outer.path, site.index, use.name);
  for (auto [info, tensor] : llvm::zip(graph.input(), inputs))
    if (failed(define(scope, info.name(), tensor, "input", site.place)))
      return failure();
  return importGraph(graph, scope);
}

LogicalResult Importer::draft(Region &region,
                              llvm::function_ref<LogicalResult()> build) {
  OpBuilder::InsertionGuard guard(builder);
  openDrafts.push_back(builder.createBlock(&region));
  LogicalResult result = build();
  openDrafts.pop_back();
  return result;
}

void Importer::discard(Region &region) {
  region.dropAllReferences();
  discarded.emplace_back().takeBody(region);
}

FunctionShapes &Importer::inferSoFar() {
  if (!analysis)
    analysis.emplace(function);
  Block &body = function.front();
  for (Operation &op : llvm::make_range(
           analysis->reached ? std::next(analysis->reached->getIterator())
                             : body.begin(),
           body.end())) {
    analysis->shapes->visit(&op);
    analysis->reached = &op;
  }
  return *analysis->shapes;
}

void Importer::inferAhead(
    Operation *next, llvm::function_ref<void(const FunctionShapes &)> use) {
  FunctionShapes &shapes = inferSoFar();
  Symbols::Checkpoint before = analysis->state.symbols.checkpoint();
  for (Block *block : openDrafts)
    for (Operation &op : *block)
      shapes.visit(&op);
  shapes.visit(next);
  use(shapes);
  analysis->state.symbols.rollBack(before);
}

Value Importer::extractScalar(Location loc, const Tensor &scalar) {
  builder.getContext()->loadDialect<tensor::TensorDialect>();
  return tensor::ExtractOp::create(builder, loc, scalar.value, ValueRange());
}

void Importer::assertThat(const NodeSite &site, const Tensor &condition,
                          StringRef message) {
  builder.getContext()->loadDialect<cf::ControlFlowDialect>();
  Location loc = locateFlow(site);
  cf::AssertOp::create(builder, loc, extractScalar(loc, condition), message);
}

FailureOr<SmallVector<Value>> Importer::passOn(const NodeSite &site,
                                               ArrayRef<Bundle> given,
                                               ArrayRef<Bundle> forms) {
  Builder ops = builderAt(site);
  SmallVector<Value> values;
  for (auto [bundle, form] : llvm::zip_equal(given, forms)) {
    Tensors tensors = restate(ops, bundle, form);
    if (!ops.getStatus().ok())
      return fail(site.place, ops.getStatus().error());
    for (auto [tensor, type] : llvm::zip_equal(tensors, form.flatten()))
      values.push_back(tensor.dtype() == type.dtype()
                           ? ops.withShape(tensor, type.shape()).value
                           : createUnknown(locateFlow(site),
                                           site.proto.op_type(), tensor.value,
                                           type, "")
                                 ->getResult(0));
  }
  return values;
}

} // namespace opforge::npu::importer
