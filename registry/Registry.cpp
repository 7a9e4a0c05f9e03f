#include "opforge/registry/Registry.h"

#include "opforge/registry/Text.h"

namespace opforge {

OpDef &Registry::define(const std::string &name) {
  return ops.try_emplace(name, name).first->second;
}

const OpDef *Registry::find(std::string_view name) const {
  auto entry = ops.find(name);
  return entry == ops.end() ? nullptr : &entry->second;
}

Result<const OpDef *> Registry::lookup(std::string_view name) const {
  if (const OpDef *def = find(name))
    return def;
  std::vector<std::string_view> names;
  names.reserve(ops.size());
  for (const auto &entry : ops)
    names.push_back(entry.first);
  return makeError("unknown operator '{}', expected {}", name,
                   listAlternatives(names));
}

} // namespace opforge
