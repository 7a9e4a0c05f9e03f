// Nodes with a body: If, and calls of the model's functions.

#include "opforge/ops/import/onnx/Importer.h"
#include "opforge/ops/ir/Names.h"
#include "opforge/ops/ir/Types.h"
#include "opforge/registry/support/Text.h"

#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::npu::importer {

FailureOr<Importer::Tensors>
Importer::importBranch(const NodeSite &site, const char *name, bool mayNotRun) {
  auto attribute = site.attributes.find(name);
  if (attribute == site.attributes.end() || !attribute->second->has_g())
    return fail(site.place,
                makeError("If has no '{}', expected a graph", name));
  // A graph that is passed to a function would see the names around the call.
  if (llvm::none_of(site.proto.attribute(),
                    [&](const onnx::AttributeProto &own) {
                      return &own == attribute->second;
                    }))
    return fail(site.place, makeError("If takes '{}' from its function's call, "
                                      "expected a graph of its own",
                                      name));
  onnx::GraphProto &graph = *attribute->second->mutable_g();
  if (graph.output_size() != site.proto.output_size())
    return fail(site.place,
                makeError("If has a '{}' with {}, expected {}", name,
                          countOf(graph.output_size(), "output"),
                          site.proto.output_size()));
  const Scope &outer = site.scope;
  Scope scope{&outer, outer.opset, outer.arguments, outer.prefix};
  scope.mayNotRun = mayNotRun || outer.mayNotRun;
  if (outer.path)
    scope.path = fmt::format("{}{}/{}/", *outer.path, site.index, name);
  return importGraph(graph, scope);
}

FailureOr<Importer::Tensors> Importer::importIf(const NodeSite &site,
                                                const NodeParts &parts) {
  if (parts.inputs.size() != 1 || !parts.inputs[0].value ||
      parts.outputs.empty())
    return fail(
        site.place,
        makeError(
            "If has {} and {}, expected one condition and at least one output",
            countOf(parts.inputs.size(), "input"),
            countOf(parts.outputs.size(), "output")));
  const Tensor &given = parts.inputs[0];
  if ((given.dtype() != DType::I1 && !given.isTypeGuessed) ||
      (given.shape().numElements() == 1).isRefuted())
    return fail(
        site.place,
        makeError("If has the condition {}, expected one bool", given.desc));
  if (std::optional<Ints> known = given.constants())
    return importBranch(site,
                        known->front() != 0 ? "then_branch" : "else_branch",
                        /*mayNotRun=*/false);

  builder.getContext()->loadDialect<scf::SCFDialect>();
  Builder ops = builderAt(site.place, site.scope, parts.outputs[0]);
  Tensor flag = ops.cast(given, DType::I1);
  if (!flag.shape().hasRank() || flag.shape().rank() > 0)
    flag = ops.reshape(flag, ops.ints({}));
  if (!ops.getStatus().ok())
    return fail(site.place, ops.getStatus().error());
  Location loc =
      withResultNames(site.place, site.scope.prefix + parts.outputs[0] + ":If");
  Value condition =
      tensor::ExtractOp::create(builder, loc, flag.value, ValueRange());

  // The op's types follow from its branches, so they are built first.
  std::array<Region, 2> regions;
  std::array<Tensors, 2> yields;
  for (auto [name, region, yielded] : llvm::zip_equal(
           std::array{"then_branch", "else_branch"}, regions, yields)) {
    OpBuilder::InsertionGuard guard(builder);
    builder.createBlock(&region);
    FailureOr<Tensors> outputs = importBranch(site, name, /*mayNotRun=*/true);
    if (failed(outputs))
      return failure();
    yielded = std::move(*outputs);
  }
  Tensors results;
  for (auto [name, then, otherwise] :
       llvm::zip_equal(parts.outputs, yields[0], yields[1])) {
    if (then.dtype() != otherwise.dtype() && !then.isTypeGuessed &&
        !otherwise.isTypeGuessed)
      return fail(
          site.place,
          makeError("If gives '{}' as {} and as {}, expected one element type",
                    name, then.dtype(), otherwise.dtype()));
    results.push_back({nullptr,
                       {(then.isTypeGuessed ? otherwise : then).dtype(),
                        join(then.shape(), otherwise.shape())},
                       then.isTypeGuessed && otherwise.isTypeGuessed});
  }
  auto types = llvm::map_to_vector(results, [&](const Tensor &result) -> Type {
    return toTensorType(result.desc, builder.getContext());
  });
  auto op = scf::IfOp::create(builder, loc, types, condition,
                              /*addThenBlock=*/false, /*addElseBlock=*/false);
  for (auto [region, body, yielded] :
       llvm::zip_equal(op->getRegions(), regions, yields)) {
    OpBuilder::InsertionGuard guard(builder);
    region.takeBody(body);
    builder.setInsertionPointToEnd(&region.front());
    SmallVector<Value> values;
    for (auto [tensor, result] : llvm::zip_equal(yielded, results))
      values.push_back(tensor.dtype() == result.dtype()
                           ? ops.withShape(tensor, result.shape()).value
                           : createUnknown(loc, "If", tensor.value, result, "")
                                 ->getResult(0));
    scf::YieldOp::create(builder, loc, values);
  }
  for (auto [result, value] : llvm::zip_equal(results, op.getResults()))
    result.value = value;
  return results;
}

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
