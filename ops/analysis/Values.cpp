// The table of what is known of each value, and the symbols for what is not.

#include "opforge/infershape/values/Values.h"

#include "opforge/ops/analysis/FunctionShapes.h"
#include "opforge/ops/ir/Adapter.h"
#include "opforge/ops/ir/DimNames.h"
#include "opforge/ops/ir/Locations.h"
#include "opforge/registry/symbolic/Intervals.h"

#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace opforge::npu {
namespace {

/// A longer argument is more likely data than a shape, and costly to follow.
constexpr int64_t kMostElementsNamedAtOnce = 8;

/// Calls `make(axis)` for each unknown dim of the origin. The storage follows.
void fillUnknownDims(TensorDesc &desc, llvm::function_ref<Dim(size_t)> make) {
  if (!desc.shape.hasRank() ||
      llvm::none_of(desc.shape.dims(), std::mem_fn(&Dim::isUnknown)))
    return;
  for (size_t axis = 0; axis < desc.shape.rank(); ++axis)
    if (desc.shape[axis].isUnknown())
      desc.shape[axis] = make(axis);
  if (!desc.blocking)
    return;
  if (Result<Shape> storage = storageShape(desc.shape, desc.blocking->layout);
      storage.ok())
    desc.blocking->storage =
        meet(desc.blocking->storage, *storage).value_or(*storage);
}

std::string explainBound(Dim most) {
  return most.isConstant() || most.isSymbolic()
             ? fmt::format("it depends on the data, and is at most {}", most)
             : "it depends on the data";
}

} // namespace

std::vector<std::vector<NamedDim>> nameAllDims(FunctionOpInterface function) {
  Callees callees(function);
  InferenceState state(callees);
  std::unique_ptr<FunctionShapes> shapes =
      FunctionShapes::inferArguments(function, state);
  std::vector<std::vector<NamedDim>> names(function.getNumArguments());
  for (unsigned argument = 0; argument < names.size(); ++argument)
    names[argument] = *readDimNames(function, argument);
  for (const SymbolInfo &info : state.getSymbolInfos()) {
    if (info.kind != SymbolKind::InputDim)
      continue;
    names[info.argument].resize(
        shapes->find(function.getArgument(info.argument))->shape.rank());
    names[info.argument][info.axis].name = info.name;
  }
  return names;
}

std::optional<TensorDesc> FunctionShapes::describeByType(Value value) {
  Type type = value.getType();
  auto tensor = dyn_cast<TensorType>(type);
  if (!tensor && !type.isIntOrIndex())
    return std::nullopt;
  Result<DType> dtype = getElementTypeOrSelf(type).isIndex()
                            ? DType::I64
                            : toDType(getElementTypeOrSelf(type));
  if (!tensor)
    return dtype.ok() ? std::optional(TensorDesc{*dtype}) : std::nullopt;
  // No operator takes such a tensor, but its sizes may still matter.
  Result<TensorDesc> desc = describeValue(value);
  return desc.ok()
             ? *std::move(desc)
             : TensorDesc{dtype.ok() ? *dtype : DType::F32, toShape(tensor)};
}

TensorDesc &FunctionShapes::define(Value value, TensorDesc desc,
                                   const Twine &reason) {
  // A rule that copies its input's description must not copy this.
  std::optional<DataDependentDim> found = std::exchange(desc.dataDependent, {});
  if (found && desc.shape.hasRank() && found->axis < desc.shape.rank() &&
      desc.shape[found->axis].isConstant())
    opsWithOwnChecks.insert(value.getDefiningOp());
  fillUnknownDims(desc, [&](size_t axis) {
    bool isFound = found && found->axis == axis;
    auto [lost, isNew] =
        lostDims.try_emplace({isFound ? findSameCount(value) : value, axis}, 0);
    std::string name = isNew ? fmt::format("{}_{}", nameOf(value), axis) : "";
    if (isNew)
      lost->second = isFound
                         ? state.addDataSymbol(name, kAnySize, value.getLoc(),
                                               explainBound(found->most))
                         : state.addSymbol(name, SymbolKind::Opaque, kAnySize,
                                           value.getLoc(), reason.str());
    if (isFound && !found->most.isUnknown() && !found->most.isInvalid()) {
      symbols.narrow(lost->second, {0, found->most.range().max});
      symbols.narrow(found->most - lost->second, {.min = 0});
    }
    return lost->second;
  });
  resolve(desc);
  if (!desc.blocking)
    nameTangledSizes(value, desc.shape);
  // An element that has become a size is no larger than sizes are.
  for (size_t axis = 0; desc.shape.hasRank() && axis < desc.shape.rank();
       ++axis)
    if (Dim size = desc.shape[axis];
        size.isSymbolic() && !isKnownOnEntry(size) &&
        size.range().max == Interval().max && size.range().min <= kAnySize.max)
      symbols.narrow(size, {.max = kAnySize.max});
  return *(entries[value] = &descs.emplace_back(std::move(desc)));
}

void FunctionShapes::defineByType(ValueRange values, const Twine &reason) {
  for (Value value : values)
    if (std::optional<TensorDesc> desc = describeByType(value))
      define(value, std::move(*desc), reason);
}

TensorDesc *FunctionShapes::entryOf(Value value) {
  if (TensorDesc *entry = entries.lookup(value))
    return entry;
  defineByType(value, "it is used before the block that makes it");
  return entries.lookup(value);
}

void FunctionShapes::nameElements(Value value, SymbolKind kind) {
  TensorDesc *desc = entryOf(value);
  if (!desc || !carriesValues(*desc) || desc->dtype == DType::UI64)
    return;
  if (!desc->values)
    desc->values.emplace(desc->numStored(), Dim::unknown());
  for (auto [index, element] : llvm::enumerate(*desc->values)) {
    if (!element.isUnknown())
      continue;
    std::string name = fmt::format("{}_at{}", nameOf(value), index);
    std::string reason = "it is an element that only a run computes";
    element = kind == SymbolKind::Opaque
                  ? state.addDataSymbol(name, rangeOf(desc->dtype),
                                        value.getLoc(), reason)
                  : state.addSymbol(name, kind, rangeOf(desc->dtype),
                                    value.getLoc(), reason);
  }
}

void FunctionShapes::resolve(TensorDesc &desc) const {
  auto resolveShape = [&](Shape &shape) {
    for (size_t axis = 0; shape.hasRank() && axis < shape.rank(); ++axis)
      shape[axis] = symbols.resolve(shape[axis]);
  };
  resolveShape(desc.shape);
  if (desc.blocking)
    resolveShape(desc.blocking->storage);
  if (desc.values)
    for (Dim &element : *desc.values)
      element = symbols.resolve(element);
}

std::optional<TensorDesc> FunctionShapes::find(Value value) const {
  std::optional<TensorDesc> desc;
  if (const TensorDesc *entry = entries.lookup(value))
    resolve(desc.emplace(*entry));
  return desc;
}

FunctionShapes::Descs FunctionShapes::describeAll(ValueRange values) {
  Descs all;
  for (Value value : values)
    all.push_back(entryOf(value) ? find(value) : std::nullopt);
  return all;
}

Status FunctionShapes::defineArguments(FunctionOpInterface function) {
  // A name's bounds are all those given for it, and any size that a type gives
  // it.
  llvm::MapVector<std::string, Interval, std::map<std::string, unsigned>>
      bounds;
  std::vector<std::vector<NamedDim>> names;
  Descs types;
  for (BlockArgument argument : function.getArguments()) {
    types.push_back(describeByType(argument));
    Result<std::vector<NamedDim>> given =
        readDimNames(function, argument.getArgNumber());
    names.push_back(options.isEntry && given.ok() ? *given
                                                  : std::vector<NamedDim>());
    for (auto [axis, dim] : llvm::enumerate(names.back())) {
      if (dim.name.empty())
        continue;
      state.reserveName(dim.name);
      Interval &range = bounds.try_emplace(dim.name, kAnySize).first->second;
      range = intersect(intersect(range, dim.range),
                        types.back()->shape[axis].range());
      if (range.min > range.max)
        return makeError("leaves no size for the dim '{}', expected its bounds "
                         "and the sizes that types give it to agree",
                         dim.name);
    }
  }
  llvm::StringMap<Dim> named;
  for (const auto &[name, range] : bounds)
    named.try_emplace(name, state.addSymbol(name, SymbolKind::NamedDim, range,
                                            function.getLoc()));
  for (auto [argument, desc, dims] :
       llvm::zip_equal(function.getArguments(), types, names)) {
    if (!desc)
      continue;
    fillUnknownDims(*desc, [&](size_t axis) {
      if (!dims.empty() && !dims[axis].name.empty())
        return named.at(dims[axis].name);
      return state.addInputDim(fmt::format("{}_{}", nameOf(argument), axis),
                               argument, axis);
    });
    define(argument, *desc);
    if (carriesValues(*desc) && desc->shape.rank() <= 1 &&
        desc->numStored() <= kMostElementsNamedAtOnce &&
        (DTypeSet::indices().contains(desc->dtype) || desc->dtype == DType::I1))
      nameElements(argument, SymbolKind::InputValue);
  }
  if (!options.isEntry)
    return {};
  OPFORGE_ASSIGN(std::vector<EntryCondition> conditions,
                 readConditions(function));
  for (const EntryCondition &stated : conditions) {
    OPFORGE_ASSIGN(Condition condition,
                   parseCondition(stated.text, [&](std::string_view name) {
                     auto found = named.find(name);
                     return found == named.end() ? std::nullopt
                                                 : std::optional(found->second);
                   }));
    if (!symbols.learn(condition, [&] { return stated.message; }))
      return makeError("has the condition {}, expected one that its bounds and "
                       "other conditions allow",
                       stated.text);
  }
  return {};
}

} // namespace opforge::npu
