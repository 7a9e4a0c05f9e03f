#include "opforge/registry/Plugin.h"

#include "opforge/registry/support/Guarded.h"

#include <dlfcn.h>

#include <filesystem>
#include <set>

namespace opforge {
namespace {

template <typename Function>
Function *findFunction(void *library, const char *name) {
  return reinterpret_cast<Function *>(dlsym(library, name));
}

Status checkAbi(void *library) {
  auto *abi = findFunction<int()>(library, "opforge_plugin_abi");
  if (abi && abi() != OPFORGE_PLUGIN_ABI)
    return makeError("it was built for ABI version {}, expected {}: rebuild it "
                     "against this opforge",
                     abi(), OPFORGE_PLUGIN_ABI);
  return {};
}

Result<void *> openLibrary(const std::string &path) {
  // A bare name would make dlopen search the system's folders instead.
  std::error_code error;
  std::filesystem::path file = std::filesystem::canonical(path, error);
  if (error)
    return Error{error.message()};
  if (!std::filesystem::is_regular_file(file, error))
    return makeError("it is not a regular file, expected a shared library");
  // Bound lazily, a missing function would end the process at its first call.
  if (void *library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL))
    return library;
  Error failure{dlerror()};
  // Another release's plugin may lack symbols. Its version says why.
  std::unique_ptr<void, int (*)(void *)> unbound(
      dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL), dlclose);
  if (unbound)
    OPFORGE_TRY(checkAbi(unbound.get()));
  return failure;
}

/// Catches what would otherwise surface as a puzzling error at each use.
Status checkDeclaration(const OpDef &def) {
  if (!def.hasOwnShapeRule() && !def.getFormula() && !def.getDecomposition())
    return makeError("has no shape rule, expected every operator to have one, "
                     "a formula or a decomposition");
  if (def.getOutputs().empty())
    return makeError("has no output, expected every operator to have one");
  std::set<std::string_view> names;
  const InputDef *before = nullptr;
  for (const InputDef &input : def.getInputs()) {
    if (!names.insert(input.name).second)
      return makeError(
          "has two inputs named '{}', expected the operator to be defined once",
          input.name);
    if (before &&
        (before->isVariadic || (before->isOptional && !input.isOptional)))
      return makeError("has the input '{}' after '{}', expected optional or "
                       "variadic inputs to come last",
                       input.name, before->name);
    before = &input;
  }
  for (const AttrDef &attr : def.getAttrs())
    if (attr.defaultValue && !hasKind(*attr.defaultValue, attr.kind))
      return makeError(
          "has the default {} for '{}', expected a value of kind {}",
          toString(*attr.defaultValue), attr.name, toString(attr.kind));
  return {};
}

Result<Registry> readOperators(void *library) {
  OPFORGE_TRY(checkAbi(library));
  auto *fill =
      findFunction<void(Registry &)>(library, "opforge_plugin_register");
  if (!fill || !dlsym(library, "opforge_plugin_abi"))
    return makeError(
        "it has no entry point, expected a source file with OPFORGE_PLUGIN");
  Registry added;
  OPFORGE_TRY(guarded("entry point", [&] {
    fill(added);
    return Status();
  }));
  for (const auto &[name, def] : added.entries())
    if (Status status = checkDeclaration(def); !status.ok())
      return makeError("'{}' {}", name, status.error().message);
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
    adoptEntries();
    plugins.push_back(library);
    return {};
  };
  Status status = load();
  return status.ok() ? status
                     : makeError("cannot load the plugin '{}': {}", path,
                                 status.error().message);
}

} // namespace opforge
