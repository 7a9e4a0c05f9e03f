#include "opforge/registry/Registry.h"

#include "opforge/registry/support/Text.h"

#include <numeric>

namespace opforge {

/// The fewest letters to add, drop or change.
static size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t index = 0; index < b.size(); ++index) {
      size_t changed = diagonal + (letter == b[index] ? 0 : 1);
      diagonal = row[index + 1];
      row[index + 1] = std::min({changed, row[index] + 1, row[index + 1] + 1});
    }
  }
  return row.back();
}

Registry &Registry::operator=(const Registry &other) {
  if (this != &other) {
    ops = other.ops;
    plugins = other.plugins;
    adoptEntries();
  }
  return *this;
}

Registry &Registry::operator=(Registry &&other) noexcept {
  ops = std::move(other.ops);
  plugins = std::move(other.plugins);
  adoptEntries();
  return *this;
}

void Registry::adoptEntries() {
  for (auto &[name, def] : ops)
    def.owner = this;
}

OpDef &Registry::define(const std::string &name) {
  OpDef &def = ops.try_emplace(name, name).first->second;
  def.owner = this;
  return def;
}

const OpDef *Registry::find(std::string_view name) const {
  auto entry = ops.find(name);
  return entry == ops.end() ? nullptr : &entry->second;
}

Result<const OpDef *> Registry::lookup(std::string_view name) const {
  if (const OpDef *def = find(name))
    return def;
  constexpr size_t kLongestCompared = 64;
  std::string wanted = toLower(name.substr(0, kLongestCompared));
  auto nearest = std::ranges::min_element(ops, {}, [&](const auto &entry) {
    return editDistance(wanted, toLower(entry.first));
  });
  return makeError(
      "unknown operator '{}', expected a built-in or one from a loaded "
      "plugin{}",
      name,
      nearest == ops.end()
          ? ""
          : fmt::format("; the nearest name is '{}'", nearest->first));
}

} // namespace opforge
