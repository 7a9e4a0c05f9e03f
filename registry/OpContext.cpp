#include "opforge/registry/OpContext.h"

namespace opforge {

std::optional<std::vector<Dim>> OpContext::values(size_t input) const {
  Dim count = shape(input).numElements();
  if (!count.isConstant() || count.value() > kMaxTrackedValues)
    return std::nullopt;
  // Plans are cached by the values that were declared, so no others may be
  // read.
  if (def.getInputs()[input].needsValue && inputs[input].values)
    return inputs[input].values;
  return std::vector<Dim>(count.value(), Dim::unknown());
}

const AttrValue *OpContext::findAttr(std::string_view name) const {
  if (const AttrValue *given = attributes.find(name))
    return given;
  const AttrDef *attr = def.findAttr(name);
  return attr && attr->defaultValue ? &*attr->defaultValue : nullptr;
}

std::string toString(const OpContext &op) {
  const std::vector<InputDef> &declared = op.getDef().getInputs();
  std::vector<std::string> inputs;
  for (size_t index = 0; op.hasInput(index); ++index)
    inputs.push_back(fmt::format(
        "{}: {}", index < declared.size() ? declared[index].name : "?",
        op.getInputs()[index]));
  return fmt::format("{}({}) {}", op.getDef().getName(),
                     fmt::join(inputs, ", "), toString(op.getAttributes()));
}

} // namespace opforge
