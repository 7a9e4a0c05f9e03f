#include "opforge/registry/OpContext.h"

#include <stdexcept>

namespace opforge {

const TensorDesc &OpContext::input(size_t index) const {
  if (!hasInput(index))
    throw std::out_of_range(
        fmt::format("input {}, expected fewer than {}", index, inputs.size()));
  return inputs[index];
}

std::string OpContext::inputName(size_t index) const {
  const InputDef &declared = def.inputAt(index);
  return declared.isVariadic ? fmt::format("{}[{}]", declared.name,
                                           index + 1 - def.getInputs().size())
                             : declared.name;
}

std::optional<std::vector<Dim>> OpContext::values(size_t index) const {
  Dim count = shape(index).numElements();
  if (!count.isConstant() || count.value() > kMaxTrackedValues)
    return std::nullopt;
  // Plans are cached by the values that were declared, so no others may be
  // read.
  if (def.inputAt(index).needsValue && inputs[index].values)
    return inputs[index].values;
  return std::vector<Dim>(count.value(), Dim::unknown());
}

std::optional<Ints> OpContext::constants(size_t index) const {
  std::optional<std::vector<Dim>> dims = values(index);
  if (!dims || !std::ranges::all_of(*dims, &Dim::isConstant))
    return std::nullopt;
  Ints numbers(dims->size());
  std::ranges::transform(*dims, numbers.begin(), &Dim::value);
  return numbers;
}

std::optional<Floats> OpContext::floatConstants(size_t index) const {
  return def.inputAt(index).needsValue ? input(index).floatValues
                                       : std::nullopt;
}

const AttrValue *OpContext::findAttr(std::string_view name) const {
  if (const AttrValue *given = attributes.find(name))
    return given;
  const AttrDef *attr = def.findAttr(name);
  return attr && attr->defaultValue ? &*attr->defaultValue : nullptr;
}

const AttrValue &OpContext::getAttr(std::string_view name) const {
  if (const AttrValue *value = findAttr(name))
    return *value;
  throw std::out_of_range(fmt::format("the attribute '{}' is absent, expected "
                                      "one that is required or has a default",
                                      name));
}

std::string toString(const OpContext &op) {
  bool hasNames = op.getDef().checkInputCount(op.getInputs().size()).ok();
  std::vector<std::string> inputs;
  for (size_t index = 0; op.hasInput(index); ++index)
    inputs.push_back(fmt::format("{}: {}", hasNames ? op.inputName(index) : "?",
                                 op.input(index)));
  return fmt::format("{}({}) {}", op.getDef().getName(),
                     fmt::join(inputs, ", "), toString(op.getAttributes()));
}

} // namespace opforge
