#include "opforge/ops/ir/DimNames.h"

#include "opforge/ops/ir/Types.h"
#include "opforge/ops/transforms/Conversions.h"

#include <llvm/ADT/StringSet.h>

using namespace mlir;

namespace opforge::npu {

Result<std::vector<NamedDim>> readDimNames(FunctionOpInterface function,
                                           unsigned argument) {
  std::vector<NamedDim> names;
  Attribute attr = function.getArgAttr(argument, kDimsAttr);
  if (!attr)
    return names;
  auto type = dyn_cast<RankedTensorType>(function.getArgumentTypes()[argument]);
  if (!type)
    return makeError("names dims of {}, expected a tensor of known rank",
                     printed(function.getArgumentTypes()[argument]));
  Shape shape =
      getLayoutAttr(type) ? getLayoutAttr(type).getOrigin() : toShape(type);
  auto list = dyn_cast<ArrayAttr>(attr);
  if (!list || !shape.hasRank() || list.size() != shape.rank() ||
      !llvm::all_of(list, llvm::IsaPred<StringAttr>))
    return makeError("is {}, expected a list with a string for each axis of "
                     "{}, empty for no name",
                     printed(attr), shape);
  for (auto [axis, text] :
       llvm::enumerate(list.getAsValueRange<StringAttr>())) {
    NamedDim &name = names.emplace_back();
    if (text.empty())
      continue;
    OPFORGE_ASSIGN(name, parseNamedDim(text));
    if ((shape[axis] >= name.range.min && shape[axis] <= name.range.max)
            .isRefuted())
      return makeError("bounds axis {} by {:?}, expected its size in the type, "
                       "{}, to be allowed",
                       axis, text.str(), shape[axis]);
  }
  return names;
}

void writeDimNames(FunctionOpInterface function,
                   ArrayRef<std::vector<NamedDim>> names) {
  Builder builder(function);
  // All at once, since setting one copies the attributes of every argument.
  SmallVector<DictionaryAttr> all;
  function.getAllArgAttrs(all);
  for (auto [dims, dictionary] : llvm::zip(names, all)) {
    if (dims.empty())
      continue;
    NamedAttrList attributes(dictionary);
    attributes.set(kDimsAttr, builder.getArrayAttr(llvm::map_to_vector(
                                  dims, [&](const NamedDim &dim) -> Attribute {
                                    return builder.getStringAttr(toString(dim));
                                  })));
    dictionary = attributes.getDictionary(function.getContext());
  }
  function.setAllArgAttrs(all);
}

Result<std::vector<EntryCondition>>
readConditions(FunctionOpInterface function) {
  std::vector<EntryCondition> conditions;
  Attribute attr = function->getAttr(kConditionsAttr);
  if (!attr)
    return conditions;
  if (!isa<ArrayAttr>(attr))
    return makeError("is {}, expected a list", printed(attr));
  for (Attribute entry : cast<ArrayAttr>(attr)) {
    auto fields = dyn_cast<DictionaryAttr>(entry);
    auto text = fields ? fields.getAs<StringAttr>("condition")
                       : dyn_cast<StringAttr>(entry);
    StringAttr message = fields ? fields.getAs<StringAttr>("message") : nullptr;
    if (!text)
      return makeError(
          "holds {}, expected a string or a dictionary with a 'condition'",
          printed(entry));
    conditions.push_back({text.str(), message ? message.str() : ""});
  }
  return conditions;
}

void writeConditions(FunctionOpInterface function,
                     ArrayRef<EntryCondition> conditions) {
  Builder builder(function);
  function->setAttr(
      kConditionsAttr,
      builder.getArrayAttr(llvm::map_to_vector(
          conditions, [&](const EntryCondition &condition) -> Attribute {
            StringAttr text = builder.getStringAttr(condition.text);
            if (condition.message.empty())
              return text;
            return builder.getDictionaryAttr(
                {{"condition", text},
                 {"message", builder.getStringAttr(condition.message)}});
          })));
}

static Status checkConditions(FunctionOpInterface function) {
  llvm::StringSet<> names;
  for (unsigned argument = 0; argument < function.getNumArguments(); ++argument)
    if (Result<std::vector<NamedDim>> dims = readDimNames(function, argument);
        dims.ok())
      for (const NamedDim &dim : *dims)
        names.insert(dim.name);
  OPFORGE_ASSIGN(std::vector<EntryCondition> conditions,
                 readConditions(function));
  for (const EntryCondition &condition : conditions)
    OPFORGE_TRY(parseCondition(condition.text, [&](std::string_view name) {
      return names.contains(name) ? std::optional(Dim::unknown())
                                  : std::nullopt;
    }));
  return {};
}

LogicalResult NpuDialect::verifyOperationAttribute(Operation *op,
                                                   NamedAttribute attribute) {
  if (attribute.getName() == kForcedByAttr &&
      isa<StringAttr>(attribute.getValue()))
    return success();
  auto function = dyn_cast<FunctionOpInterface>(op);
  if (!function || attribute.getName() != kConditionsAttr)
    return op->emitOpError("has the attribute ")
           << attribute.getName() << ", expected only " << kConditionsAttr
           << ", on a function";
  Status status = checkConditions(function);
  return status.ok() ? success()
                     : op->emitOpError()
                           << kConditionsAttr << ": " << status.error().message;
}

LogicalResult NpuDialect::verifyRegionArgAttribute(Operation *op,
                                                   unsigned /*regionIndex*/,
                                                   unsigned argIndex,
                                                   NamedAttribute attribute) {
  auto function = dyn_cast<FunctionOpInterface>(op);
  if (!function || attribute.getName() != kDimsAttr)
    return op->emitOpError("argument #")
           << argIndex << " has the attribute " << attribute.getName()
           << ", expected " << kDimsAttr;
  Result<std::vector<NamedDim>> names = readDimNames(function, argIndex);
  return names.ok() ? success()
                    : op->emitOpError("argument #")
                          << argIndex << ": " << kDimsAttr << " "
                          << names.error().message;
}

} // namespace opforge::npu
