// A plugin that calls a function which this release lacks.

#include <opforge/registry/Plugin.h>

#ifndef SAME_ABI
#undef OPFORGE_PLUGIN_ABI
constexpr int OPFORGE_PLUGIN_ABI = 9999;
#endif

[[gnu::visibility("default")]] void fromAnotherRelease(opforge::Registry &);

OPFORGE_PLUGIN(registry) { fromAnotherRelease(registry); }
