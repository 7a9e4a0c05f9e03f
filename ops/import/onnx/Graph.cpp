// A graph's inputs, initializers and outputs, and the names of its tensors.

#include "opforge/ops/Onnx.h"
#include "opforge/ops/import/onnx/ExternalFiles.h"
#include "opforge/ops/import/onnx/Importer.h"
#include "opforge/ops/import/onnx/ModelFile.h"
#include "opforge/ops/import/onnx/TypeCodes.h"
#include "opforge/ops/ir/Adapter.h"
#include "opforge/ops/ir/DimNames.h"
#include "opforge/ops/ir/Names.h"
#include "opforge/registry/support/Text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::npu::importer {
namespace {

constexpr int64_t kOldestOpset = 7;
constexpr int64_t kNewestOpset = 29;
/// Before it, every initializer had to be listed as an input.
constexpr int64_t kFirstIrWithDefaults = 4;

/// For what `standInFor` takes, it is that of an argument that nothing reads.
Result<TensorDesc> readInputType(const onnx::TypeProto &given) {
  const onnx::TypeProto &type = withoutOptional(given);
  if (type.has_sequence_type() || type.has_map_type())
    return TensorDesc{DType::UI8, {0}};
  if (!type.has_tensor_type() || type.tensor_type().elem_type() == 0)
    return makeError("is sparse or untyped, expected a tensor");
  TensorDesc desc{
      fromTypeCode(type.tensor_type().elem_type()).value_or(DType::UI8),
      readShape(type.tensor_type())};
  OPFORGE_TRY(checkLimits(desc));
  return desc;
}

llvm::StringSet<> listInitializers(const onnx::GraphProto &graph) {
  llvm::StringSet<> names;
  for (const onnx::TensorProto &initializer : graph.initializer())
    names.insert(initializer.name());
  for (const onnx::SparseTensorProto &initializer : graph.sparse_initializer())
    names.insert(initializer.values().name());
  return names;
}

/// Leaves the inputs named in `keptInputs` without their initializers.
Status dropDefaults(onnx::ModelProto &proto, ArrayRef<std::string> keptInputs) {
  onnx::GraphProto &graph = *proto.mutable_graph();
  llvm::StringSet<> weights = listInitializers(graph);
  llvm::StringSet<> kept;
  for (const onnx::ValueInfoProto &input : graph.input()) {
    if (!weights.contains(input.name()) ||
        !llvm::is_contained(keptInputs, input.name()))
      continue;
    if (proto.ir_version() < kFirstIrWithDefaults)
      return makeError("has IR version {}, in which '{}' is a constant; "
                       "expected {} or later for an input with a default",
                       proto.ir_version(), input.name(), kFirstIrWithDefaults);
    kept.insert(input.name());
  }
  auto eraseKept = [&](auto &tensors, auto nameOf) {
    tensors.erase(std::remove_if(tensors.begin(), tensors.end(),
                                 [&](const auto &tensor) {
                                   return kept.contains(nameOf(tensor));
                                 }),
                  tensors.end());
  };
  eraseKept(*graph.mutable_initializer(),
            std::mem_fn(&onnx::TensorProto::name));
  eraseKept(*graph.mutable_sparse_initializer(),
            [](const onnx::SparseTensorProto &sparse) {
              return sparse.values().name();
            });
  // The other annotations may hold only for the defaults.
  if (!kept.empty()) {
    for (auto *infos : {graph.mutable_output(), graph.mutable_value_info()})
      for (onnx::ValueInfoProto &info : *infos)
        if (info.type().has_tensor_type())
          info.mutable_type()->mutable_tensor_type()->clear_shape();
  }
  return {};
}

/// Gives each of the model's names for a dim an identifier of its own.
class DimNamer {
public:
  explicit DimNamer(const onnx::GraphProto &graph) {
    for (const onnx::ValueInfoProto &input : graph.input())
      for (const onnx::TensorShapeProto::Dimension &dim :
           withoutOptional(input.type()).tensor_type().shape().dim())
        if (isDimName(dim.dim_param()))
          identifiers[dim.dim_param()] = originals[dim.dim_param()] =
              dim.dim_param();
  }

  std::string identify(const std::string &name) {
    // Exporters use these to say that a dim is open, not that two are equal.
    if (llvm::is_contained({"", "?", "*", "-1", "None"}, name))
      return "";
    auto [entry, isNew] = identifiers.try_emplace(name);
    if (!isNew)
      return entry->second;
    std::string stem;
    for (char letter : name)
      if (llvm::isAlnum(letter) || !stem.ends_with('_'))
        stem += llvm::isAlnum(letter) ? letter : '_';
    stem = StringRef(stem).trim('_').str();
    stem = isDimName(stem) ? stem : "dim" + stem;
    entry->second = stem;
    while (!originals.try_emplace(entry->second, name).second)
      entry->second = fmt::format("{}_{}", stem, ++clashes[stem] + 1);
    return entry->second;
  }

  std::map<std::string, std::string> originals;

private:
  std::map<std::string, std::string> identifiers;
  std::map<std::string, int64_t> clashes;
};

} // namespace

Result<int64_t> readOpset(
    const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto> &imports,
    int64_t absent) {
  std::optional<int64_t> highest;
  for (const onnx::OperatorSetIdProto &opset : imports)
    if (isOnnxDomain(opset.domain()))
      highest = std::max(highest, std::optional(opset.version()));
  int64_t version = highest.value_or(absent);
  if (version < kOldestOpset)
    return makeError("has opset {}, expected {} or later: "
                     "onnx.version_converter can raise it",
                     version, kOldestOpset);
  return version;
}

const Tensor *Scope::find(StringRef name) const {
  if (auto found = tensors.find(name); found != tensors.end())
    return &found->second;
  return parent ? parent->find(name) : nullptr;
}

Shape readShape(const onnx::TypeProto::Tensor &type) {
  if (!type.has_shape())
    return Shape::unranked();
  Shape shape;
  // Some exporters write -1 for a dim that is open.
  for (const onnx::TensorShapeProto::Dimension &dim : type.shape().dim())
    shape.append(dim.has_dim_value() && dim.dim_value() >= 0 ? dim.dim_value()
                                                             : Dim::unknown());
  return shape;
}

Importer::Importer(std::string path, Functions functions, MLIRContext *context)
    : path(std::move(path)), functions(std::move(functions)), builder(context),
      reader(this->path, context) {}

Location Importer::locate(const Twine &part) {
  return NameLoc::get(builder.getStringAttr(
      part.isTriviallyEmpty() ? path : (path + ": " + part).str()));
}

LogicalResult Importer::fail(Location place, const Error &error) {
  return emitError(place, error.message);
}

Builder Importer::builderAt(Location place, const Scope &scope,
                            StringRef stem) {
  return {builder, place, scope.prefix + stem.str(), scope.mayNotRun};
}

Operation *Importer::lastOp() {
  Block *block = builder.getInsertionBlock();
  return block->empty() ? nullptr : &block->back();
}

void Importer::checkAnnotation(const Scope &scope, const std::string &name,
                               const Tensor &tensor, Location place) {
  const onnx::TypeProto::Tensor *type = scope.annotations.lookup(name);
  if (!type || tensor.isTypeGuessed)
    return;
  TensorDesc stated{fromTypeCode(type->elem_type()).value_or(tensor.dtype()),
                    readShape(*type)};
  // Tools write 0 where they mean unknown, and one stale dim spoils a whole
  // model, so only the first is shown.
  for (size_t axis = 0; stated.shape.hasRank() && axis < stated.shape.rank();
       ++axis)
    stated.shape[axis] =
        stated.shape[axis].is(0) ? Dim::unknown() : stated.shape[axis];
  if ((stated.dtype != tensor.dtype() || !meet(stated.shape, tensor.shape())) &&
      staleAnnotations++ == 0)
    emitWarning(
        place,
        fmt::format(
            "'{}' is annotated as {}, but is {}; stale annotations are ignored",
            name, stated, TensorDesc{tensor.dtype(), tensor.shape()}));
}

LogicalResult Importer::define(Scope &scope, const std::string &name,
                               const Tensor &tensor, StringRef maker,
                               Location place) {
  if (!scope.tensors.try_emplace(name, tensor).second)
    return fail(
        place,
        makeError("'{}' is defined a second time, expected each name once",
                  name));
  if (bundles.contains(tensor.value))
    return success();
  checkAnnotation(scope, name, tensor, place);
  Value named = tensor.value;
  if (nameOf(named) != scope.prefix + name)
    named = tensor::CastOp::create(builder,
                                   withResultNames(place, scope.prefix + name),
                                   named.getType(), named);
  model.tensors.push_back({scope.prefix + name, maker.str(), named,
                           tensor.isTypeGuessed, scope.path});
  return success();
}

LogicalResult Importer::importInputs(const onnx::GraphProto &graph,
                                     Scope &scope) {
  llvm::StringSet<> weights = listInitializers(graph);
  DimNamer namer(graph);
  SmallVector<std::vector<NamedDim>> dims;
  for (const onnx::ValueInfoProto &input : graph.input()) {
    if (weights.contains(input.name()))
      continue;
    Location place = locate("input '" + input.name() + "'");
    Result<TensorDesc> desc = readInputType(input.type());
    if (!desc.ok())
      return fail(place, desc.error());
    Value argument =
        function.front().addArgument(toTensorType(*desc, builder.getContext()),
                                     withResultNames(place, input.name()));
    Tensor tensor = standInFor(input, {argument, *desc}, place, scope);
    if (failed(define(scope, input.name(), tensor, "input", place)))
      return failure();
    std::vector<NamedDim> &names = dims.emplace_back();
    for (const onnx::TensorShapeProto::Dimension &dim :
         withoutOptional(input.type()).tensor_type().shape().dim())
      names.push_back({namer.identify(dim.dim_param())});
  }
  function.setType(
      builder.getFunctionType(function.front().getArgumentTypes(), {}));
  for (std::vector<NamedDim> &names : dims)
    if (llvm::all_of(names,
                     [](const NamedDim &dim) { return dim.name.empty(); }))
      names.clear();
  writeDimNames(function, dims);
  model.dimNames = std::move(namer.originals);
  return success();
}

LogicalResult Importer::importInitializers(onnx::GraphProto &graph,
                                           Scope &scope) {
  auto defineAs = [&](const std::string &name,
                      const Result<ElementsAttr> &elements,
                      const std::string &kind, const Ints &sizes) {
    Location place = locate("initializer '" + name + "'");
    if (!elements.ok())
      return fail(place, elements.error());
    Tensor tensor{.isTypeGuessed = true};
    Builder maker = builderAt(place, scope, name);
    if (*elements) {
      tensor = maker.constant(*elements);
    } else {
      Operation *op = createUnknown(place, "initializer", {}, tensor,
                                    kind + " is not supported");
      op->setDiscardableAttr(kHasShapesAttr, builder.getUnitAttr());
      tensor.value = op->getResult(0);
      tensor = maker.reshape(tensor, maker.ints(sizes));
    }
    if (!maker.getStatus().ok())
      return fail(place, maker.getStatus().error());
    tensor.value.setLoc(withResultNames(place, scope.prefix + name));
    return define(scope, name, tensor, "initializer", place);
  };
  for (onnx::TensorProto &dense : *graph.mutable_initializer())
    if (failed(defineAs(dense.name(), reader.read(dense),
                        describeTypeCode(dense.data_type()),
                        {dense.dims().begin(), dense.dims().end()})))
      return failure();
  for (const onnx::SparseTensorProto &sparse : graph.sparse_initializer())
    if (failed(defineAs(sparse.values().name(), ElementsAttr(),
                        "a sparse tensor",
                        {sparse.dims().begin(), sparse.dims().end()})))
      return failure();
  return success();
}

FailureOr<Importer::Tensors> Importer::importGraph(onnx::GraphProto &graph,
                                                   Scope &scope) {
  for (const auto *infos : {&graph.output(), &graph.value_info()})
    for (const onnx::ValueInfoProto &info : *infos)
      if (info.type().has_tensor_type())
        scope.annotations.try_emplace(info.name(), &info.type().tensor_type());
  if (failed(importInitializers(graph, scope)) ||
      failed(importNodes(*graph.mutable_node(), scope)))
    return failure();
  Tensors outputs;
  for (const onnx::ValueInfoProto &output : graph.output()) {
    const Tensor *tensor = scope.find(output.name());
    if (!tensor || !tensor->value)
      return fail(locate("output '" + output.name() + "'"),
                  makeError("nothing defines this name, expected an input, an "
                            "initializer or a node's output"));
    outputs.push_back(*tensor);
  }
  return outputs;
}

FailureOr<Model> Importer::run(onnx::ModelProto &proto) {
  Result<int64_t> opset = readOpset(proto.opset_import(), kNewestOpset);
  if (!opset.ok())
    return fail(locate(), opset.error());
  if (*opset > kNewestOpset)
    emitWarning(
        locate(),
        fmt::format("has opset {}; its operators are read as in opset {}",
                    *opset, kNewestOpset));

  model.module = ModuleOp::create(locate());
  builder.setInsertionPointToEnd(model.module->getBody());
  function = func::FuncOp::create(builder, locate(), "main",
                                  builder.getFunctionType({}, {}));
  builder.setInsertionPointToEnd(function.addEntryBlock());
  Scope scope{.opset = *opset, .path = ""};
  if (failed(importInputs(proto.graph(), scope)))
    return failure();
  FailureOr<Tensors> outputs = importGraph(*proto.mutable_graph(), scope);
  if (failed(outputs))
    return failure();

  for (auto [output, info] : llvm::zip_equal(*outputs, proto.graph().output()))
    if (bundles.contains(output.value))
      output.value =
          createUnknown(locate("output '" + info.name() + "'"), "output", {},
                        Tensor(),
                        describe(unwrap(output)) +
                            " is not supported as an output of the model")
              ->getResult(0);
  auto end = func::ReturnOp::create(
      builder, locate(),
      llvm::map_to_vector(*outputs, std::mem_fn(&Tensor::value)));
  function.setType(builder.getFunctionType(function.getArgumentTypes(),
                                           end.getOperandTypes()));
  function.setAllResultAttrs(llvm::map_to_vector(
      proto.graph().output(), [&](const onnx::ValueInfoProto &output) {
        return builder.getDictionaryAttr(builder.getNamedAttr(
            kResultNameAttr, builder.getStringAttr(output.name())));
      }));
  return std::move(model);
}

FailureOr<Model> importModel(const ModelSource &source, MLIRContext *context,
                             ArrayRef<std::string> keptInputs) {
  const std::string &path = source.path;
  context->loadDialect<NpuDialect, func::FuncDialect>();
  auto refuse = [&](const Error &error) {
    return emitError(NameLoc::get(StringAttr::get(context, path)),
                     error.message);
  };
  Result<onnx::ModelProto> proto = readModelFile(source);
  Result<Functions> functions =
      proto.ok() ? Functions::read(*proto) : proto.error();
  if (!functions.ok())
    return refuse(functions.error());
  std::set<std::string> externalFiles = listExternalFiles(*proto, path);
  if (Status status = dropDefaults(*proto, keptInputs); !status.ok())
    return refuse(status.error());
  FailureOr<Model> model =
      Importer(path, *std::move(functions), context).run(*proto);
  if (succeeded(model))
    model->externalFiles = std::move(externalFiles);
  return model;
}

} // namespace opforge::npu::importer

OwningOpRef<ModuleOp> opforge::importOnnx(const std::string &path,
                                          MLIRContext *context,
                                          ArrayRef<std::string> keptInputs) {
  FailureOr<npu::importer::Model> model =
      npu::importer::importModel({path}, context, keptInputs);
  if (failed(model))
    return nullptr;
  npu::importer::eraseUnusedUnrunnable(*model->module);
  return std::move(model->module);
}
