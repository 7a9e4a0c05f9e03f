#include "opforge/registry/Plugin.h"

#include <dlfcn.h>

#include <filesystem>

namespace opforge {
namespace {

template <typename Function>
Function *findFunction(void *library, const char *name) {
  return reinterpret_cast<Function *>(dlsym(library, name));
}

Result<void *> openLibrary(const std::string &path) {
  // A bare name would make dlopen search the system's folders instead.
  std::error_code error;
  std::filesystem::path file = std::filesystem::canonical(path, error);
  if (error)
    return Error{error.message()};
  // Binding lazily lets another release's plugin get as far as its version.
  void *library = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (!library)
    return Error{dlerror()};
  return library;
}

Result<Registry> readOperators(void *library) {
  auto *abi = findFunction<int()>(library, "opforge_plugin_abi");
  auto *fill =
      findFunction<void(Registry &)>(library, "opforge_plugin_register");
  if (!abi || !fill)
    return makeError(
        "it has no entry point, expected a source file with OPFORGE_PLUGIN");
  if (abi() != OPFORGE_PLUGIN_ABI)
    return makeError("it was built for ABI version {}, expected {}: rebuild it "
                     "against this opforge",
                     abi(), OPFORGE_PLUGIN_ABI);
  Registry added;
  OPFORGE_TRY(guarded("entry point", [&] {
    fill(added);
    return Status();
  }));
  for (const auto &[name, def] : added.entries())
    if (!def.getShapeRule() || def.getOutputs().empty())
      return makeError("'{}' has no {}, expected every operator to have one",
                       name, def.getShapeRule() ? "output" : "shape rule");
  return added;
}

} // namespace

Status Registry::loadPlugin(const std::string &path) {
  auto load = [&]() -> Status {
    OPFORGE_ASSIGN(void *library, openLibrary(path));
    if (std::ranges::count(plugins, library) > 0)
      return {};
    OPFORGE_ASSIGN(Registry added, readOperators(library));
    for (const auto &entry : added.ops)
      if (find(entry.first))
        return makeError(
            "it defines '{}', expected a name that is not registered yet",
            entry.first);
    ops.merge(added.ops);
    plugins.push_back(library);
    return {};
  };
  Status status = load();
  return status.ok() ? status
                     : makeError("cannot load the plugin '{}': {}", path,
                                 status.error().message);
}

} // namespace opforge
