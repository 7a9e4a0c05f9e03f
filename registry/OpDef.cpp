#include "opforge/registry/OpDef.h"

#include "opforge/registry/support/Text.h"

#include <algorithm>
#include <stdexcept>

namespace opforge {

OpDef &OpDef::summary(std::string text) {
  summaryText = std::move(text);
  return *this;
}

OpDef &OpDef::input(std::string name, DTypeSet dtypes) {
  inputs.push_back({std::move(name), dtypes});
  return *this;
}

OpDef &OpDef::optionalInput(std::string name, DTypeSet dtypes) {
  inputs.push_back(
      {.name = std::move(name), .dtypes = dtypes, .isOptional = true});
  return *this;
}

OpDef &OpDef::variadicInput(std::string name, DTypeSet dtypes) {
  inputs.push_back(
      {.name = std::move(name), .dtypes = dtypes, .isVariadic = true});
  return *this;
}

OpDef &OpDef::valueInput(std::string name, DTypeSet dtypes) {
  inputs.push_back(
      {.name = std::move(name), .dtypes = dtypes, .needsValue = true});
  return *this;
}

OpDef &OpDef::inFormats(const std::vector<Format> &formats) {
  if (inputs.empty())
    throw std::logic_error("formats come before any input, expected them after "
                           "the one they are for");
  std::ranges::copy_if(
      formats, std::back_inserter(inputs.back().blockedFormats), isBlocked);
  return *this;
}

OpDef &OpDef::inRole(Role role) {
  if (inputs.empty())
    throw std::logic_error(
        "a role comes before any input, expected it after the one it is for");
  inputs.back().role = role;
  return *this;
}

OpDef &OpDef::shapeInput(std::string name) {
  input(std::move(name), DTypeSet::all()).inAnyFormat();
  inputs.back().isShapeOnly = true;
  return *this;
}

bool OpDef::isHeavy() const {
  return std::ranges::any_of(
      inputs, [](const InputDef &input) { return input.role.has_value(); });
}

OpDef &OpDef::variadicOutput(std::string name) {
  lastOutputIsVariadic = true;
  return output(std::move(name));
}

const InputDef &OpDef::inputAt(size_t index) const {
  return index >= inputs.size() && !inputs.empty() && inputs.back().isVariadic
             ? inputs.back()
             : inputs.at(index);
}

const std::string &OpDef::outputAt(size_t index) const {
  return index >= outputs.size() && lastOutputIsVariadic ? outputs.back()
                                                         : outputs.at(index);
}

OpDef &OpDef::output(std::string name) {
  outputs.push_back(std::move(name));
  return *this;
}

OpDef &OpDef::requiredAttr(std::string name, AttrKind kind) {
  attrs.push_back({.name = std::move(name), .kind = kind, .isRequired = true});
  return *this;
}

OpDef &OpDef::optionalAttr(std::string name, AttrKind kind,
                           std::optional<AttrValue> defaultValue) {
  attrs.push_back({.name = std::move(name),
                   .kind = kind,
                   .defaultValue = std::move(defaultValue)});
  return *this;
}

OpDef &OpDef::otherAttrs() {
  takesOtherAttrs = true;
  return *this;
}

OpDef &OpDef::oneOf(std::vector<std::string> choices) {
  if (attrs.empty() || attrs.back().kind != AttrKind::String)
    throw std::logic_error("choices follow no string attribute, expected them "
                           "after the one they are for");
  attrs.back().choices = std::move(choices);
  return *this;
}

OpDef &OpDef::description(std::string text) {
  descriptionText = std::move(text);
  return *this;
}

OpDef &OpDef::elementwise(Formula formula) {
  if (formula.numInputs() != inputs.size())
    throw std::logic_error(fmt::format(
        "the formula of '{}' takes {}, expected {} (the inputs declared before "
        "it)",
        opName, countOf(formula.numInputs(), "element"), inputs.size()));
  elementFormula = std::move(formula);
  for (InputDef &input : inputs) {
    input.blockedFormats = allFormats();
    std::erase_if(input.blockedFormats, std::not_fn(isBlocked));
  }
  return *this;
}

OpDef &OpDef::decompose(Decomposition rule) {
  decomposition = std::move(rule);
  return *this;
}

OpDef &OpDef::mapReduce(MapReduceRule rule) {
  mapReduceRule = std::move(rule);
  return *this;
}

OpDef &OpDef::inferShape(ShapeRule rule) {
  shapeRule = std::move(rule);
  return *this;
}

OpDef &OpDef::formats(FormatRule rule) {
  formatRule = std::move(rule);
  return *this;
}

OpDef &OpDef::tiling(TilingRule rule) {
  tilingRule = std::move(rule);
  return *this;
}

OpDef &OpDef::kernel(KernelFactory factory) {
  kernelFactory = std::move(factory);
  return *this;
}

const AttrDef *OpDef::findAttr(std::string_view name) const {
  auto attr = std::ranges::find(attrs, name, &AttrDef::name);
  return attr == attrs.end() ? nullptr : &*attr;
}

Status OpDef::checkInputCount(size_t count) const {
  size_t required = std::ranges::count(inputs, false, &InputDef::isOptional);
  bool isOpen = !inputs.empty() && inputs.back().isVariadic;
  if (count >= required && (isOpen || count <= inputs.size()))
    return {};
  std::string upTo =
      required == inputs.size() ? "" : fmt::format(" to {}", inputs.size());
  return makeError("has {}, expected {}{}", countOf(count, "input"), required,
                   isOpen ? " or more" : upTo);
}

Status OpDef::checkInputs(std::span<const TensorDesc> given) const {
  OPFORGE_TRY(checkInputCount(given.size()));
  for (size_t index = 0; index < given.size(); ++index) {
    const InputDef &input = inputAt(index);
    if (!input.dtypes.contains(given[index].dtype))
      return makeError("'{}' has element type {}, expected {}", input.name,
                       given[index].dtype, input.dtypes);
    if (const std::optional<Blocking> &blocking = given[index].blocking;
        blocking &&
        std::ranges::count(input.blockedFormats, blocking->layout.storage) == 0)
      return makeError("'{}' is in the format {}, expected a plain one{}: "
                       "convert it with TransData",
                       input.name, blocking->layout.storage,
                       input.takesBlocked()
                           ? " or " + listAlternatives(input.blockedFormats)
                           : "");
    if (Status status = checkLimits(given[index]); !status.ok())
      return makeError("'{}' {}", input.name, status.error().message);
  }
  return {};
}

Status OpDef::checkAttributes(const Attributes &given) const {
  for (const auto &[name, value] : given.entries()) {
    const AttrDef *attr = findAttr(name);
    if (!attr && takesOtherAttrs)
      continue;
    if (!attr) {
      std::vector<std::string_view> names;
      names.reserve(attrs.size());
      for (const AttrDef &known : attrs)
        names.push_back(known.name);
      return makeError("has the unknown attribute '{}', expected {}", name,
                       names.empty() ? "none"
                                     : listAlternatives(names, "'{}'"));
    }
    if (!hasKind(value, attr->kind))
      return makeError("'{}' is {}, expected a value of kind {}", name,
                       toString(value), toString(attr->kind));
    if (!attr->choices.empty() &&
        std::ranges::count(attr->choices, std::get<std::string>(value)) == 0)
      return makeError("'{}' is {}, expected {}", name, toString(value),
                       listAlternatives(attr->choices, "{:?}"));
  }
  for (const AttrDef &attr : attrs)
    if (attr.isRequired && !given.find(attr.name))
      return makeError("lacks the attribute '{}', expected a value of kind {}",
                       attr.name, toString(attr.kind));
  return {};
}

} // namespace opforge
