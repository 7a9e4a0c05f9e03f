// Operators by name.

#ifndef OPFORGE_REGISTRY_REGISTRY_H
#define OPFORGE_REGISTRY_REGISTRY_H

#include "opforge/registry/OpDef.h"

#include <map>

namespace opforge {

/// An object rather than a global: each compiler context and each loaded
/// program can have its own. Fill it first; from then on any number of threads
/// may read it.
class Registry {
public:
  using Map = std::map<std::string, OpDef, std::less<>>;

  Registry() = default;
  Registry(const Registry &other) { *this = other; }
  Registry &operator=(const Registry &other);
  Registry(Registry &&other) noexcept { *this = std::move(other); }
  Registry &operator=(Registry &&other) noexcept;

  /// The entry for `name`, created on first use. Each layer adds its rule to
  /// the same entry.
  OpDef &define(const std::string &name);

  /// Adds all the operators of a plugin (see Plugin.h), or none of them.
  /// Loading the same library again does nothing. It stays mapped for good.
  Status loadPlugin(const std::string &path);

  /// Null if there is no such operator.
  const OpDef *find(std::string_view name) const;
  /// As `find`, with an error that suggests the nearest name.
  Result<const OpDef *> lookup(std::string_view name) const;

  /// Sorted by name.
  const Map &entries() const { return ops; }

private:
  /// A decomposition finds its parts through its entry's registry.
  void adoptEntries();

  Map ops;
  std::vector<const void *> plugins;
};

} // namespace opforge

#endif // OPFORGE_REGISTRY_REGISTRY_H
