#include "opforge/registry/Attributes.h"

#include <array>

namespace opforge {

std::optional<DType> asDType(const AttrValue &value) {
  using enum DType;
  constexpr auto kCannCodes =
      std::to_array<std::pair<int64_t, DType>>({{0, F32},
                                                {1, F16},
                                                {2, I8},
                                                {3, I32},
                                                {4, UI8},
                                                {6, I16},
                                                {7, UI16},
                                                {8, UI32},
                                                {9, I64},
                                                {10, UI64},
                                                {11, F64},
                                                {12, I1},
                                                {16, ComplexF32},
                                                {27, BF16},
                                                {35, F8E5M2},
                                                {36, F8E4M3FN}});
  if (const auto *dtype = std::get_if<DType>(&value))
    return *dtype;
  for (auto [code, dtype] : kCannCodes)
    if (value == AttrValue(Scalar(code)))
      return dtype;
  return std::nullopt;
}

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
  case AttrKind::Floats:
    return std::holds_alternative<Floats>(value);
  case AttrKind::Type:
    return asDType(value).has_value();
  }
  return false;
}

std::string_view toString(AttrKind kind) {
  constexpr std::array kNames{"bool",     "int",        "number", "string",
                              "int list", "float list", "type"};
  return kNames[static_cast<size_t>(kind)];
}

std::string toString(const AttrValue &value) {
  if (const auto *scalar = std::get_if<Scalar>(&value))
    return toString(*scalar);
  if (const auto *text = std::get_if<std::string>(&value))
    return fmt::format("{:?}", *text);
  if (const auto *list = std::get_if<Ints>(&value))
    return fmt::format("{}", *list);
  if (const auto *list = std::get_if<Floats>(&value))
    return fmt::format("{}", *list);
  if (const auto *dtype = std::get_if<DType>(&value))
    return std::string(toString(*dtype));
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
