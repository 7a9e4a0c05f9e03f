// One function for each family of operators. They are called from an explicit
// list, because a linker may drop self-registering objects from a static
// library.

#ifndef OPFORGE_INFERSHAPE_OPS_FAMILIES_H
#define OPFORGE_INFERSHAPE_OPS_FAMILIES_H

#include "opforge/infershape/Infer.h"
#include "opforge/registry/Registry.h"

namespace opforge {

/// The first input of most operators.
constexpr size_t kX = 0;

void registerBroadcastShapes(Registry &registry);
void registerConcatShapes(Registry &registry);
void registerConvShapes(Registry &registry);
void registerElementwiseShapes(Registry &registry);
void registerGatherShapes(Registry &registry);
void registerNormShapes(Registry &registry);
void registerMatMulShapes(Registry &registry);
void registerPadShapes(Registry &registry);
void registerPoolShapes(Registry &registry);
void registerReduceShapes(Registry &registry);
void registerReshapeShapes(Registry &registry);
void registerScanShapes(Registry &registry);
void registerResizeShapes(Registry &registry);
void registerScatterShapes(Registry &registry);
void registerSearchShapes(Registry &registry);
void registerSequenceShapes(Registry &registry);
void registerShapeOpShapes(Registry &registry);
void registerSliceShapes(Registry &registry);
void registerSoftmaxShapes(Registry &registry);
void registerSpaceShapes(Registry &registry);
void registerTExpandSShapes(Registry &registry);
void registerTransDataShapes(Registry &registry);
void registerTransposeShapes(Registry &registry);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_FAMILIES_H
