// The entry point of a library that adds operators.

#ifndef OPFORGE_REGISTRY_PLUGIN_H
#define OPFORGE_REGISTRY_PLUGIN_H

#include "opforge/registry/Registry.h"

/// Rules exchange C++ objects with opforge, so a plugin loads only into a
/// release with the same number here. Its source keeps working: rebuild it.
#define OPFORGE_PLUGIN_ABI 3

/// Starts the function that fills `registry`, an `opforge::Registry &`:
///
///   OPFORGE_PLUGIN(registry) { registry.define("Im2col").input(...); }
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define OPFORGE_PLUGIN(registry)                                               \
  extern "C" [[gnu::visibility("default")]] int opforge_plugin_abi() {         \
    return OPFORGE_PLUGIN_ABI;                                                 \
  }                                                                            \
  extern "C" [[gnu::visibility("default")]] void opforge_plugin_register(      \
      opforge::Registry &registry)
// NOLINTEND(bugprone-macro-parentheses)

#endif // OPFORGE_REGISTRY_PLUGIN_H
