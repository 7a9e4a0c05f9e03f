// The nodes that take or give sequences and optionals.

#include "opforge/ops/import/onnx/Importer.h"
#include "opforge/ops/import/onnx/flow/Sequences.h"
#include "opforge/registry/support/Guarded.h"
#include "opforge/registry/support/Text.h"

using namespace mlir;

namespace opforge::npu::importer {
namespace {

/// A node, and what its inputs stand for.
struct BundleNode {
  Node &node;
  ArrayRef<Bundle> inputs;

  Result<Bundle> any(size_t index) const {
    node.input(index);
    OPFORGE_TRY(node.getStatus());
    return inputs[index];
  }

  Result<Bundle> sequence() const {
    OPFORGE_ASSIGN(Bundle bundle, any(0));
    if (!bundle.isSequence() || bundle.isPresent)
      return makeError("input 0 is {}, expected a sequence", describe(bundle));
    return bundle;
  }

  Result<Tensor> tensor(size_t index) const {
    OPFORGE_ASSIGN(Bundle bundle, any(index));
    if (!bundle.isTensor())
      return makeError("input {} is {}, expected a tensor", index,
                       describe(bundle));
    return bundle.parts[0];
  }

  Result<Tensor> integers(size_t index) const {
    OPFORGE_ASSIGN(Tensor given, tensor(index));
    if (!DTypeSet::indices().contains(given.dtype()))
      return makeError("input {} has element type {}, expected {}", index,
                       given.dtype(), DTypeSet::indices());
    return node.cast(given, DType::I64);
  }

  /// An i64 scalar, which has no value if it is left out.
  Result<Tensor> position(size_t index) const {
    if (!node.hasInput(index))
      return Tensor();
    OPFORGE_ASSIGN(Tensor given, integers(index));
    Tensor scalar = node.reshape(given, node.ints({}));
    OPFORGE_TRY(node.getStatus());
    return scalar;
  }
};

Result<Bundle> convertSequenceEmpty(const BundleNode &op) {
  return Bundle{Bundle::Kind::List, {}, op.node.getDType("dtype", DType::F32)};
}

Result<Bundle> convertSequenceConstruct(const BundleNode &op) {
  OPFORGE_ASSIGN(Tensor first, op.tensor(0));
  Bundle list{Bundle::Kind::List, {}, first.dtype()};
  for (size_t index = 0; index < op.node.inputs().size(); ++index) {
    OPFORGE_ASSIGN(Tensor item, op.tensor(index));
    OPFORGE_ASSIGN(list, insertItem(op.node, list, item, Tensor()));
  }
  return list;
}

Result<Bundle> convertSequenceInsert(const BundleNode &op) {
  OPFORGE_ASSIGN(Bundle sequence, op.sequence());
  OPFORGE_ASSIGN(Tensor item, op.tensor(1));
  OPFORGE_ASSIGN(Tensor position, op.position(2));
  return insertItem(op.node, sequence, item, position);
}

Result<Bundle> convertSequenceErase(const BundleNode &op) {
  OPFORGE_ASSIGN(Bundle sequence, op.sequence());
  OPFORGE_ASSIGN(Tensor position, op.position(1));
  return eraseItem(op.node, sequence, position);
}

Result<Bundle> convertSequenceAt(const BundleNode &op) {
  OPFORGE_ASSIGN(Bundle sequence, op.sequence());
  OPFORGE_TRY(op.any(1));
  OPFORGE_ASSIGN(Tensor position, op.position(1));
  OPFORGE_ASSIGN(Tensor item, itemAt(op.node, sequence, position));
  return Bundle::of(item);
}

Result<Bundle> convertSequenceLength(const BundleNode &op) {
  OPFORGE_ASSIGN(Bundle sequence, op.sequence());
  return Bundle::of(lengthOf(op.node, sequence));
}

Result<Bundle> convertSplitToSequence(const BundleNode &op) {
  Node &node = op.node;
  OPFORGE_ASSIGN(Tensor x, op.tensor(0));
  // The axis can go only where `split` is left out.
  bool keepsAxis = node.getBool("keepdims", true) || node.hasInput(1);
  OPFORGE_ASSIGN(Tensor pieces, node.hasInput(1)
                                    ? op.integers(1)
                                    : Result<Tensor>(node.scalar(1)));
  return cutIntoSequence(node, x, pieces, node.getInt("axis", 0), keepsAxis);
}

Result<Bundle> convertConcatFromSequence(const BundleNode &op) {
  OPFORGE_ASSIGN(Bundle sequence, op.sequence());
  int64_t axis = op.node.getInt("axis");
  OPFORGE_ASSIGN(Tensor joined, joinItems(op.node, sequence, axis,
                                          op.node.getBool("new_axis")));
  return Bundle::of(joined);
}

Result<Bundle> convertOptional(const BundleNode &op) {
  op.node.ignore({"type"});
  Bundle optional = op.node.hasInput(0) ? op.inputs[0] : Bundle();
  if (optional.isPresent)
    return makeError("input 0 is {}, expected a tensor or a sequence",
                     describe(optional));
  optional.isPresent = op.node.scalar(op.node.hasInput(0) ? 1 : 0, DType::I1);
  return optional;
}

Result<Bundle> convertOptionalHasElement(const BundleNode &op) {
  bool isGiven = op.node.hasInput(0);
  return Bundle::of(isGiven && op.inputs[0].isPresent
                        ? *op.inputs[0].isPresent
                        : op.node.scalar(isGiven ? 1 : 0, DType::I1));
}

Result<Bundle> convertOptionalGetElement(const BundleNode &op) {
  OPFORGE_ASSIGN(Bundle content, op.any(0));
  if (content.kind == Bundle::Kind::Nothing)
    return op.node.unsupported("its optional is empty");
  content.isPresent.reset();
  return content;
}

using BundleConverter = Result<Bundle> (*)(const BundleNode &);

BundleConverter findBundleConverter(StringRef type) {
  static const llvm::StringMap<BundleConverter> kConverters{
      {"ConcatFromSequence", convertConcatFromSequence},
      {"Optional", convertOptional},
      {"OptionalGetElement", convertOptionalGetElement},
      {"OptionalHasElement", convertOptionalHasElement},
      {"SequenceAt", convertSequenceAt},
      {"SequenceConstruct", convertSequenceConstruct},
      {"SequenceEmpty", convertSequenceEmpty},
      {"SequenceErase", convertSequenceErase},
      {"SequenceInsert", convertSequenceInsert},
      {"SequenceLength", convertSequenceLength},
      {"SplitToSequence", convertSplitToSequence}};
  return kConverters.lookup(type);
}

} // namespace

Bundle Importer::unwrap(const Tensor &tensor) const {
  auto found = bundles.find(tensor.value);
  return found == bundles.end() ? Bundle::of(tensor) : found->second;
}

SmallVector<Bundle, 0> Importer::unwrapAll(ArrayRef<Tensor> tensors) const {
  return llvm::map_to_vector<0>(
      tensors, [&](const Tensor &tensor) { return unwrap(tensor); });
}

Tensor Importer::wrap(const NodeSite &site, Bundle bundle) {
  Builder ops = builderAt(site);
  return wrap(ops, std::move(bundle));
}

Tensor Importer::wrap(Builder &ops, Bundle bundle) {
  if (bundle.isTensor())
    return bundle.parts[0];
  Tensor handle = ops.constant(DType::I1, 0, {});
  bundles[handle.value] = std::move(bundle);
  return handle;
}

FailureOr<Importer::Tensors> Importer::giveUp(const NodeSite &site,
                                              const NodeParts &parts,
                                              const Node &node,
                                              const Error &error) {
  if (Operation *invalid = node.getFailedOp())
    invalid->erase();
  if (llvm::any_of(parts.inputs, std::mem_fn(&Tensor::isTypeGuessed)))
    return importUnknown(site, parts, "");
  if (node.wasUnsupported())
    return importUnknown(site, parts, error.message);
  return fail(site.place, makeError("{}: {}", parts.type, error.message));
}

std::optional<FailureOr<Importer::Tensors>>
Importer::convertFlow(const NodeSite &site, const NodeParts &parts) {
  if (parts.type == "If")
    return importIf(site, parts);
  if (parts.type == "Loop")
    return importLoop(site, parts);
  if (parts.type == "Scan")
    return importScan(site, parts);
  if (parts.type == "SequenceMap")
    return importSequenceMap(site, parts);
  BundleConverter converter = findBundleConverter(parts.type);
  if (!converter)
    return std::nullopt;
  if (parts.outputs.size() != 1)
    return fail(site.place, makeError("{} has {}, expected 1", parts.type,
                                      countOf(parts.outputs.size(), "output")));

  SmallVector<Bundle, 0> inputs = unwrapAll(parts.inputs);
  // What an unknown operator gave may be an optional.
  if (StringRef(parts.type).starts_with("Optional") &&
      parts.type != "Optional" && !inputs.empty() &&
      parts.inputs[0].isTypeGuessed)
    return importUnknown(site, parts, "");

  Node node(builderAt(site), parts);
  Status status = node.finish(guarded("converter", [&]() -> Status {
    OPFORGE_ASSIGN(Bundle result, converter({node, inputs}));
    OPFORGE_TRY(node.getStatus());
    return node.give(wrap(site, result));
  }));
  if (!status.ok())
    return giveUp(site, parts, node, status.error());
  if (parts.type == "OptionalGetElement" && inputs[0].isPresent &&
      inputs[0].isPresent->constants() != Ints{1})
    assertThat(site, *inputs[0].isPresent,
               "OptionalGetElement has an empty optional, expected a value");
  return node.getOutputs();
}

} // namespace opforge::npu::importer
