// One function for each family of operators.

#ifndef OPFORGE_TILING_OPS_FAMILIES_H
#define OPFORGE_TILING_OPS_FAMILIES_H

#include "opforge/registry/Registry.h"
#include "opforge/tiling/Tiling.h"
#include "opforge/tiling/common/Accumulator.h"
#include "opforge/tiling/maps/GatherMap.h"

namespace opforge {

void registerBroadcastTiling(Registry &registry);
void registerConcatTiling(Registry &registry);
void registerConvTiling(Registry &registry);
void registerElementwiseTiling(Registry &registry);
void registerGatherTiling(Registry &registry);
void registerNormTiling(Registry &registry);
void registerMatMulTiling(Registry &registry);
void registerPadTiling(Registry &registry);
void registerPoolTiling(Registry &registry);
void registerReduceTiling(Registry &registry);
void registerReshapeTiling(Registry &registry);
void registerScanTiling(Registry &registry);
void registerResizeTiling(Registry &registry);
void registerScatterTiling(Registry &registry);
void registerSearchTiling(Registry &registry);
void registerShapeOpTiling(Registry &registry);
void registerSliceTiling(Registry &registry);
void registerSoftmaxTiling(Registry &registry);
void registerSpaceTiling(Registry &registry);
void registerTExpandSTiling(Registry &registry);
void registerTransDataTiling(Registry &registry);
void registerTransposeTiling(Registry &registry);

} // namespace opforge

#endif // OPFORGE_TILING_OPS_FAMILIES_H
