// What the families of tiling rules include. Each Name.cpp in the folders here
// defines `void registerNameTiling(Registry &)`, and the build finds it.

#ifndef OPFORGE_TILING_OPS_FAMILIES_H
#define OPFORGE_TILING_OPS_FAMILIES_H

#include "opforge/registry/Registry.h"
#include "opforge/tiling/Tiling.h"
#include "opforge/tiling/maps/GatherMap.h"

#endif // OPFORGE_TILING_OPS_FAMILIES_H
