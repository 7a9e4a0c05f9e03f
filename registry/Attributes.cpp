#include "opforge/registry/Attributes.h"

#include <array>

namespace opforge {

bool hasKind(const AttrValue &value, AttrKind kind) {
  const auto *scalar = std::get_if<Scalar>(&value);
  switch (kind) {
  case AttrKind::Bool:
    return std::holds_alternative<bool>(value);
  case AttrKind::Int:
    return scalar && std::holds_alternative<int64_t>(*scalar);
  case AttrKind::Number:
    return scalar != nullptr;
  case AttrKind::String:
    return std::holds_alternative<std::string>(value);
  case AttrKind::Ints:
    return std::holds_alternative<Ints>(value);
  }
  return false;
}

std::string_view toString(AttrKind kind) {
  constexpr std::array kNames{"bool", "int", "number", "string", "int list"};
  return kNames[static_cast<size_t>(kind)];
}

std::string toString(const AttrValue &value) {
  if (const auto *scalar = std::get_if<Scalar>(&value))
    return toString(*scalar);
  if (const auto *text = std::get_if<std::string>(&value))
    return fmt::format("{:?}", *text);
  if (const auto *list = std::get_if<Ints>(&value))
    return fmt::format("{}", *list);
  return fmt::format("{}", std::get<bool>(value));
}

const AttrValue *Attributes::find(std::string_view name) const {
  auto entry = values.find(name);
  return entry == values.end() ? nullptr : &entry->second;
}

std::string toString(const Attributes &attributes) {
  std::vector<std::string> entries;
  for (const auto &[name, value] : attributes.entries())
    entries.push_back(fmt::format("{} = {}", name, toString(value)));
  return fmt::format("{{{}}}", fmt::join(entries, ", "));
}

} // namespace opforge
